package provider_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/proxy/provider"
)

func TestARefusalOfStaleThinkingIsRecognisedThroughGateways(t *testing.T) {
	const stale = "messages.1.content.0: Invalid `signature` in `thinking` block."
	for body, want := range map[string]bool{
		`{"type":"error","error":{"message":"` + stale + ` The block is bound to a different conversation."}}`:                  true,
		`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"` + stale + `\"}}"}}}`:      true,
		`{"error":{"message":"messages.3.content.0: Invalid ` + "`data` in `redacted_thinking`" + ` block"}}`:                   true,
		`{"error":{"message":"thinking.budget_tokens: too small"},"request":"The block is bound to a different conversation."}`: false,
	} {
		stale, bound := provider.ReadStaleThinking([]byte(body))
		assert.Equal(t, want, stale, body)
		assert.Equal(t, want && strings.Contains(body, "bound"), bound, body)
	}
}

func TestClaudeBindsThinkingFromVersion51(t *testing.T) {
	for model, want := range map[string]bool{
		"claude-opus-5-6": true, "anthropic/claude-sonnet-5.5": true, "us.anthropic.claude-fable-5-1-v1:0": true, "claude-opus-6": true,
		"claude-opus-5": false, "claude-opus-5-20260801": false, "claude-sonnet-4-6": false, "claude-3-7-sonnet": false, "kimi-k3": false,
	} {
		assert.Equal(t, want, provider.BindsThinking(model), model)
	}
}
