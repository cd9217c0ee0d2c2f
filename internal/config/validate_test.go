package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABadFileGetsItsCauseAndKeepsItsSecrets(t *testing.T) {
	for _, tc := range [][2]string{
		{"upstream: {apikey: hunter2}", `unknown key "upstream.apikey"; did you mean "upstream.api_key"?`},
		{"api_key: hunter2", `did you mean "upstream.api_key"?`},
		{"treshold: {warn: 0.5}", `did you mean "thresholds"?`},
		{"summary: {promt: x}", `did you mean "summary.prompt"?`},
		{"lisen:", `did you mean "listen"?`},
		{"models: [{name: a, windw: 1}]", `models: entry 1: unknown key "windw"; did you mean "window"?`},
		{"models: [{name: a, window: 128,000}]", "inside braces a comma ends a number"},
		{"upstream: {api_key:hunter2}", `"upstream.api_key" needs a colon and a space`},
		{"upstream:\n  api_key:hunter2", "upstream: is a section"},
		{"api_key=hunter2", `want lines of "key: value"`},
		{"upstream:\n\tapi_key: hunter2", "line 2 is indented with a tab"},
		{"upstream:\n\u00a0\u00a0url: x", "line 2 has a no-break space"},
		{"upstream:\n  api_key:\u00a0hunter2", "line 2 has a no-break space"},
		{"upstream: {api_key:\u00a0hunter2}", "needs a colon and a space"},
		{"```yaml\nkeep_recent: 1\n```", "line 1 is a Markdown fence"},
		{"summary: {model: caf\xe9}", "UTF-8"},
		{"listen: a:1\nListen: a:2", `line 2: mapping key "listen" already defined at line 1`},
		{"log: {level: info}\nlog.level: warn", "log.level: is set twice"},
		{"keep_recent: 1\n---\nkeep_recent: 2", "line 2: --- starts a second YAML document"},
		{"log: &a {level: *a}", "contains itself"},
		{"summary: {model: “gpt”}", "summary.model: is in curly quotes"},
		{"admin:\n  token: ${hunter2}", "admin.token: ${...} is not expanded"},
		{"upstream: {api_key: [hunter2]}", "upstream.api_key: want a single value"},
		{"upstream: {api_key: Bearer hunter2}", "upstream.api_key: has a space"},
		{"client_keys: {a: hunter2}", "client_keys: want a list"},
		{`client_keys: [hunter2, ""]`, "client_keys: entry 2 is empty"},
		{"client_keys_file: blank", "blank holds no key"},
		{"client_keys_file: spaced", "spaced: line 1 has a space"},
		{"admin: {token_file: two}", "two holds 2 lines"},
		{"admin: {token_file: absent}", "admin.token_file: open "},
		{"upstream: {api_key: hunter2, api_key_file: two}", "upstream.api_key is set too"},
		{"auto_compact: maybe", `auto_compact: "maybe" is neither true nor false`},
		{"keep_recent: -1", `keep_recent: "-1" is not a count`},
		{"summary: {wait: 10}", "summary.wait: 10 has no unit; write 10s"},
		{"summary: {wait: -1s}", "summary.wait: -1s must be at least 0s"},
		{"store: {max_size: 256}", "store.max_size: 256 bytes must be at least 1MB"},
		{"store: {ttl: 30d}", `store.ttl: "30d" is not a duration`},
		{"summary: {mode: fast}", `summary.mode: "fast" is not one of model, extractive`},
		{"summary: {role: tool}", `summary.role: "tool" is not one of auto, system, user`},
		{"thresholds: {danger: 90}", "thresholds.danger: 90 is more than the whole window; write 90% or 0.9"},
		{"thresholds: {warn: 0.8, danger: 0.7}", "thresholds.warn: 0.8 must not be above thresholds.danger (0.7)"},
		{"thresholds: {target: 0.8, danger: 0.7}", "thresholds.target: 0.8 must be above 0 and below"},
		{"limits: {max_body: 0}", "limits.max_body: 0 must be at least 1"},
		{"limits: {max_in_flight: 1MB}", "limits.max_in_flight: 1048576 bytes is less than limits.max_body"},
		{"models: {a: 1}", "models: want the form [{name:"},
		{"models: [{name: a}]", `"a" needs a window`},
		{"models: [{window: 1}]", "needs a name"},
		{"models: [{name: a, price: 3}]", `price: want the form {input: 3,`},
		{"models: [{name: a, price: {input: $3, output: 15}}]", `price: input: "$3" has a dollar sign`},
		{"models: [{name: a, price: {input: '3,00', output: 15}}]", `price: input: "3,00" has a comma; write a decimal point`},
		{"models: [{name: a, price: {input: 3,00, output: 15}}]", `a comma ends a number, so write a decimal point`},
		{"models: [{name: a, price: {input: -3, output: 15}}]", `"-3" is not a price`},
		{"models: [{name: a, price: {input: NaN, output: 15}}]", `"NaN" is not a price`},
		{"models: [{name: a, price: {input: 3, output: 1e999}}]", `output: "1e999" is not a price`},
		{"models: [{name: a, price: {input: 3 USD, output: 15}}]", `"3 USD" is not a price`},
		{"models: [{name: a, price: {input: 3e-06, output: 15}}]", `write that of a million, 3`},
		{"models: [{name: a, price: {input: 3}}]", `needs input and output`},
		{"models: [{name: a, price: {input: 3, output: 15, cache: 1}}]", `unknown key "cache"; did you mean "cached"?`},
		{"models: [{name: a, price: {input: 3, output: 15, cached: 4}}]", `cached (4) must not be above input (3)`},
		{"models: [{name: a, price: {input: 3, output: 15, cache_write: 0}}]", `leave it out if there is no surcharge`},
		{"models: [{name: a, price: {input: 3, output: 15}, input: 3}]", `the price of input goes under price`},
		{"models: [{name: a, window: 1, input: 2}]", "has input 2"},
		{"listen: 8080", "write 127.0.0.1:8080"},
		{"listen: localhost:99999", `"localhost:99999" is not a host and a port`},
		{"listen: 127.0.0.1:8081", "is also admin.listen"},
		{"tls: {cert_file: a}", "needs tls.key_file"},
		{"tls: {key_file: a}", "needs tls.cert_file"},
		{`upstream.url: ""`, "upstream.url: is empty"},
		{"upstream.url: localhost:11434/v1", "write http://localhost:11434/v1"},
		{"upstream.url: me:hunter2@h.test?key=hunter2", "has no scheme"},
		{"upstream.url: https://me:hunter2/x@h.test", "not a valid http:// or https:// URL"},
		{"hooks.after: ftp://h.test/hunter2", `hooks.after: "ftp://h.test/..." is not a valid`},
		{"store.url: postgres://me:hunter2@h.test", `store.url: "postgres://h.test" must start with`},
		{"upstream.headers: {Authorization:hunter2}", `"authorization..." is not a header name`},
		{`upstream.headers: {X-Key: "hunter2\nb"}`, "the value of X-Key has a line break"},
		{"scope_headers: [X User]", "scope_headers: entry 1: "},
		{"scope_headers_only: true", "scope_headers_only: needs scope_headers"},
		{"upstream.key_paths: [files]", `"files" must start with /`},
		{"upstream.open_paths: [api/pull]", `upstream.open_paths: entry 1: "api/pull" must start with /`},
		{"upstream.overflow_patterns: ['(']", "missing closing )"},
		{"upstream.overflow_patterns: ['a|']", "matches empty text"},
		{"upstream.overflow_patterns: ['(?P<max>a)']", `group named "max"`},
		{"allowed_origins: [chat.test]", `"chat.test" is not "*" or an origin`},
		{"allowed_origins: [https://chat.test/app]", "with no path"},
		{"allowed_origins: ['https://*.chat.test']", "or wildcard"},
		{"listen: ':8080'\nupstream.api_key: hunter2", "could spend the key in upstream.api_key; set client_keys"},
		{"allowed_origins: ['*']\nsummary.api_key: hunter2", "any web page could spend the key in summary.api_key"},
		{"admin.listen: 0.0.0.0:8081", "set admin.token"},
	} {
		path := write(t, tc[0], "blank", "\n# none\n", "two", "hunter2\nhunter2", "spaced", "me hunter2")
		_, err := Load(path, nil)
		if assert.ErrorContains(t, err, tc[1], tc[0]) {
			assert.ErrorContains(t, err, path+": ")
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestAnOpenAddressIsAllowedWhenNothingIsExposed(t *testing.T) {
	for _, text := range []string{
		"",
		"upstream.api_key: k\nclient_keys: [c]\nallowed_origins: ['*']",
		"admin: {listen: '0.0.0.0:8081', token: t}",
	} {
		_, err := Load(write(t, text), map[string]string{"listen": "0.0.0.0:8080"})
		require.NoError(t, err, text)
	}
}

func TestAURLThatIsPlainlyTheListenerIsRefused(t *testing.T) {
	for addresses, loops := range map[[2]string]bool{
		{"127.0.0.1:8080", "http://localhost:8080"}:    true,
		{"localhost:8080", "http://127.0.0.1:8080/v1"}: true,
		{"127.0.0.1:8080", "http://0.0.0.0:8080"}:      true,
		{"0.0.0.0:8080", "http://127.0.0.2:8080"}:      true,
		{":8080", "http://[::1]:8080"}:                 true,
		{"h.test:443", "https://H.test"}:               true,
		{"127.0.0.1:8080", "http://localhost:8082"}:    false,
		{"127.0.0.1:8080", "http://127.0.0.2:8080"}:    false,
		{"127.0.0.1:8080", "http://[::1]:8080"}:        false,
		{"0.0.0.0:8080", "http://llama:8080"}:          false,
		{"192.0.2.1:8080", "http://localhost:8080"}:    false,
	} {
		for _, key := range []string{"upstream.url", "summary.url"} {
			_, err := Load(write(t, ""), map[string]string{"listen": addresses[0], key: addresses[1]})
			if loops {
				assert.ErrorContains(t, err, key+": ", addresses)
				assert.ErrorContains(t, err, "abridge itself", addresses)
			} else {
				assert.NoError(t, err, addresses)
			}
		}
	}
}

func TestHoldsKey(t *testing.T) {
	for text, want := range map[string]bool{
		"upstream.api_key: k":                           true,
		"summary.api_key: k":                            true,
		"upstream.url: https://me:pw@h.test":            true,
		"summary.url: https://k@h.test":                 true,
		"upstream.url: https://h.test?api-key=k":        true,
		"upstream.headers: {Authorization: k}":          true,
		"upstream.headers: {X-API-Key: k}":              true,
		"upstream.headers: {X-Access-Token: k}":         true,
		"upstream.headers: {CF-Client-Secret: k}":       true,
		"upstream.headers: {X-Portkey-Provider: a}":     false,
		"upstream.url: https://h.test?api-version=2024": false,
		"client_keys: [k]\nadmin.token: t":              false,
	} {
		assert.Equal(t, want, load(t, text).HoldsKey(), text)
	}
}

func TestIsLoopback(t *testing.T) {
	for _, host := range []string{
		"localhost", "LocalHost:80", "localhost.", "app.localhost:1", "127.0.0.1", "127.9.9.9:0", "::1", "[::1]", "[::1]:80",
	} {
		assert.True(t, IsLoopback(host), host)
	}
	for _, host := range []string{
		"", ":8080", "0.0.0.0:80", "[::]:80", "::", "10.0.0.1", "notlocalhost", "localhost.example.com",
		"127.0.0.1.example.com", "localhost:80@example.com", "example.com/.localhost", "1::1",
	} {
		assert.False(t, IsLoopback(host), host)
	}
}
