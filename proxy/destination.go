package proxy

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"abridge/internal/config"
	"abridge/proxy/provider"
)

// deploymentsPath is Azure's, and is followed by a name that stands for the model.
const deploymentsPath = "/deployments/"

// destination is an API that requests go to.
type destination struct {
	base    *url.URL
	key     string
	headers map[string]string
	// holdsKey is set if any of the above is a credential.
	holdsKey bool
	// foreign is set for another origin than the upstream's. It gets nothing of a client's headers.
	foreign bool
	// anthropicKeysOnly is set where a call was sent for its Anthropic key.
	anthropicKeysOnly bool
	dropsLogins       bool // see config.Upstream
	loops             *loopGuard

	finder *provider.Finder
	// optionRefusedUntil has the models that were sent stream_options, with zero for those that took it.
	optionRefusedUntil *lru.Cache[string, time.Time]
}

func newDestinations(cfg *config.Config, client *http.Client, loops *loopGuard) (upstream, summaries *destination) {
	build := func(u config.Upstream, foreign bool) *destination {
		models, _ := lru.New[string, time.Time](1024) // fails only for a size below one
		return &destination{
			base: u.URL, key: u.APIKey, headers: u.Headers, holdsKey: (&config.Config{Upstream: u}).HoldsKey(), foreign: foreign,
			dropsLogins: u.DropsLogins, loops: loops, finder: provider.NewFinder(u.URL, client), optionRefusedUntil: models,
		}
	}
	upstream = build(cfg.Upstream, false)
	other := cfg.Upstream
	other.URL, other.APIKey = cmp.Or(cfg.Summary.URL, other.URL), cmp.Or(cfg.Summary.APIKey, other.APIKey)
	if other.URL.String() == upstream.base.String() && other.APIKey == upstream.key {
		return upstream, upstream
	}
	if other.URL.Scheme == upstream.base.Scheme && other.URL.Host == upstream.base.Host {
		return upstream, build(other, false)
	}
	return upstream, build(config.Upstream{URL: other.URL, APIKey: cfg.Summary.APIKey}, true)
}

func (d *destination) isAnthropic() bool {
	return d.base.Host == "api.anthropic.com" || config.IsAnthropicKey(d.key)
}

// refusesOption reports whether a model has lately refused stream_options.
func (d *destination) refusesOption(model string) bool {
	until, _ := d.optionRefusedUntil.Get(model)
	return !until.IsZero() && time.Now().Before(until)
}

// locate returns the upstream's path for a client's, and the part of that below
// the upstream's URL. /v1/X is url/X. So is /X for an inference path, which makes
// the /v1 optional; any other path lies beside the /v1, as Ollama's /api does.
func (d *destination) locate(method, path string) (full, below string) {
	base := d.base.EscapedPath()
	root := strings.TrimSuffix(base, "/v1")
	for _, prefix := range []string{base, "/v1"} {
		if below, ok := strings.CutPrefix(path, prefix); ok && prefix != "" && (below == "" || below[0] == '/') {
			return base + below, below
		}
	}
	switch {
	case root != "" && strings.HasPrefix(path, root+"/"):
		return path, path[len(root):]
	case isInference(method, path) && !strings.Contains(path, deploymentsPath):
		return base + path, path
	}
	return root + path, path
}

// route returns the way for a request in an API, with the destination's credentials. It takes over header.
func (d *destination) route(api *provider.API, path, query string, header http.Header) route {
	login := d.key == "" && !d.dropsLogins && d.presentsLogin(header) || d.key != "" && provider.IsLogin(d.key, d.base)
	return route{d, api, d.request(http.MethodPost, path, query, header, true), login}
}

func (d *destination) presentsLogin(header http.Header) bool {
	return provider.DeclaresLogin(header) || provider.IsLogin(keyIn(header, "Authorization"), d.base)
}

// request builds a call with the destination's credentials, if it lends them, in
// place of the client's. It takes over header.
func (d *destination) request(method, path, query string, header http.Header, lend bool) *http.Request {
	target := &url.URL{Scheme: d.base.Scheme, Host: d.base.Host, RawPath: path, RawQuery: query}
	target.Path, _ = url.PathUnescape(path) // readTarget has checked it
	r := &http.Request{Method: method, URL: target, Header: header}
	if _, ok := header["User-Agent"]; !ok {
		header["User-Agent"] = []string{"abridge"}
	}
	if !config.IsDefaultProvider(d.base) {
		d.loops.mark(header)
	}
	if d.anthropicKeysOnly {
		dropKeysBesideAnthropics(header)
	}
	if d.dropsLogins && d.presentsLogin(header) {
		dropCredentials(header)
		provider.DropLogin(header)
	}
	if !lend && d.holdsKey {
		return r
	}
	if d.base.RawQuery != "" {
		target.RawQuery = withDefaults(query, d.base.RawQuery)
	}
	keyHeader, key := "Authorization", "Bearer "+d.key
	switch {
	case strings.Contains(path, deploymentsPath):
		keyHeader, key = "Api-Key", d.key
	case strings.Contains(path, "/messages") && header.Get("X-Api-Key") != "":
		keyHeader, key = "X-Api-Key", d.key
	}
	if d.key != "" {
		dropCredentials(header)
	}
	if password, _ := d.base.User.Password(); d.base.User != nil {
		r.SetBasicAuth(d.base.User.Username(), password)
	}
	for name, value := range d.headers {
		header[name] = []string{value}
	}
	if d.key != "" {
		header[keyHeader] = []string{key}
	}
	r.Host = d.headers["Host"]
	return r
}

func dropCredentials(header http.Header) {
	for _, name := range credentialHeaders {
		delete(header, name)
	}
}

// withDefaults adds to a query the parameters that it does not set itself.
func withDefaults(query, defaults string) string {
	own, _ := url.ParseQuery(query) // what does not parse sets nothing
	parts := slices.DeleteFunc(append([]string{query}, strings.Split(defaults, "&")...), func(part string) bool {
		name, _, _ := strings.Cut(part, "=")
		return part == "" || part != query && own.Has(name)
	})
	return strings.Join(slices.Compact(parts), "&")
}

// deployment returns the name in an Azure path, or nothing.
func deployment(path string) string {
	_, rest, _ := strings.Cut(path, deploymentsPath)
	name, _, _ := strings.Cut(rest, "/")
	return name
}
