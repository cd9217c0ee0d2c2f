package provider

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAClientsCeilingIsATenthBelowItsOwnLimit(t *testing.T) {
	claude := http.Header{"User-Agent": {"claude-cli/2.1.358 (external, cli)"}}
	for _, c := range []struct {
		header http.Header
		model  string
		limit  int
	}{
		{claude, "claude-sonnet-4-6", 167_000},
		{claude, "us.anthropic.claude-opus-5-6-v1:0", 367_000},
		{claude, "qwen3", 967_000},
		{http.Header{"User-Agent": claude["User-Agent"], "Anthropic-Beta": {"a, context-1m-2025-08-07"}}, "claude-sonnet-4-6", 967_000},
		{http.Header{"User-Agent": {"codex_exec/0.177.4"}}, "gpt-6.3-astra", 244_800},
		{http.Header{"Originator": {"Codex Desktop"}}, "gpt-6.2-sol", 450_000},
		{http.Header{"User-Agent": {"Anthropic/Go 1.0"}}, "claude-sonnet-4-6", 0},
	} {
		assert.Equal(t, c.limit*9/10, Ceiling(c.header, c.model), c.model)
	}
}
