package tokens

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCatalogueResolvesEverySpelling(t *testing.T) {
	for model, total := range map[string]int{
		"gpt-4": 8192, "gpt-4-0613": 8192, "gpt-4-1106-preview": 128000, "gpt-4-turbo-2024-04-09": 128000,
		"gpt-3.5-turbo": 16385, "GPT-4o": 128000, "openrouter/openai/gpt-4.1:nitro": 1047576,
		"ft:gpt-4o-mini-2024-07-18:acme:a/b:id": 128000, "models/gemini-2.5-pro": 1048576,
		"anthropic/claude-sonnet-4.5": 200000, "claude-sonnet-4-5@20250929": 200000,
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0": 200000, "meta-llama/llama-3.3-70b-instruct:free": 131072,
	} {
		w, ok := Catalogue(model)
		assert.True(t, ok, model)
		assert.Equal(t, Window{Total: total, Source: Catalogued}, w, model)
	}
}

func TestCatalogueKnowsInputCaps(t *testing.T) {
	for model, input := range map[string]int{
		"gpt-5": 272000, "openai/gpt-5-mini-2025-08-07": 272000, "gpt-5.4": 922000, "gpt-5-chat-latest": 0,
	} {
		w, ok := Catalogue(model)
		assert.True(t, ok, model)
		assert.Equal(t, input, w.Input, model)
	}
}

func TestCatalogueDoesNotGuessFromARelative(t *testing.T) {
	for _, model := range []string{
		"", "ft:", "gpt", "gpt-4-1106", "gpt-4-new", "gpt-5.99", "gpt-4o-realtime-preview", "my-gpt-4o",
		"deepseek-r1:7b", "deepseek-chat", "mistral-large-latest", strings.Repeat("gpt-4", 100),
	} {
		_, ok := Catalogue(model)
		assert.False(t, ok, model)
	}
}

func TestCatalogueClosedLeavesOutOpenWeights(t *testing.T) {
	for model, closed := range map[string]bool{
		"gpt-4o": true, "o3": true, "anthropic/claude-opus-4.1": true, "gemini-2.5-flash": true, "grok-4": true,
		"gpt-oss-20b": false, "gemma-3-27b-it": false, "qwen3-32b": false,
	} {
		_, known := Catalogue(model)
		_, ok := CatalogueClosed(model)
		assert.True(t, known, model)
		assert.Equal(t, closed, ok, model)
	}
}
