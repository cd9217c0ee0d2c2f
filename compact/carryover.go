package compact

import (
	"context"
	"math"
	"time"

	"abridge/compact/internal/record"
	"abridge/compact/internal/window"
	"abridge/tokens"
)

const (
	// carryoverReach is how many messages back a conversation's last carryover is looked for.
	carryoverReach = 64
	carryoverTTL   = 24 * time.Hour
)

// carryover is what a request leaves for the next one in its conversation. It is
// filed under the settled part of the history. Its JSON is stored, for other replicas.
type carryover struct {
	Span    int            `json:"span"` // of the active checkpoint
	Reading tokens.Reading `json:"reading"`
	// Guess is a window that binds this conversation alone.
	Guess window.Limit `json:"guess,omitzero"`
	// OutputCap is the highest that the conversation has asked for, and LastCap the latest.
	OutputCap int `json:"output_cap,omitempty"`
	LastCap   int `json:"last_cap,omitempty"`
	// Forwarded is the tokens of all the conversation's requests so far.
	Forwarded int `json:"forwarded,omitempty"`
	// Overlays are the lengths of those that the next request may have, or zero.
	Overlays [2]int       `json:"overlays,omitzero"`
	Cache    tokens.Cache `json:"cache,omitzero"`

	sent time.Time // zero if on another replica
	// How far the one in a shared store has fallen behind, in tokens and in messages.
	drift, behind int
}

// carryoverSize is about the memory that one takes.
const carryoverSize = 400

// unsearchedSpan makes the next request look for all its records.
const unsearchedSpan = math.MaxInt32

// isNews reports whether c would change another replica's estimates, which go by last.
func (c *carryover) isNews(last *carryover, window int) bool {
	return c.Span != last.Span || c.Overlays[1] != last.Overlays[1] || c.behind > carryoverReach/2 || max(c.drift, -c.drift) > window/200 ||
		c.Guess.Window != last.Guess.Window || c.Guess.OutputCap != last.Guess.OutputCap || c.OutputCap > last.OutputCap ||
		c.Reading.Stall != last.Reading.Stall || c.Reading.Behind != last.Reading.Behind || last.Reading.Tokens == 0 && c.Reading.Tokens > 0
}

// trail is a request's place among its conversation's carryovers.
type trail struct {
	at        record.Address
	previous  *record.Record[carryover] // nil if none was found
	before    *carryover                // the last request's, which stays when this one leaves its own
	forwarded int                       // before this request
	// unsearched is set for a request that has not looked for a checkpoint.
	unsearched bool
}

var noCarryover carryover

func (t *trail) last() *carryover {
	if t.previous == nil {
		return &noCarryover
	}
	return &t.previous.Value
}

// findCarryover finds the last one of h's conversation. From a shared store it
// fetches, in one round trip, that and the limit that other replicas have learned.
func (m *meter) findCarryover(ctx context.Context, h *History) {
	e, most := m.engine, h.Settled()
	least := max(most-carryoverReach, 1)
	own := e.carryovers.Longest(h, least, most)
	m.trail.at, m.trail.previous = record.Carryover.Address(h, most), own
	if !e.shared {
		return
	}
	if own != nil {
		least = own.At.Length
	}
	values, err := e.store.Get(ctx, append(record.Carryover.Keys(h, least, most), m.window.at.Key))
	if err != nil {
		return
	}
	e.limits.Adopt(m.window.at, values[len(values)-1])
	if theirs := e.carryovers.AdoptLongest(h, least, values[:len(values)-1]); theirs != nil {
		e.Accept(h.Scope()) // none is stored before that
		if own == nil || theirs.At.Length > own.At.Length || theirs.Value.Span > own.Value.Span || theirs.Value.Overlays[1] > own.Value.Overlays[1] {
			m.trail.previous = theirs
		}
	}
}

// leaveCarryover files this request's in place of the last. Other replicas are
// told only news, so that most requests write nothing.
func (m *meter) leaveCarryover(ctx context.Context, reading tokens.Reading) {
	e, t, last := m.engine, &m.trail, m.trail.last()
	next := carryover{
		Span: m.checkpoint().Span, Reading: reading, Guess: m.window.belief.Lasting(),
		Overlays: m.overlay.lengths(), Cache: m.cache, sent: time.Now(),
		OutputCap: m.caps.highest, LastCap: m.caps.asked, Forwarded: t.forwarded + m.tokens(),
		drift: last.drift + reading.Tokens - m.scale.Tokens(m.scale.Weigh(reading.Size)), behind: last.behind,
	}
	switch {
	case t.unsearched && t.previous == nil:
		next.Span = unsearchedSpan
	case t.unsearched:
		next.Span, next.Overlays = last.Span, last.Overlays
	}
	if t.previous != nil && t.previous.At.Length != t.at.Length {
		next.behind += t.at.Length - t.previous.At.Length
		e.carryovers.Uncache(t.previous.At.Key)
	}
	publish := e.shared && next.isNews(last, m.budget().Window()) && e.isAccepted(m.events.scope)
	if publish {
		next.drift, next.behind = 0, 0
	}
	t.previous = e.carryovers.Remember(t.at, next, carryoverSize)
	if publish {
		_ = e.carryovers.Set(context.WithoutCancel(ctx), t.previous) // estimates do without it
	}
}
