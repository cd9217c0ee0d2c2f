package provider

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAClientIsNamedWithoutItsVersion(t *testing.T) {
	for agent, want := range map[string]string{
		"claude-cli/2.1.358 (external, cli)": "Claude Code", "codex_cli_rs/0.177.4": "Codex", "OpenAI/Python 2.3.0": "OpenAI SDK",
		"opencode/1.19.5 ai-sdk/provider-utils": "opencode", "": "", strings.Repeat("x", 500): strings.Repeat("x", maxClientName),
	} {
		assert.Equal(t, want, ClientName(http.Header{"User-Agent": {agent}}))
	}
	header := http.Header{}
	header.Set("X-OpenWebUI-Chat-Id", "1")
	assert.Equal(t, "Open WebUI", ClientName(header))
}
