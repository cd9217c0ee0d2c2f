package provider

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pages are a server's answers, by path.
type pages map[string]string

// standIn is an upstream on loopback, with a Finder that reaches it under any host name.
type standIn struct {
	*Finder
	clock atomic.Int64 // stands still unless a test moves it
	down  atomic.Bool

	guard    sync.Mutex
	pages    pages
	requests []*http.Request
}

// newStandIn serves the pages, unless intercept, which may be nil, answers first.
func newStandIn(tb testing.TB, base string, p pages, intercept func(*standIn, http.ResponseWriter, *http.Request) bool) *standIn {
	tb.Helper()
	s := &standIn{pages: p}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.guard.Lock()
		s.requests = append(s.requests, r)
		page, ok := s.pages[r.URL.Path]
		s.guard.Unlock()
		switch {
		case intercept != nil && intercept(s, w, r):
		case ok:
			_, _ = io.WriteString(w, page)
		default:
			http.NotFound(w, r)
		}
	}))
	transport := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		if s.down.Load() {
			return nil, &net.OpError{Op: "dial", Err: net.ErrClosed}
		}
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}}
	parsed, err := url.Parse(base)
	require.NoError(tb, err)
	s.Finder = NewFinder(parsed, &http.Client{Transport: transport})
	s.now = func() time.Duration { return time.Duration(s.clock.Load()) }
	s.firstWait = time.Minute // so that no result depends on the machine's speed
	tb.Cleanup(func() {
		s.Close()
		transport.CloseIdleConnections()
		server.Close()
	})
	return s
}

func (s *standIn) set(path, page string) {
	s.guard.Lock()
	defer s.guard.Unlock()
	s.pages[path] = page
}

// seen waits for the background work, and counts the requests for a path.
func (s *standIn) seen(path string) (n int) {
	s.work.Wait()
	s.guard.Lock()
	defer s.guard.Unlock()
	for _, r := range s.requests {
		if r.URL.Path == path {
			n++
		}
	}
	return n
}

func bearer(key string) func() http.Header {
	return func() http.Header { return http.Header{"Authorization": {"Bearer " + key}} }
}

var good = bearer("good")

func needsKey(_ *standIn, w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("Authorization") == "Bearer good" {
		return false
	}
	http.Error(w, "bad key "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	return true
}

const tinyLoaded = `{"models":[{"name":"tiny:latest","context_length":4000}]}`

func newOllama(t *testing.T) *standIn {
	t.Helper()
	idle := pages{"/v1/models": `{"data":[{"id":"tiny:latest"}]}`, "/api/ps": `{"models":[]}`}
	return newStandIn(t, local, idle, func(s *standIn, w http.ResponseWriter, r *http.Request) bool {
		if needsKey(s, w, r) {
			return true
		}
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/api/generate" || gjson.GetBytes(body, "model").Str != "tiny" {
			return false
		}
		s.set("/api/ps", tinyLoaded)
		return true
	})
}
