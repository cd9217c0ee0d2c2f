package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/tokens"
)

func TestAServerOfOnesOwnHasNoHostsPrice(t *testing.T) {
	llamaCpp := pages{"/props": `{"default_generation_settings":{"n_ctx":7000}}`}
	for name, c := range map[string]struct {
		base, model string
		pages       pages
		priced      bool
	}{
		"open weights, public":  {public, "gpt-oss-20b", nil, true},
		"open weights, private": {local, "gpt-oss-20b", nil, false},
		"a private gateway":     {local, "gpt-4o", nil, true},
		"llama.cpp, any name":   {local, "gpt-4o", llamaCpp, false},
		"llama.cpp, public":     {public, "gpt-oss-20b", llamaCpp, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t, c.base, c.pages, nil)
			s.Window(t.Context(), c.model, long, good)
			s.work.Wait()
			price, ok := s.ListPrice(c.model)
			assert.Equal(t, c.priced, ok)
			assert.Equal(t, c.priced, price != tokens.Price{})
			assert.Zero(t, testing.AllocsPerRun(100, func() { s.ListPrice(c.model) }))
		})
	}
}
