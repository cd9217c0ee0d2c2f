package proxy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/internal/config"
	"abridge/proxy"
)

// checkedAPI answers every path alike, and passes on the credential of each request.
func checkedAPI(t *testing.T, answer string) (*url.URL, <-chan string) {
	keys := make(chan string, 64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Authorization") + r.Header.Get("X-Token")
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String(), Path: "/v1"}, keys
}

func openChecker(t *testing.T, cfg *config.Config) *proxy.Checker {
	checker, err := proxy.NewChecker(cfg)
	require.NoError(t, err)
	t.Cleanup(checker.Close)
	return checker
}

func TestCheckerKeepsEachKeyToItsOrigin(t *testing.T) {
	const answer = `{"data":[{"id":"m"}],"choices":[{"message":{"content":"OK"}}]}`
	upstream, upstreamSaw := checkedAPI(t, answer)
	summarizer, summarizerSaw := checkedAPI(t, answer)
	cfg := config.Default()
	cfg.Upstream = config.Upstream{URL: upstream, APIKey: "key", Headers: map[string]string{"X-Token": "+token"}}
	cfg.Summary.URL, cfg.Summary.Model = summarizer, "m"
	checker := openChecker(t, cfg)

	assert.Len(t, checker.Upstream(t.Context()).Models, 1)
	listing := checker.Summarizer(t.Context())
	assert.Len(t, listing.Models, 1)
	assert.False(t, listing.ClientsBringKey, "no client's key goes to another origin")
	require.NoError(t, checker.TrySummary(t.Context()))
	for want, saw := range map[string]<-chan string{"Bearer key+token": upstreamSaw, "": summarizerSaw} {
		require.NotEmpty(t, saw)
		for len(saw) > 0 {
			assert.Equal(t, want, <-saw)
		}
	}
}

func TestCheckerWantsACompletionFromTheSummarizer(t *testing.T) {
	for _, answer := range []string{"<html>", `{"choices":[]}`, `{"error":{"message":"no"}}`} {
		cfg := config.Default()
		cfg.Upstream.URL, _ = checkedAPI(t, answer)
		assert.Error(t, openChecker(t, cfg).TrySummary(t.Context()), answer)
	}
}

func TestCheckerCannotCallAnAzureDeployment(t *testing.T) {
	upstream, saw := checkedAPI(t, "{}")
	cfg := config.Default()
	cfg.Upstream.URL, upstream.Path = upstream, "/openai"
	require.ErrorIs(t, openChecker(t, cfg).TrySummary(t.Context()), proxy.ErrNeedsDeployment)
	assert.Empty(t, saw)
}
