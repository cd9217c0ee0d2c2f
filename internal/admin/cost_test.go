package admin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

var price = tokens.Price{Input: 10, Cached: 1, CacheWrite: 20, Output: 50}

// billed is a request of conversation "a" to a model with that price and a window of 200,000.
func billed(sent int, usage tokens.Usage) *events.Request {
	r := chat("a", sent, usage.Prompt)
	r.Chat.Usage, r.Chat.Price, r.Chat.Priced, r.Chat.Believed.Total = usage, price, true, 200_000
	return r
}

func cached(prompt, cached int) tokens.Usage {
	return tokens.Usage{Prompt: prompt, Cached: cached, ReportsCache: true}
}

func firstAfterCut(r *events.Request) *events.Request {
	r.Chat.Compaction = "new"
	return r
}

func TestCostIsComparedUnderTheCacheThatAConversationHasShown(t *testing.T) {
	written := func(prompt, read int) tokens.Usage {
		return tokens.Usage{Prompt: prompt, Cached: read, Written: prompt - read, ReportsCache: true}
	}
	unreported, otherModel := billed(12_000, tokens.Usage{}), billed(12_000, cached(4000, 0))
	unreported.Chat.Forwarded, otherModel.Chat.Model = 12_000, "large"
	recalling := billed(20_000, cached(8000, 0))
	recalling.Chat.Recalled = strings.Repeat("old ", 2000)
	for name, c := range map[string]struct {
		requests      []*events.Request
		with, without float64 // in millionths of a dollar
	}{
		"a chat that goes whole costs the same, hit or miss": {
			[]*events.Request{billed(10_000, cached(10_000, 0)), billed(11_000, cached(11_000, 10_000)), billed(12_000, cached(12_000, 0))},
			240_000, 240_000,
		},
		"only abridge pays for the cold cache after a cut": {
			[]*events.Request{billed(10_000, cached(10_000, 0)), billed(11_000, cached(11_000, 10_000)), firstAfterCut(billed(12_000, cached(6000, 0)))},
			180_000, 141_000,
		},
		"only abridge pays for a recall that leaves the cache": {
			[]*events.Request{recalling, billed(21_000, cached(7000, 6000))}, 96_000, 230_000,
		},
		"what is not read is written": {
			[]*events.Request{billed(10_000, written(10_000, 0)), billed(11_000, written(11_000, 10_000)), firstAfterCut(billed(12_000, written(6000, 0)))},
			350_000, 261_000,
		},
		"with no cache every token is fresh": {
			[]*events.Request{billed(10_000, cached(10_000, 0)), billed(11_000, cached(11_000, 0)), firstAfterCut(billed(12_000, cached(6000, 0)))},
			270_000, 330_000,
		},
		"a chat that began before the proxy did has a warm cache either way": {
			[]*events.Request{billed(50_000, cached(10_000, 9000))}, 19_000, 59_000,
		},
		"a reply without usage is estimated alike on both sides": {
			[]*events.Request{billed(10_000, cached(10_000, 0)), billed(11_000, cached(11_000, 10_000)), unreported}, 141_000, 141_000,
		},
		"another model starts cold": {
			[]*events.Request{billed(10_000, cached(10_000, 0)), billed(11_000, cached(11_000, 10_000)), otherModel}, 160_000, 240_000,
		},
		"replies count on both sides, and refusals on neither": {
			[]*events.Request{failed("a", 500), billed(2000, tokens.Usage{Prompt: 1000, Completion: 100})}, 15_000, 25_000,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, New(Options{}))
			for _, r := range c.requests {
				s.Request(r)
			}
			got := s.detail("a").Totals.Cost
			assert.InDelta(t, c.with, got.Dollars.With*1e6, 1)
			assert.InDelta(t, c.without, got.Dollars.Without*1e6, 1)
			assert.Zero(t, got.Tokens)
			assert.Equal(t, got, s.overview("").Totals.Cost)
		})
	}
}

func TestEachCallCountsInOneUnit(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(billed(1000, cached(1000, 0)))
	s.SummaryCall(&events.SummaryCall{Conversation: "a", Scope: "s", Usage: tokens.Usage{Prompt: 800, Cached: 500, Completion: 100}})
	s.SummaryCall(&events.SummaryCall{Conversation: "a", Scope: "s", Usage: cached(1000, 1000), Price: price, Priced: true, Failed: true})

	got := s.detail("a").Totals.Cost
	assert.InDelta(t, 0.011, got.Dollars.With, 1e-9)
	assert.InDelta(t, 0.010, got.Dollars.Without, 1e-9)
	assert.InDelta(t, 300+50+400, got.Tokens.With, 1e-6)
	assert.Zero(t, got.Tokens.Without)
}

func TestAReplyToAForgottenConversationIsStillCharged(t *testing.T) {
	s := serve(t, New(Options{}))
	underWay := billed(1000, cached(1000, 0))
	underWay.Time = underWay.Time.Add(-underWay.Duration)
	s.Compaction(step("a", compact.EventForgotten, ""))
	s.Request(underWay)
	assert.InDelta(t, 0.01, s.overview("").Totals.Cost.Dollars.With, 1e-9)
}

func TestAFailedRequestSavesNothing(t *testing.T) {
	s := serve(t, New(Options{}))
	r := billed(300_000, tokens.Usage{Prompt: 50_000})
	r.Cause = events.CauseErrorInReply
	s.Request(r)
	got := s.overview("").Totals
	assert.Equal(t, comparison{Calls: 1, With: 0.5, Without: 0.5}, got.Cost.Dollars)
	assert.Zero(t, got.Outgrown)
}

func TestASideRequestLeavesTheConversationsCacheAlone(t *testing.T) {
	s := serve(t, New(Options{}))
	title := billed(100, cached(100, 0))
	title.Chat.Opening, title.Chat.Model = true, "tiny"
	for _, r := range []*events.Request{billed(10_000, cached(10_000, 0)), billed(11_000, cached(11_000, 10_000)), title, firstAfterCut(billed(12_000, cached(6000, 0)))} {
		s.Request(r)
	}
	assert.InDelta(t, 142_000, s.detail("a").Totals.Cost.Dollars.Without*1e6, 1)
}

func TestOnlyTheModelsOwnWindowIsOutgrown(t *testing.T) {
	for name, c := range map[string]struct {
		chat events.Chat
		want int
	}{
		"within":               {events.Chat{Believed: tokens.Window{Total: 5000}}, 0},
		"beyond":               {events.Chat{Believed: tokens.Window{Total: 4999}}, 1},
		"beyond its input cap": {events.Chat{Believed: tokens.Window{Total: 9000, Input: 4000}}, 1},
		"beyond max_tokens":    {events.Chat{Believed: tokens.Window{Total: 9000}, Window: 2000}, 0},
		"unknown":              {events.Chat{Window: 2000}, 0},
	} {
		var sum totals
		c.chat.Sent = 5000
		sum.addRequest(&events.Request{Status: 200, Chat: &c.chat})
		assert.EqualValues(t, c.want, sum.Outgrown, name)
	}
}
