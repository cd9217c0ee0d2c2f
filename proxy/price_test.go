package proxy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	pt "abridge/internal/providertest"
	"abridge/tokens"
)

func TestAChatIsReportedWithItsModelsPrice(t *testing.T) {
	type priced struct {
		models string
		want   tokens.Price
	}
	each(t, map[string]priced{
		"configured": {`[{name: "*", price: {input: 2, output: 8}}]`, tokens.Price{Input: 2, Cached: 2, CacheWrite: 2, Output: 8}},
		"unknown":    {`[]`, tokens.Price{}},
	}, func(t *testing.T, c priced) {
		r := start(t, pt.Options{}, keys{"models": c.models})
		r.chat([]byte(`{"model":"gpt-oss-20b","messages":[{"role":"user","content":"Hello"}]}`))
		report := r.ended(1).Chat
		assert.Equal(t, c.want, report.Price)
		assert.Equal(t, c.want != tokens.Price{}, report.Priced)
	})
}
