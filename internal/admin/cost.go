package admin

import (
	"abridge/internal/events"
	"abridge/tokens"
)

// cost is what chats were charged, and what they would have been had each request
// gone whole. A call counts in one of the units, by whether its model's price is known.
type cost struct {
	Dollars comparison `json:"dollars"`
	Tokens  comparison `json:"tokens"` // fresh input tokens
}

type comparison struct {
	Calls   int64   `json:"calls"`
	With    float64 `json:"with"`
	Without float64 `json:"without"`
}

// charge is one call to a model, as it was and as it would have been without abridge.
type charge struct {
	price         tokens.Price
	priced        bool
	with, without tokens.Usage
}

func (c *cost) add(call charge) {
	if call.with == (tokens.Usage{}) {
		return
	}
	sum, price, unit := &c.Dollars, call.price, 1.0
	if !call.priced {
		sum, price, unit = &c.Tokens, tokens.UsualPrice, tokens.UsualPrice.Cost(tokens.Usage{Prompt: 1})
	}
	sum.Calls++
	sum.With += price.Cost(call.with) / unit
	sum.Without += price.Cost(call.without) / unit
}

// baseline follows the prompt cache that a conversation would have had without abridge.
type baseline struct {
	cache tokens.Cache
	// everCached is set once any token has been read from the cache.
	everCached bool
	// sent and forwarded are the sizes of the latest request that was charged.
	sent, forwarded int
	// recalled is at least the tokens of its recall. Losing those from the cache is abridge's doing.
	recalled int
	// changed is set if that request did not go whole.
	changed bool
}

// charge takes the conversation's next request. cut says that it is the first under a new checkpoint.
func (b *baseline) charge(r *events.Request, cut bool) charge {
	chat := r.Chat
	with, sent, forwarded := bounded(chat.Usage), int(count(chat.Sent)), int(count(chat.Forwarded))
	if !r.Succeeded() && with.Prompt == 0 {
		return charge{}
	}
	repeated := max(b.forwarded-b.recalled, 0)
	if cut || forwarded < repeated { // how much stayed the same is unknown
		repeated = 0
	}
	if b.sent == 0 && with.Cached > 0 { // the conversation began before it was watched
		b.sent = max(sent-(with.Prompt-with.Cached), 0)
	}
	b.cache, b.everCached = b.cache.After(repeated, with), b.everCached || with.Cached > 0
	cache := b.cache
	if !cache.Known() && b.everCached { // yet to be measured, so err in favour of sending everything
		cache.Repeated, cache.Hit = 1, 1
	}
	if with.Prompt == 0 {
		with = cache.Predict(forwarded, repeated)
	}

	without := with
	if r.Succeeded() && (sent != forwarded || b.changed) { // a failure saves nothing
		without = cache.Predict(sent, b.sent)
		without.Completion = with.Completion
	}
	b.sent, b.forwarded, b.changed = sent, forwarded, sent != forwarded
	b.recalled = len(chat.Recalled) / 3
	return charge{chat.Price, chat.Priced, with, without}
}

// bounded is a usage within the bounds of count.
func bounded(u tokens.Usage) tokens.Usage {
	u.Prompt, u.Completion = int(count(u.Prompt)), int(count(u.Completion))
	u.Cached = min(int(count(u.Cached)), u.Prompt)
	u.Written = min(int(count(u.Written)), u.Prompt-u.Cached)
	return u
}
