package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/tokens"
)

func withModels(t *testing.T, text string) *Config {
	t.Helper()
	models, err := decodeModels(text)
	require.NoError(t, err)
	require.NoError(t, checkEach("models", models, checkModel))
	return &Config{Models: models}
}

func TestAPriceComesFromTheConfigThenFromTheServersList(t *testing.T) {
	c := withModels(t, `[
		{name: "my-*", price: {input: 2, output: 8}},
		{name: my-large, price: {input: 3, cached: .3, cache_write: 3.75, output: 15}},
		{name: my-small, window: 8k},
		{name: gpt-4, price: {input: 0, output: 0}}]`)
	listed, _ := tokens.CataloguePrice("gpt-4o")
	for model, want := range map[string]tokens.Price{
		"my-large": {Input: 3, Cached: 0.3, CacheWrite: 3.75, Output: 15},
		"my-small": {Input: 2, Cached: 2, CacheWrite: 2, Output: 8},
		"gpt-4":    {},
		"gpt-4o":   listed,
	} {
		got, ok := c.Price(model, tokens.CataloguePrice)
		assert.True(t, ok, model)
		assert.Equal(t, want, got, model)
	}
	_, ok := c.Price("odd", tokens.CataloguePrice)
	assert.False(t, ok)
}

func TestAnEntryWithOnlyAPriceLeavesTheWindowToOthers(t *testing.T) {
	c := withModels(t, `[{name: a1, price: {input: 1, output: 2}}, {name: b, price: {input: 1, output: 2}}, {name: "a*", window: 8k}]`)
	window, _ := c.Window("a1")
	assert.Equal(t, 8000, window.Total)
	_, ok := c.Window("b")
	assert.False(t, ok)
}
