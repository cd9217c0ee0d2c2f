package launch

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"abridge/internal/config"
	pt "abridge/internal/providertest"
)

func TestConfiguredKeysGoOnlyToTheirOwnUpstream(t *testing.T) {
	for name, named := range map[string]string{"named": "https://meant.test/v1", "by default": ""} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("ABRIDGE_UPSTREAM_HEADERS", "{X-Key: secret}")
			cfg, err := config.Load(os.DevNull, map[string]string{"upstream.url": named, "upstream.api_key": "key", "summary.api_key": "other", "summary.model": "small"})
			require.NoError(t, err)
			p := newProxies(cfg, zap.NewNop())
			assert.True(t, p.configFor(cfg.Upstream.URL).HoldsKey())
			assert.Nil(t, p.configFor(cfg.Upstream.URL).Upstream.AnthropicURL)

			elsewhere := p.configFor(&url.URL{Scheme: "https", Host: "elsewhere.test"})
			assert.False(t, elsewhere.HoldsKey())
			assert.Equal(t, named == "", elsewhere.Summary.Model == "small")
		})
	}
}

func TestALoginNeverReachesAnUpstreamThatTookItsProvidersPlace(t *testing.T) {
	upstream := pt.Start(t, pt.Options{Record: true})
	cfg, err := config.Load(os.DevNull, map[string]string{"upstream.url": upstream.BaseURL, "store.url": "memory://"})
	require.NoError(t, err)
	p := newProxies(cfg, zap.NewNop())
	defer p.stop()
	address, err := p.open(cfg.Upstream.URL)
	require.NoError(t, err)
	for _, path := range []string{"/v1/chat/completions", "/api/account"} {
		for _, header := range []http.Header{
			{"Authorization": {"Bearer sk-ant-oat01-private"}},
			{"Authorization": {"Bearer private"}, "Chatgpt-Account-Id": {"private"}},
			{"Authorization": {"Bearer its-own-key"}},
		} {
			request, err := http.NewRequest(http.MethodPost, "http://"+address+path, strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Hi"}]}`))
			require.NoError(t, err)
			request.Header, request.Close = header, true
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
		}
	}
	var seen []string
	for _, call := range upstream.Calls(func(*pt.Call) bool { return true }) {
		seen = append(seen, fmt.Sprint(call.HTTP.Header))
	}
	assert.NotContains(t, strings.Join(seen, ""), "private")
	assert.Contains(t, strings.Join(seen, ""), "its-own-key")
}
