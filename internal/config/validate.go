package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Validate returns the first impossible or unsafe setting. It reads no file.
func (c *Config) Validate() error {
	return cmp.Or(
		c.checkListeners(),
		c.checkUpstream(),
		c.checkLoop("upstream.url", c.Upstream.URL),
		c.checkLoop("summary.url", c.Summary.URL),
		c.checkKeys(),
		c.checkScope(),
		checkEach("allowed_origins", c.AllowedOrigins, checkOrigin),
		checkEach("models", c.Models, checkModel),
		c.Thresholds.check(),
		c.checkRanges(),
		c.Store.Validate(),
		c.checkWords(),
		c.checkExposure(),
	)
}

func (c *Config) checkListeners() error {
	switch {
	case c.TLS.CertFile != "" && c.TLS.KeyFile == "":
		return bad("tls.cert_file", "needs tls.key_file too")
	case c.TLS.CertFile == "" && c.TLS.KeyFile != "":
		return bad("tls.key_file", "needs tls.cert_file too")
	case c.Admin.Listen == "":
		return checkAddress("listen", c.Listen)
	case c.Admin.Listen == c.Listen && !strings.HasSuffix(c.Listen, ":0"):
		return bad("listen", "%q is also admin.listen; give one of them another port", c.Listen)
	}
	return cmp.Or(checkAddress("listen", c.Listen), checkAddress("admin.listen", c.Admin.Listen))
}

func checkAddress(key, address string) error {
	if isPort(address) {
		return bad(key, "%s has no host; write 127.0.0.1:%[1]s", address)
	}
	if _, port, err := net.SplitHostPort(address); err != nil || !isPort(port) {
		return bad(key, "%q is not a host and a port, such as 127.0.0.1:8080", address)
	}
	return nil
}

func (c *Config) checkUpstream() error {
	if c.Upstream.URL == nil {
		return bad("upstream.url", "is empty; give the provider's base URL")
	}
	for name, value := range c.Upstream.Headers {
		if strings.ContainsFunc(value, unicode.IsControl) {
			return bad("upstream.headers", "the value of %s has a line break or another control character", name)
		}
	}
	return cmp.Or(checkEach("upstream.key_paths", c.Upstream.KeyPaths, checkPath), checkEach("upstream.open_paths", c.Upstream.OpenPaths, checkPath))
}

func (c *Config) checkLoop(key string, u *url.URL) error {
	if leadsTo(u, c.Listen) {
		return bad(key, "%s is abridge itself, which listens on %s, so requests would loop; give the server's own address, or move abridge with --listen", u.Host, c.Listen)
	}
	return nil
}

func checkPath(path string) error {
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("%q must start with /", path)
	}
	return nil
}

func (c *Config) checkKeys() error {
	for _, s := range c.secrets() {
		if !isKey(*s.value) {
			return bad(s.key, notAKey)
		}
	}
	for i, key := range c.ClientKeys {
		if key == "" {
			return bad("client_keys", "entry %d is empty", i+1)
		}
		if !isKey(key) {
			return bad("client_keys", "entry %d %s", i+1, notAKey)
		}
	}
	return nil
}

func (c *Config) checkScope() error {
	if c.ScopeHeadersOnly && len(c.ScopeHeaders) == 0 {
		return bad("scope_headers_only", "needs scope_headers, or every caller would share one scope")
	}
	return checkEach("scope_headers", c.ScopeHeaders, checkHeaderName)
}

// checkExposure refuses settings that would let strangers spend a key or watch the traffic.
func (c *Config) checkExposure() error {
	if held := c.heldKey(); held != "" && len(c.ClientKeys) == 0 {
		if !IsLoopback(c.Listen) {
			return bad("listen", "anyone who reaches %q could spend the key in %s; set client_keys, or listen on 127.0.0.1", c.Listen, held)
		}
		if slices.Contains(c.AllowedOrigins, "*") {
			return bad("allowed_origins", `with "*" any web page could spend the key in %s; set client_keys, or name the origins`, held)
		}
	}
	if c.Admin.Listen != "" && c.Admin.Token == "" && !IsLoopback(c.Admin.Listen) {
		return bad("admin.listen", "%q is open to other machines; set admin.token, or listen on 127.0.0.1", c.Admin.Listen)
	}
	return nil
}

