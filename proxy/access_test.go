package proxy_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

var ourKey = keys{"upstream.api_key": "ours"}

func everything(*pt.Call) bool { return true }

func TestClientKeysAdmitOnlyTheirHolders(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, ourKey, keys{"client_keys": "key-one,key-two"})
	for _, wrong := range []string{"", "Bearer", "Bearer key-on", "Bearer key-one1", "Bearer ours"} {
		for _, path := range []string{chatURL, "/v1/compact", "/v1/embeddings"} {
			refused(t, r.do("POST", path, hello, "Authorization", wrong), http.StatusUnauthorized, "client_keys")
		}
	}
	assert.Empty(t, r.up.Calls(everything))

	for name, value := range map[string]string{"Authorization": "bearer key-one", "Api-Key": "key-two", "X-Api-Key": "key-one"} {
		r.chat(hello, name, value, "Host", "chat.example", "Origin", "https://chat.example")
	}
	for _, c := range r.up.Calls(everything) {
		assert.Equal(t, "Bearer ours", c.HTTP.Header.Get("Authorization"))
		assert.NotContains(t, fmt.Sprint(c.HTTP.Header), "key-")
	}
}

func TestConfiguredKeyIsKeptFromForeignPagesAndHosts(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, ourKey)
	refused(t, r.post(hello, "Origin", "https://site.example"), http.StatusForbidden, "Origin")
	refused(t, r.post(hello, "Origin", "null"), http.StatusForbidden, "Origin")
	refused(t, r.do("GET", "/v1/models", nil, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden, "Origin")
	refused(t, r.post(hello, "Host", "site.example"), http.StatusForbidden, "Host")
	assert.Empty(t, r.up.Calls(everything))
	r.chat(hello, "Host", "localhost:8080")
}

func TestAReboundPageDoesNotReachAKeylessServer(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{})
	refused(t, r.do("GET", "/api/tags", nil, "Host", "site.example", "User-Agent", "Mozilla/5.0"), http.StatusForbidden, "Host")
	assert.Empty(t, r.up.Calls(everything))
	r.chat(hello, "Host", "host.docker.internal:8080")
	r.chat(hello, "User-Agent", "Mozilla/5.0")
}

