package config

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/tokens"
)

func TestWindowPrefersAnExactNameThenTheFirstPattern(t *testing.T) {
	c := &Config{Models: []Model{{Name: "*llama*", Window: 1}, {Name: "*/llama3", Window: 2}, {Name: "Llama3", Window: 30, Input: 3}}}
	for model, want := range map[string]tokens.Window{
		"LLAMA3":      {Total: 30, Input: 3, Source: tokens.Configured},
		"meta/llama3": {Total: 1, Source: tokens.Configured},
		"gpt-4.1":     {},
	} {
		got, ok := c.Window(model)
		assert.Equal(t, want, got, model)
		assert.Equal(t, want.Known(), ok, model)
	}
}

func TestPerRequestLookupsDoNotAllocate(t *testing.T) {
	c := &Config{Models: []Model{{Name: "a*B*c", Window: 1, Price: &tokens.UsualPrice}}}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		c.Window("Axxbxxc")
		c.Price("Axxbxxc", tokens.CataloguePrice)
		c.Price("openai/GPT-4o", tokens.CataloguePrice)
		IsLoopback("127.0.0.1:8080")
		IsLoopback("localhost:8080")
	}))
}

func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters []rune) string {
		w := make([]rune, random.IntN(7))
		for i := range w {
			w[i] = letters[random.IntN(len(letters))]
		}
		return string(w)
	}
	for range 5000 {
		pattern, name := word([]rune("aé/**")), word([]rune("aAéÉ/"))
		want := regexp.MustCompile("(?i)^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(name)
		require.Equal(t, want, matches(pattern, name), "%q against %q", pattern, name)
	}
}