func (t Thresholds) check() error {
	switch {
	case t.Danger > 1:
		return bad("thresholds.danger", "%.4g must be at most 1", t.Danger)
	case t.Warn > t.Danger:
		return bad("thresholds.warn", "%.4g must not be above thresholds.danger (%.4g)", t.Warn, t.Danger)
	case t.Target <= 0 || t.Target >= t.Warn:
		return bad("thresholds.target", "%.4g must be above 0 and below thresholds.warn (%.4g)", t.Target, t.Warn)
	}
	return nil
}

func (c *Config) checkRanges() error {
	if c.Limits.MaxInFlight != 0 && c.Limits.MaxInFlight < c.Limits.MaxBody {
		return bad("limits.max_in_flight", "%d bytes is less than limits.max_body (%d)", c.Limits.MaxInFlight, c.Limits.MaxBody)
	}
	return cmp.Or(
		atLeast("thresholds.max_tokens", c.Thresholds.MaxTokens, 0),
		atLeast("thresholds.max_messages", c.Thresholds.MaxMessages, 0),
		atLeast("keep_recent", c.KeepRecent, 0),
		atLeast("summary.wait", c.Summary.Wait, 0),
		atLeast("summary.timeout", c.Summary.Timeout, time.Millisecond),
		atLeast("recall.max_tokens", c.Recall.MaxTokens, 0),
		atLeast("hooks.timeout", c.Hooks.Timeout, time.Millisecond),
		atLeast("limits.max_body", c.Limits.MaxBody, 1),
		atLeast("limits.max_messages", c.Limits.MaxMessages, 1),
		atLeast("limits.max_summaries", c.Limits.MaxSummaries, 1),
		atLeast("limits.header_timeout", c.Limits.HeaderTimeout, time.Millisecond),
		atLeast("limits.idle_timeout", c.Limits.IdleTimeout, time.Millisecond),
		atLeast("limits.drain_timeout", c.Limits.DrainTimeout, 0),
	)
}

func checkModel(m Model) error {
	switch {
	case m.Name == "":
		return errors.New(`needs a name; "*" matches every model`)
	case m.Window < 0, m.Window == 0 && m.Price == nil:
		return fmt.Errorf("%q needs a window above 0, or a price", m.Name)
	case m.Window == 0 && m.Input > 0:
		return fmt.Errorf("%q has input, a cap on the prompt's tokens, and no window; the price of input goes under price", m.Name)
	case m.Input < 0 || m.Input > m.Window:
		return fmt.Errorf("%q has input %d, which must be within its window (%d)", m.Name, m.Input, m.Window)
	}
	return nil
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]*")

func checkHeaderName(name string) error {
	valid := headerName.FindString(name)
	if valid == name && name != "" {
		return nil
	}
	if valid != name {
		valid += "..." // the rest may be the header's value
	}
	return fmt.Errorf("%q is not a header name; use letters, digits and hyphens", valid)
}

func checkOrigin(origin string) error {
	if origin == "*" {
		return nil
	}
	u, err := url.Parse(origin)
	if err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
		return fmt.Errorf(`%q is not "*" or an origin, such as https://chat.example.com, with no path or wildcard`, redactURL(origin))
	}
	return nil
}

func checkEach[T any](key string, entries []T, check func(T) error) error {
	for i, entry := range entries {
		if err := check(entry); err != nil {
			return bad(key, "entry %d: %v", i+1, err)
		}
	}
	return nil
}

func atLeast[T ~int | ~int64](key string, value, least T) error {
	if value < least {
		return bad(key, "%v must be at least %v", value, least)
	}
	return nil
}
