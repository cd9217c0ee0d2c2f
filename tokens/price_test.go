package tokens

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachTokenIsChargedAtOneRate(t *testing.T) {
	price := Price{Input: 3, Cached: 0.3, CacheWrite: 3.75, Output: 15}
	for usage, want := range map[Usage]float64{
		{}:                          0,
		{Prompt: 1e6}:               3,
		{Prompt: 1e6, Cached: 1e6}:  0.3,
		{Prompt: 1e6, Written: 1e6}: 3.75,
		{Completion: 1e6}:           15,
		{Prompt: 10_000, Cached: 7000, Written: 2000, Completion: 100}: 0.003 + 0.0021 + 0.0075 + 0.0015,
		{Prompt: 1, Cached: 1e6}: 0.3, // a wrong count earns no refund
	} {
		assert.InDelta(t, want, price.Cost(usage), 1e-12, "%+v", usage)
	}
}

func TestASumOfUsagesCostsWhatItsPartsDo(t *testing.T) {
	a := Usage{Prompt: 900, Cached: 500, Written: 300, Completion: 7, ReportsCache: true}
	b := Usage{Prompt: 80, Cached: 20, Written: 10, Completion: 1}
	assert.Equal(t, Usage{Prompt: 980, Cached: 520, Written: 310, Completion: 8, ReportsCache: true}, a.Plus(b))
	assert.Equal(t, a.Plus(b), b.Plus(a))
	assert.False(t, b.Plus(b).ReportsCache)
	assert.InDelta(t, UsualPrice.Cost(a)+UsualPrice.Cost(b), UsualPrice.Cost(a.Plus(b)), 1e-12)
}
