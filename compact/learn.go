package compact

import (
	"context"
	"time"

	"abridge/tokens"
)

const (
	// A refusal teaches the limit again unseen, so it can expire soon. Learning a
	// silent truncation costs the model some history each time.
	refusalTTL, truncationTTL = time.Hour, 24 * time.Hour
	// unstatedShare of a refused request is taken as the limit if the provider names none.
	unstatedShare = 0.85
	// No real window is smaller; a lower figure is a misreading.
	minLearned = 128
)

// learnedWindow is a limit that the provider showed, for one scope and model.
type learnedWindow struct {
	Window  tokens.Window `json:"window"`
	Expires time.Time     `json:"expires"`
}

func (l learnedWindow) over(known tokens.Window) tokens.Window {
	if time.Now().After(l.Expires) {
		return known
	}
	l.Window.Truncates = l.Window.Truncates || known.Truncates
	return l.Window
}

func (t *Turn) learn(ctx context.Context, window tokens.Window, ttl time.Duration) {
	e, h := t.engine, t.request.History
	window.Source = tokens.Learned
	t.request.Window = window
	at := e.windows.address(h, 0)
	r := e.windows.remember(at.key, 0, learnedWindow{window, time.Now().Add(ttl)}, 0)
	if e.shared {
		e.failed(ctx, &t.request, "store", e.windows.set(ctx, at, r))
	}
}

// Accepted tells the turn that the provider has begun to answer.
func (t *Turn) Accepted(ctx context.Context) {
	t.accepted = true
	t.engine.Accept(t.request.History.scope)
	if t.guesses > 0 && t.request.Window.Total >= minLearned {
		t.learn(ctx, t.request.Window, refusalTTL)
	}
	if t.checkpoint != nil && !t.checkpoint.stored.Load() {
		t.saveCheckpoint(ctx, false)
	}
	t.leaveMark(ctx, t.scale.Last)
}

// Denied tells the turn that the provider refused its credential. Nothing made for it is kept.
func (t *Turn) Denied() {
	e, h := t.engine, t.request.History
	e.accepted.remove(Key(h.scope[:]))
	e.gauges.remove(h.scope.key(t.request.Conversation))
	if t.made {
		e.checkpoints.memory.remove(h.key(kindCheckpoint, t.checkpoint.length))
		e.drafts.memory.remove(h.key(kindDraft, t.current().Account.Span))
		e.indexes.built.remove(h.key(kindIndex, t.current().Cut))
		e.indexes.built.remove(h.key(kindToolIndex, t.current().Cut))
		if t.checkpoint.stored.Load() {
			_ = e.store.Delete(e.ctx, h.key(kindCheckpoint, t.checkpoint.length)) // it expires otherwise
		}
	}
}

// Counted tells the turn the prompt tokens that the provider reported, and
// returns whether they show that it truncated the request.
func (t *Turn) Counted(ctx context.Context, prompt int) (truncated bool) {
	reading, verdict := t.scale.Judge(t.size, prompt)
	switch verdict {
	case tokens.Counted:
		t.counted = prompt
		if reading.Size == t.size {
			t.engine.calibration.Add(t.request.History.model, reading)
		}
	case tokens.Truncated:
		t.learn(ctx, tokens.Window{Total: reading.Peak, Truncates: true}, truncationTTL)
		reading = tokens.Reading{} // it measured what was left of the request
	}
	t.leaveMark(ctx, reading)
	t.scale = tokens.NewScale(t.scale.Density, reading)
	return verdict == tokens.Truncated
}

// Refusal is what a provider said when it refused a request for its length.
type Refusal struct {
	Limit     int  // zero if unstated
	Prompt    int  // the tokens it counted; zero if unstated
	InputOnly bool // Limit caps the prompt alone
}

// Refused tells the turn that the provider found the request too long, and learns the limit.
func (t *Turn) Refused(ctx context.Context, r Refusal) {
	t.engine.Accept(t.request.History.scope) // it got past the credential
	window, prompt := t.request.Window, t.scale.Tokens(t.size.Weight)
	output := t.outputCap
	if r.InputOnly {
		output = 0
	}
	if r.Limit >= minLearned {
		if r.Prompt > 0 {
			prompt = r.Prompt
		} else if prompt+output <= r.Limit {
			prompt = (r.Limit - output) * 11 / 10 // it was more than that, by how much is not known
		}
		reading := tokens.Reading{Size: t.size, Tokens: prompt}
		t.scale = tokens.NewScale(t.scale.Density, reading)
		if r.InputOnly && window.Total > r.Limit+t.outputCap {
			window.Input = r.Limit
		} else {
			window.Total, window.Input = r.Limit, 0
		}
		t.learn(ctx, window, refusalTTL)
	} else {
		t.guessLimit(prompt)
	}
}

// guessLimit takes the limit to be somewhat below a request that was refused
// without a number. It is learned only once a request within it is accepted.
func (t *Turn) guessLimit(prompt int) {
	window := t.request.Window
	if t.outputCap > prompt {
		// The cap is the likelier cause, and says little of the window.
		t.outputCap, t.lowered = max(t.outputCap/4, min(prompt, t.outputCap/2)), true
		return
	}
	if prompt < 4*minLearned {
		return // no window is that small, so the cause is another
	}
	// Each further refusal of the same turn takes a larger step, down to what is known to fit.
	t.guesses++
	limit := int(float64(prompt+t.outputCap) * unstatedShare / float64(min(t.guesses, 3)))
	if fitted := t.scale.Last.Tokens; t.guesses == 1 && fitted < prompt {
		limit = max(limit, fitted)
	}
	window.Total, window.Input, window.Source = limit, 0, tokens.Learned
	t.request.Window = window
}

// Retry makes the request fit what the turn has learned, and reports whether
// there is now a different one to send.
func (t *Turn) Retry(ctx context.Context) bool {
	if !t.automatic() {
		return false
	}
	sent := t.size.Weight
	t.accepted = false
	t.measure()
	t.fit(ctx)
	// An output cap that does not fit beside the prompt gives way.
	prompt := t.scale.Tokens(t.size.Weight)
	if left := t.request.Window.Total - prompt - prompt/20 - 16; left > 0 && left < t.outputCap && t.guesses == 0 {
		t.outputCap, t.lowered = left, true
	}
	changed := t.size.Weight < sent || t.outputCap < t.sentCap
	t.sentCap = t.outputCap
	return changed
}
