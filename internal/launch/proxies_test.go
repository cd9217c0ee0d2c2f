package launch

import (
	"net/url"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"abridge/internal/config"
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
