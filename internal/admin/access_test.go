package admin

import (
	"encoding/base64"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

var everyPath = []string{"/", "/api/overview", "/api/conversation?scope=s&id=a", "/metrics", "/events"}

func (s site) assertEveryPath(status int, headers ...string) {
	s.t.Helper()
	s.Request(chat("a", 1, 1))
	for _, path := range everyPath {
		assert.Equal(s.t, status, s.open(http.MethodGet, path, headers...).status, "%s with %q", path, headers)
	}
}

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func TestATokenGuardsEverything(t *testing.T) {
	s := serve(t, New(Options{Token: "se:cret"}))
	for _, wrong := range []string{"", "Bearer", "Bearer se", "Bearer se:cret2", "se:cret", basic("se:cret"), "Basic ???"} {
		s.assertEveryPath(http.StatusUnauthorized, "Authorization", wrong)
	}
	for _, right := range []string{"Bearer se:cret", "bearer se:cret", basic("anyone:se:cret"), basic(":se:cret")} {
		s.assertEveryPath(http.StatusOK, "Authorization", right, "Host", "abridge.test")
	}
	refused := s.open(http.MethodPost, "/api/abort")
	assert.Equal(t, http.StatusUnauthorized, refused.status)
	assert.Contains(t, refused.header.Get("WWW-Authenticate"), "Basic")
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

	assert.Equal(t, http.StatusForbidden, s.open(http.MethodPost, "/api/abort", "Sec-Fetch-Site", "cross-site").status)
	assert.Equal(t, http.StatusForbidden, s.open(http.MethodPost, "/api/abort", "Sec-Fetch-Site", "same-site").status)
	assert.Equal(t, http.StatusForbidden, s.open(http.MethodPost, "/api/abort", "Origin", "https://other.test").status)
	assert.Equal(t, http.StatusNotFound, s.open(http.MethodGet, "/api/abort").status)
	assert.False(t, aborted.Load())

	assert.Equal(t, http.StatusNoContent, s.open(http.MethodPost, "/api/abort", "Sec-Fetch-Site", "same-origin").status)
}

func TestRepliesCannotBeFramedOrCached(t *testing.T) {
	s := serve(t, New(Options{}))
	for _, path := range everyPath {
		header := s.open(http.MethodGet, path).header
		assert.Contains(t, header.Get("Content-Security-Policy"), "frame-ancestors 'none'", path)
		assert.Equal(t, "no-store", header.Get("Cache-Control"), path)
	}
}
