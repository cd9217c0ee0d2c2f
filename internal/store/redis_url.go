package store

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// errRedisURL stands in for the parsers' errors, which quote the URL.
var errRedisURL = errors.New("store.url is not a valid Redis URL: check its host, port, database number and options, " +
	"and percent-encode any / ? # or % in the password")

// newRedisClient connects to nothing yet. It returns the host, for messages.
func newRedisClient(rawURL string) (client redis.UniversalClient, host string, err error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || u.Fragment != "" {
		return nil, "", errRedisURL
	}
	protocol, topology, _ := strings.Cut(u.Scheme, "+")
	u.Scheme = strings.Replace(protocol, "valkey", "redis", 1)

	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, "", errRedisURL
	}
	caFile := query.Get("ca_file")
	query.Del("ca_file")
	// Every call has a deadline and one attempt.
	query.Set("context_timeout_enabled", "true")
	query.Set("max_retries", "-1")
	query.Set("min_retry_backoff", "-1")
	query.Set("max_retry_backoff", "-1")
	query.Set("dialer_retries", "1")
	query.Set("dial_timeout", connectTimeout.String())
	query.Set("disable_identity", "true")
	query.Set("protocol", "2") // RESP3 looks for push messages around each reply
	u.RawQuery = query.Encode()

	logging.Disable() // the breaker says what matters, once
	switch topology {
	case "cluster":
		client, err = newClusterClient(u, caFile)
	case "sentinel":
		client, err = newSentinelClient(u, caFile)
	default:
		client, err = newSingleClient(u, caFile)
	}
	return client, u.Host, err
}

func newSingleClient(u *url.URL, caFile string) (redis.UniversalClient, error) {
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, errRedisURL
	}
	if err := trust(options.TLSConfig, caFile); err != nil {
		return nil, err
	}
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(options), nil
}

func newClusterClient(u *url.URL, caFile string) (redis.UniversalClient, error) {
	options, err := redis.ParseClusterURL(u.String())
	if err != nil || strings.Trim(u.Path, "/0") != "" { // a cluster has only database 0
		return nil, errRedisURL
	}
	if err := trust(options.TLSConfig, caFile); err != nil {
		return nil, err
	}
	options.MaxRedirects = 1
	options.DisableRoutingPolicies = true // a command's keys all share its first key's slot
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClusterClient(options), nil
}

func newSentinelClient(u *url.URL, caFile string) (redis.UniversalClient, error) {
	options, err := redis.ParseFailoverURL(u.String())
	if err != nil || options.RouteByLatency || options.RouteRandomly || options.ReplicaOnly {
		return nil, errRedisURL
	}
	if options.MasterName == "" {
		return nil, errors.New("store.url needs ?master_name=NAME for Sentinel")
	}
	if err := trust(options.TLSConfig, caFile); err != nil {
		return nil, err
	}
	return redis.NewFailoverClient(options), nil
}

// trust makes config accept only the authorities in caFile, if there is one.
func trust(config *tls.Config, caFile string) error {
	if caFile == "" {
		return nil
	}
	if config == nil {
		return errors.New("ca_file in store.url needs TLS: use rediss://")
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return fmt.Errorf("read ca_file of store.url: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return fmt.Errorf("ca_file of store.url: %s holds no PEM certificate", caFile)
	}
	return nil
}
