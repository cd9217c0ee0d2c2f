package replay

import (
	"cmp"
	"math"

	"abridge/tokens"
)

// Cache is a kind of prompt cache.
type Cache string

const (
	// Prefix serves whatever a request shares with the one before, and is free to write.
	Prefix Cache = "prefix"
	// Breakpoints serves only a whole earlier request, and the rest is written at a price.
	Breakpoints Cache = "breakpoints"
)

// Tariff is how a conversation is charged.
type Tariff struct {
	Chat, Summary tokens.Price // Chat.Input is above zero
	// Dollars is set if the prices are the models' own, and not only the usual ratios.
	Dollars bool
	Cache   Cache
	// OwnSummaries is set if the chat's model writes the summaries, and so reads its own cache.
	OwnSummaries bool
}

// Prices are shares of the price of one fresh input token of the chat's model.
type Prices struct {
	Cached  float64 `json:"cached"`
	Written float64 `json:"written"`
	Summary float64 `json:"summary"`
}

func (t Tariff) shares() Prices {
	share := func(rate float64) float64 { return math.Round(rate/t.Chat.Input*1e6) / 1e6 }
	p := Prices{Cached: share(t.Chat.Cached), Written: 1, Summary: share(t.Summary.Input)}
	if t.Cache == Breakpoints {
		p.Written = share(t.Chat.CacheWrite)
	}
	return p
}

// usage is that of a prompt to the chat's model, of which so much is cached.
func (t Tariff) usage(prompt, cached int) tokens.Usage {
	u := tokens.Usage{Prompt: prompt, Cached: min(cached, prompt)}
	if t.Cache == Breakpoints {
		u.Written = prompt - u.Cached
	}
	return u
}

// Cost is that of a prompt of which so much is cached, in fresh input tokens.
func (t Tariff) Cost(prompt, cached int) float64 {
	return t.inFreshTokens(t.Chat.Cost(t.usage(prompt, cached)))
}

func (t Tariff) inFreshTokens(cost float64) float64 {
	return cost / t.Chat.Cost(tokens.Usage{Prompt: 1})
}

// Bill sums the prompts of one way to send. Replies cost the same either way, and are left out.
type Bill struct {
	Tokens  int `json:"tokens"`
	Cached  int `json:"cached"`  // of Tokens
	Written int `json:"written"` // of Tokens, to the cache
	Largest int `json:"largest"`
	// TooLong counts the requests that are larger than the window.
	TooLong int `json:"too_long"`
	// Summary calls read and write these tokens.
	SummaryRead    int `json:"summary_read"`
	SummaryCached  int `json:"summary_cached"` // of SummaryRead
	SummaryWritten int `json:"summary_written"`
	// Cost is in fresh input tokens of the chat's model. Dollars is zero unless every price is known.
	Cost    int     `json:"cost"`
	Dollars float64 `json:"dollars,omitempty"`
}

// account is what one way to send has used in a conversation.
type account struct {
	chats, summaries tokens.Usage
	largest, tooLong int
}

func (a *account) addRequest(u tokens.Usage, window tokens.Window) {
	a.chats, a.largest = a.chats.Plus(u), max(a.largest, u.Prompt)
	if window.Known() && u.Prompt > window.Usable(0) {
		a.tooLong++
	}
}

func (a *account) bill(t Tariff) Bill {
	cost := t.Chat.Cost(a.chats) + t.Summary.Cost(a.summaries)
	b := Bill{
		Tokens: a.chats.Prompt, Cached: a.chats.Cached, Written: a.chats.Written, Largest: a.largest, TooLong: a.tooLong,
		SummaryRead: a.summaries.Prompt, SummaryCached: a.summaries.Cached, SummaryWritten: a.summaries.Completion,
		Cost: int(math.Round(t.inFreshTokens(cost))),
	}
	if t.Dollars {
		b.Dollars = cost
	}
	return b
}

func (b *Bill) add(more Bill) {
	b.Tokens += more.Tokens
	b.Cached += more.Cached
	b.Written += more.Written
	b.Largest = max(b.Largest, more.Largest)
	b.TooLong += more.TooLong
	b.SummaryRead += more.SummaryRead
	b.SummaryCached += more.SummaryCached
	b.SummaryWritten += more.SummaryWritten
	b.Cost += more.Cost
	b.Dollars += more.Dollars
}

// Overrides are what the user says of a Tariff. Their zero values say nothing.
type Overrides struct {
	Cache Cache
	// Cached and Summary are as in Prices. A summary at a price of its own is another model's.
	Cached, Summary *float64
}

// NewTariff settles a Tariff from the prices that are known; nil is unknown. Costs are
// shares of a fresh token's, so a chat model that is free counts as unknown too.
func NewTariff(chat, summary *tokens.Price, ownSummaries bool, o Overrides) Tariff {
	t := Tariff{Chat: tokens.UsualPrice, Cache: Prefix, OwnSummaries: ownSummaries && o.Summary == nil}
	if t.Dollars = chat != nil && chat.Input > 0; t.Dollars {
		if t.Chat = *chat; chat.CacheWrite > chat.Input {
			t.Cache = Breakpoints
		}
	}
	t.Cache = cmp.Or(o.Cache, t.Cache)
	if o.Cached != nil {
		t.Chat.Cached = *o.Cached * t.Chat.Input
	}
	switch {
	case o.Summary != nil:
		t.Summary = tokens.Price{Input: *o.Summary * t.Chat.Input, Output: *o.Summary * t.Chat.Output}
	case !ownSummaries && t.Dollars && summary != nil:
		t.Summary = *summary
	default:
		t.Summary = t.Chat
	}
	return t
}
