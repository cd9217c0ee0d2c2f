package admin

import (
	"encoding/base64"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const conversationPath = "/api/conversation?scope=s&id=a"

var (
	allButMetrics = []string{"/", "/api/overview", conversationPath, "/api/failures", "/api/windows", "/events"}
	everyPath     = append([]string{"/metrics"}, allButMetrics...)
)

func (s site) assertEveryPath(status int, headers ...string) {
	s.t.Helper()
	s.assertPaths(everyPath, status, headers...)
}

func (s site) assertPaths(paths []string, status int, headers ...string) {
	s.t.Helper()
	s.Request(chat("a", 1, 1))
	for _, path := range paths {
		assert.Equal(s.t, status, s.open(http.MethodGet, path, headers...).status, "%s with %q", path, headers)
	}
}

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func TestAConfiguredTokenGuardsAllButMetrics(t *testing.T) {
	s := serve(t, New(Options{Token: "se:cret"}))
	for _, wrong := range []string{"", "Bearer", "Bearer se", "Bearer se:cret2", "se:cret", basic("se:cret"), "Basic ???"} {
		s.assertPaths(allButMetrics, http.StatusUnauthorized, "Authorization", wrong)
	}
	for _, right := range []string{"Bearer se:cret", "bearer se:cret", basic("anyone:se:cret"), basic(":se:cret")} {
		s.assertEveryPath(http.StatusOK, "Authorization", right, "Host", "abridge.test")
	}
	refused := s.open(http.MethodPost, "/api/abort")
	assert.Equal(t, http.StatusUnauthorized, refused.status)
	assert.Contains(t, refused.header.Get("WWW-Authenticate"), "Basic")
}

func TestAScraperNeedsNoTokenButABrowserUnderAForeignNameDoes(t *testing.T) {
	s, metrics := serve(t, New(Options{Token: "secret"})), []string{"/metrics"}
	s.assertPaths(metrics, http.StatusOK)
	s.assertPaths(metrics, http.StatusOK, "Host", "abridge.test:8081")
	for _, language := range []string{"en", ""} {
		s.assertPaths(metrics, http.StatusOK, "Accept-Language", language)
		s.assertPaths(metrics, http.StatusUnauthorized, "Accept-Language", language, "Host", "abridge.test")
		s.assertPaths(metrics, http.StatusOK, "Accept-Language", language, "Host", "abridge.test", "Authorization", basic(":secret"))
	}
}

func TestTextAndActionsNeedTheTokenThatWasMade(t *testing.T) {
	var acted atomic.Int32
	s := serve(t, New(Options{
		Abort:        func(string, string) bool { return acted.Add(1) > 0 },
		Forget:       func(string, string) error { acted.Add(1); return nil },
		ForgetWindow: func(string, string, string, string) error { acted.Add(1); return nil },
	}))
	r := summarized("a", "private summary")
	r.Chat.Notes, r.Chat.Recalled, r.Chat.FirstWords, r.Cause = "private part", "private passage", "private words", "stream_cut"
	s.Request(r)
	s.Keep(forwarded("a", 1, func() {}))
	token, found := strings.CutPrefix(s.Link("/"), "/#token=")
	require.True(t, found)
	actions := []string{"/api/abort", "/api/forget?scope=s&id=other", "/api/forget-window"}

	for _, wrong := range [][]string{nil, {"Authorization", "Bearer "}, {pageHeader, token[1:]}, {pageHeader, New(Options{}).access.token}, {"Cookie", "token=" + token}} {
		for _, path := range []string{"/api/overview", conversationPath} {
			body := s.read(s.open(http.MethodGet, path, wrong...))
			assert.Contains(t, body, `"tokens":500`)
			assert.Contains(t, body, `"locked":true`)
			assert.NotContains(t, body, "private")
			assert.NotContains(t, body, token)
		}
		assert.NotContains(t, s.read(s.open(http.MethodGet, "/api/failures", wrong...)), "private")
		assert.Contains(t, s.read(s.open(http.MethodGet, "/api/overview?filter=private", wrong...)), `"matches":0`, "or the filter would confirm a guess")
		assert.Equal(t, http.StatusUnauthorized, s.open(http.MethodGet, "/api/request?scope=s&id=a", wrong...).status)
		for _, path := range actions {
			assert.Equal(t, http.StatusUnauthorized, s.open(http.MethodPost, path, wrong...).status)
		}
	}
	assert.Zero(t, acted.Load())

	for _, right := range [][]string{{pageHeader, token}, {"Authorization", "Bearer " + token}, {"Authorization", basic(":" + token)}} {
		assert.Equal(t, 4, strings.Count(s.read(s.open(http.MethodGet, conversationPath, right...)), "private"))
		for _, path := range actions {
			assert.Equal(t, http.StatusNoContent, s.open(http.MethodPost, path, right...).status)
		}
	}
}

func TestWithoutATokenTheHostMustBeLoopback(t *testing.T) {
	s := serve(t, New(Options{}))
	for _, host := range []string{"localhost", "localhost:8081", "127.0.0.1:8081", "[::1]:8081"} {
		s.assertEveryPath(http.StatusOK, "Host", host)
	}
	for _, host := range []string{"other.test", "localhost.other.test:8081", "127.0.0.1.other.test"} {
		s.assertEveryPath(http.StatusForbidden, "Host", host)
	}
}

func TestAForeignOriginIsRefusedEvenWithTheToken(t *testing.T) {
	for _, token := range []string{"", "secret"} {
		s := serve(t, New(Options{Token: token}))
		for _, origin := range []string{"https://other.test", "http://127.0.0.1:1", "null"} {
			s.assertEveryPath(http.StatusForbidden, "Origin", origin, "Authorization", "Bearer secret")
		}
		s.assertEveryPath(http.StatusOK, "Origin", s.url, "Authorization", "Bearer secret")
	}
}

func TestAnotherSiteCannotAbort(t *testing.T) {
	var aborted atomic.Bool
	s := serve(t, New(Options{Abort: func(string, string) bool { return !aborted.Swap(true) }}))

	assert.Equal(t, http.StatusForbidden, s.withToken(http.MethodPost, "/api/abort", "Sec-Fetch-Site", "cross-site").status)
	assert.Equal(t, http.StatusForbidden, s.withToken(http.MethodPost, "/api/abort", "Sec-Fetch-Site", "same-site").status)
	assert.Equal(t, http.StatusForbidden, s.withToken(http.MethodPost, "/api/abort", "Origin", "https://other.test").status)
	assert.Equal(t, http.StatusNotFound, s.withToken(http.MethodGet, "/api/abort").status)
	assert.False(t, aborted.Load())

	assert.Equal(t, http.StatusNoContent, s.withToken(http.MethodPost, "/api/abort", "Sec-Fetch-Site", "same-origin").status)
}

func TestRepliesCannotBeFramedOrCached(t *testing.T) {
	s := serve(t, New(Options{}))
	for _, path := range everyPath {
		header := s.open(http.MethodGet, path).header
		assert.Contains(t, header.Get("Content-Security-Policy"), "frame-ancestors 'none'", path)
		assert.Equal(t, "no-store", header.Get("Cache-Control"), path)
	}
}
