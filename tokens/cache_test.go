package tokens

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	cacheHit  = Usage{Prompt: 11_000, Cached: 10_000, ReportsCache: true}
	cacheMiss = Usage{Prompt: 11_000, ReportsCache: true}
)

func TestSilenceOrAShortPrefixShowsNothingOfTheCache(t *testing.T) {
	for _, c := range []Cache{
		{},
		Cache{}.After(10_000, Usage{Prompt: 11_000}),
		Cache{}.After(leastCached-1, cacheMiss),
		Cache{}.After(10_000, Usage{Prompt: leastCached - 1, ReportsCache: true}),
	} {
		assert.False(t, c.Known())
		assert.Equal(t, Usage{Prompt: 5000}, c.Predict(5000, 4000))
	}
}

func TestAReportedZeroShowsThatNothingIsCached(t *testing.T) {
	c := Cache{}.After(10_000, cacheMiss)
	assert.True(t, c.Known())
	assert.Zero(t, c.Predict(5000, 4000).Cached)
}

func TestAWarmCacheServesWhatIsRepeatedAndNoMore(t *testing.T) {
	c := Cache{}.After(8000, cacheHit) // another chat may have warmed the rest
	assert.Equal(t, Usage{Prompt: 5000, Cached: 4000}, c.Predict(5000, 4000))
	assert.Equal(t, Usage{Prompt: 5000, Cached: 5000}, c.Predict(5000, 9000))
}

func TestTheLatestRepliesCountForMost(t *testing.T) {
	var c Cache
	for range 100 {
		c = c.After(10_000, cacheHit)
	}
	assert.InDelta(t, 750, c.After(10_000, cacheMiss).Predict(1000, 1000).Cached, 1)
	for range 10 {
		c = c.After(10_000, cacheMiss)
	}
	assert.Less(t, c.Predict(1000, 1000).Cached, 100)
}

func TestAProviderThatHasWrittenWritesWhatItDoesNotRead(t *testing.T) {
	c := Cache{}.After(0, Usage{Prompt: 10_000, Written: 10_000, ReportsCache: true})
	assert.Equal(t, Usage{Prompt: 5000, Written: 5000}, c.Predict(5000, 4000))
	assert.Equal(t, Usage{Prompt: 5000, Cached: 4000, Written: 1000}, c.After(10_000, cacheHit).Predict(5000, 4000))
}
