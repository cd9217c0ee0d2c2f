package compact

import (
	"cmp"
	"context"
	"time"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/window"
	"abridge/tokens"
)

// meter is the part of a Turn that holds nothing of the body: what the request
// measures, and where to put what its reply teaches.
type meter struct {
	engine *Engine
	events reporter
	policy *Policy
	window windowWatch
	trail  trail

	scale   tokens.Scale
	usable  int // tokens of the window that the thresholds divide; zero if unknown
	ceiling int // the Request's
	fixed   int // weight of system messages and tools
	// sent is the request as it came, and size as it goes. counted is the provider's count of that, or zero.
	sent, size tokens.Size
	counted    int
	fitted     int // the conversation's last prompt that the provider took and counted, or zero
	caps       outputCaps
	cache      tokens.Cache

	active   activeCheckpoint
	overlay  activeOverlay
	recalled string        // for the last user message
	waited   time.Duration // for summaries
	// firstWords are set once the conversation has begun the request.
	firstWords string
	accepted   bool
	refused    bool // for its length, as it was last sent
	// trimmed and shortened say that the checkpoint cuts into tools' text, and into a user's.
	trimmed, shortened bool
	// overruns is set if the request goes past Policy.MaxTokens, as a cut would not pay.
	overruns        bool
	thinkingRefused bool
	// passive is set for a request that teaches nothing, and relayed says why, if it cannot be compacted at all.
	passive bool
	relayed string
	// serverTrims is set if usage may stop growing below the window, at the client's wish.
	serverTrims bool
}

// outputCaps are the client's cap on the output, the highest in its conversation, and the one to forward.
type outputCaps struct{ asked, highest, forwarded int }

func (m *meter) checkpoint() *checkpoint.Checkpoint {
	if m.active.record == nil {
		return checkpoint.None
	}
	return m.active.record.Value
}

// rewrites reports whether this request is the first since a cut or a sweep.
func (m *meter) rewrites() bool { return m.active.made != nil || m.overlay.swept }

// tokens estimates the request as it would go out.
func (m *meter) tokens() int { return m.scale.Tokens(m.scale.Weigh(m.size)) }

// wouldTruncate reports whether the request is surely more than a server that cuts prompts silently can take.
func (m *meter) wouldTruncate() bool {
	return m.window.belief.WouldTruncate(m.scale.Tokens(m.size.Sure()))
}

func (m *meter) fixedTokens() int { return int(float64(m.fixed) * m.scale.Slope) }

// uncountedUnsure is the weight of the images and reasoning that no count has measured yet.
func (m *meter) uncountedUnsure() int { return max(m.size.Unsure-m.scale.Last.Unsure, 0) }

// mostTokens is tokens with room for error, which is small in what a count has measured.
func (m *meter) mostTokens() int {
	estimate := m.tokens()
	uncounted := estimate - m.scale.Last.Tokens
	if uncounted < 0 {
		uncounted = estimate
	}
	return estimate + min(estimate/20, uncounted/4) + m.uncountedUnsure() + 16
}

// reserve is the tokens kept free for output. It goes by the conversation's highest cap, so that it is steady.
func (m *meter) reserve() int {
	return window.Reserve(m.window.belief.Window(), m.caps.highest, m.fixedTokens())
}

// wantedCap is the client's output cap, unless the client has just shrunk that to
// fit beside a prompt that is now compacted.
func (m *meter) wantedCap() int {
	if last := m.trail.last(); m.caps.asked < last.LastCap && m.checkpoint().Span > last.Span {
		return max(m.caps.asked, min(m.reserve(), m.window.belief.Window().Total-m.mostTokens()))
	}
	return m.caps.asked
}

func (m *meter) sizeWindow() { m.usable = m.capped(m.window.belief.Window().Usable(m.reserve())) }

// capped is a window's tokens under the client's ceiling and Policy.MaxTokens. Zero is unknown.
func (m *meter) capped(window int) int { return lower(m.hardCapped(window), m.policy.MaxTokens) }

func (m *meter) hardCapped(window int) int { return lower(window, m.ceiling) }

// lower is the lower of two limits, of which zero is none.
func lower(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func (m *meter) budget() plan.Budget {
	p := m.policy
	return plan.Budget{Warn: p.Warn, Danger: p.Danger, Target: p.Target, MaxMessages: p.MaxMessages, KeepRecent: p.KeepRecent, Scale: m.scale, Usable: m.usable}
}

func (m *meter) rescale(last tokens.Reading) {
	m.scale = tokens.NewScale(m.scale.Slope, last, m.size.Weight)
}

func (m *meter) accept(ctx context.Context) {
	if m.engine.Accept(m.events.scope); m.passive {
		return
	}
	m.accepted = true
	m.window.settle(ctx)
	if r := m.active.record; r != nil && !r.Stored() && (m.engine.store != nil || m.active.made != nil) {
		m.storeCheckpoint(ctx, func(theirs *checkpoint.Checkpoint) bool { return !m.outgrows(theirs) })
	}
	m.storeOverlay(ctx)
	m.leaveCarryover(ctx, m.scale.Last)
}

func (m *meter) deny() {
	e := m.engine
	e.accepted.Remove(m.events.scope)
	e.conversations.remove(m.events.scope, m.events.conversation)
	for _, key := range m.active.made {
		e.uncache(key)
	}
	if m.active.made != nil && m.active.record.Stored() {
		_ = e.store.Delete(e.jobs.ctx, m.active.record.At.Key) // it expires otherwise
	}
}

func (m *meter) count(ctx context.Context, usage tokens.Usage) (truncated bool) {
	prompt := usage.Prompt
	if m.passive {
		m.counted = prompt
		return false
	}
	if last := m.trail.before; !m.rewrites() && !m.thinkingRefused && last.Span == m.checkpoint().Span {
		m.cache = last.Cache.After(last.Reading.Tokens-int(float64(last.Reading.Fleeting)*m.scale.Slope), usage)
	}
	reading, verdict := m.scale.Judge(m.size, prompt)
	switch {
	case verdict == tokens.Counted:
		m.counted = prompt
		m.window.evidence.Counted(m.events.conversation, reading)
		m.window.belief.Took(prompt)
	case verdict == tokens.Truncated && !m.serverTrims && m.window.stalled(ctx, reading.Peak):
		reading, truncated = tokens.Reading{}, true // it measured what was left of the request
	case verdict == tokens.Truncated: // the count is at fault, so the last one stands
		reading = m.scale.Last
	}
	m.leaveCarryover(ctx, reading)
	m.rescale(reading)
	return truncated
}

func (m *meter) refuse(ctx context.Context, r Refusal, mayRetry bool) {
	if m.engine.Accept(m.events.scope); m.passive { // it got past the credential
		return
	}
	m.refused = true
	prompt := m.window.refused(ctx, r, window.Attempt{
		Prompt: m.tokens(), OutputCap: m.caps.forwarded, Unsure: m.uncountedUnsure(), Fitted: m.fitted, Final: !mayRetry,
	})
	if prompt > 0 {
		m.rescale(tokens.Reading{Size: m.size, Tokens: prompt, Slope: m.scale.Last.Slope})
	}
	if !mayRetry && m.window.settle(ctx) { // too late for this request, but not for the next
		m.leaveCarryover(ctx, m.scale.Last)
	}
}