func TestAllowedOriginsMayCallAndReadOurHeaders(t *testing.T) {
	t.Parallel()
	const page = "https://chat.example"
	r := start(t, pt.Options{}, keys{"allowed_origins": page, "client_keys": "k"})
	preflight := func(origin string) answer {
		return r.do("OPTIONS", chatURL, nil, "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
	}
	a := preflight(page)
	assert.Equal(t, http.StatusNoContent, a.status)
	assert.Subset(t, a.header, http.Header{"Access-Control-Allow-Origin": {page}, "Access-Control-Allow-Headers": {"authorization"}, "Access-Control-Allow-Methods": {"POST"}})
	refused(t, preflight("https://site.example"), http.StatusForbidden, "allowed_origins")

	a = r.chat(helloStreamed, "Origin", page, "Api-Key", "k")
	assert.Subset(t, a.header, http.Header{"Access-Control-Allow-Origin": {page}, "Vary": {"Origin"}})
	assert.Contains(t, a.header.Get("Access-Control-Expose-Headers"), "X-Context-Tokens")
	assert.NotContains(t, r.forwarded().HTTP.Header, "Origin")
	assert.Equal(t, page, r.post(hello, "Origin", page).header.Get("Access-Control-Allow-Origin"), "a page can read our errors")
	assert.NotContains(t, r.chat(hello, "Origin", "https://site.example", "Api-Key", "k").header, "Access-Control-Allow-Origin")
}

func TestConfiguredKeyIsLentOnlyToInferencePaths(t *testing.T) {
	calls := map[string]bool{
		"POST /v1/embeddings": true, "POST /v1/responses": true, "POST /v1/images/edits": true, "GET /v1/models/m": true,
		"POST /openai/deployments/d/embeddings": true, "GET /v1/tokenize/x": true,
		"GET /v1/files": false, "POST /v1/batches": false, "GET /v1/organization/costs": false, "DELETE /v1/models/m": false,
		"GET /v1/chat/completions": false, "POST /v1/chat/completions/id": false, "GET /v1/responses/id": false,
		"GET /v1/files/deployments/d/models": false, "GET /v1/tokenizer": false, "POST /api/pull": false,
	}
	type held struct{ user, query, header, key string }
	each(t, map[string]held{"api_key": {key: "ours"}, "header": {header: "{X-Token: ours}"}, "query": {query: "?key=ours"}, "password": {user: "u:ours@"}},
		func(t *testing.T, c held) {
			up := pt.Start(t, pt.Options{Record: true})
			settings := keys{
				"upstream.url":     strings.Replace(up.BaseURL, "//", "//"+c.user, 1) + c.query,
				"upstream.api_key": c.key, "upstream.headers": c.header, "upstream.key_paths": "/v1/tokenize",
			}
			open, guarded := startBefore(t, up, settings), startBefore(t, up, settings, keys{"client_keys": "theirs"})
			for call, lent := range calls {
				method, path, _ := strings.Cut(call, " ")
				open.do(method, path, nil, "Authorization", "Bearer theirs")
				got := last(t, open.at(path)).HTTP
				_, password, _ := got.BasicAuth()
				assert.Equal(t, lent, strings.Contains(fmt.Sprint(got.Header, got.URL, password), "ours"), call)
				if !lent {
					assert.Equal(t, "Bearer theirs", got.Header.Get("Authorization"), call)
					refused(t, guarded.do(method, path, nil, "Authorization", "Bearer theirs"), http.StatusForbidden, "upstream.key_paths")
				}
			}
		})
}

func TestRedirectDoesNotShowAKeyInTheURL(t *testing.T) {
	t.Parallel()
	up := pt.Start(t, pt.Options{Raw: func(w http.ResponseWriter, call *http.Request) {
		http.Redirect(w, call, "/moved?"+call.URL.RawQuery, http.StatusTemporaryRedirect)
	}})
	r := startBefore(t, up, keys{"upstream.url": up.BaseURL + "?key=ours"})
	for _, a := range []answer{r.post(hello), r.do("POST", "/v1/embeddings", nil)} {
		assert.Equal(t, "/moved", a.header.Get("Location"))
	}
}

func TestSummaryCallCarriesOnlyTheKeyThatIsMeantForIt(t *testing.T) {
	type route struct {
		elsewhere     bool
		settings      keys
		chat, summary string
	}
	own := keys{"summary.api_key": "summary's"}
	each(t, map[string]route{
		"the client's":            {false, nil, "Bearer theirs", "Bearer theirs"},
		"the configured":          {false, ourKey, "Bearer ours", "Bearer ours"},
		"its own":                 {false, own, "Bearer theirs", "Bearer summary's"},
		"its own, over a header":  {false, keys{"summary.api_key": "summary's", "upstream.headers": "{Authorization: ours}"}, "ours", "Bearer summary's"},
		"elsewhere, not theirs":   {true, nil, "Bearer theirs", ""},
		"elsewhere, nor ours":     {true, keys{"upstream.api_key": "ours", "upstream.headers": "{X-Token: ours}"}, "Bearer ours", ""},
		"elsewhere, with its own": {true, own, "Bearer theirs", "Bearer summary's"},
	}, func(t *testing.T, c route) {
		up := pt.Start(t, pt.Options{Record: true})
		summarizer, where := up, keys{}
		if c.elsewhere {
			summarizer = pt.Start(t, pt.Options{Record: true})
			where["summary.url"] = summarizer.BaseURL
		}
		r := startBefore(t, up, known, where, c.settings)
		r.do("POST", chatURL+"?key=theirs", long, "Authorization", "Bearer theirs", "Cookie", "theirs=1", "Idempotency-Key", "k")
		assert.Equal(t, c.chat, r.forwarded().HTTP.Header.Get("Authorization"))
		call := last(t, summarizer.Summaries()).HTTP
		assert.Equal(t, c.summary, call.Header.Get("Authorization"))
		assert.NotContains(t, call.Header, "Idempotency-Key")
		if c.elsewhere {
			r.chat(with(hello, `"_meta":{"compaction":true}`), "Authorization", "Bearer theirs")
			for _, call := range summarizer.Calls(everything) {
				assert.NotRegexp(t, "theirs|ours", fmt.Sprint(call.HTTP.Header, call.HTTP.URL))
			}
		}
	})
}

func TestAzureDeploymentsKeepTheirPathQueryAndKeyHeader(t *testing.T) {
	each(t, map[string]string{"the client's key": "", "a configured key": "ours"}, func(t *testing.T, key string) {
		up := pt.Start(t, pt.Options{Record: true, Window: window})
		r := startBefore(t, up, keys{
			"upstream.url": up.URL + "/openai", "upstream.api_key": key, "summary.model": "small", "models": "[{name: big, window: 3000}]",
		})
		body := pt.Request{Messages: pt.Dialogue(1, longChat)}.JSON()
		a := r.do("POST", "/openai/deployments/big/chat/completions?api-version=1", body, "Api-Key", "theirs")
		require.Equal(t, "new", a.compaction(), a.body)

		for name, call := range map[string]*pt.Call{"big": r.forwarded(), "small": last(t, up.Summaries())} {
			assert.Equal(t, "/openai/deployments/"+name+"/chat/completions?api-version=1", call.HTTP.RequestURI)
			assert.Equal(t, []string{cmp.Or(key, "theirs")}, call.HTTP.Header["Api-Key"])
			assert.NotContains(t, call.HTTP.Header, "Authorization")
		}
		assert.Len(t, up.Chats(), 1, "the window is found by the deployment's name")

		a = r.do("POST", "/v1/compact?api-version=1", pt.Request{Model: "big", Messages: pt.Dialogue(2, 20)}.JSON(), "Api-Key", "theirs")
		require.Equal(t, http.StatusOK, a.status, a.body)
		assert.Equal(t, "/openai/deployments/small/chat/completions?api-version=1", last(t, up.Summaries()).HTTP.RequestURI)
	})
}
