package compact

import (
	"context"

	"abridge/compact/internal/record"
	"abridge/compact/internal/window"
	"abridge/tokens"
)

// limitSize is about the memory that a window.Limit takes.
const limitSize = 140

// windowWatch keeps one request's belief about the window. It shares what the
// request learns with other conversations and replicas, and reports each change.
type windowWatch struct {
	engine   *Engine
	events   *reporter
	at       record.Address // of the limit for the scope and model
	evidence *window.Evidence
	belief   window.Belief
	// reported is the conversation's window as the events have it.
	reported int
	// resend is set after a refusal that may have been a stray one.
	resend bool
}

// begin puts the belief together, from the caller's window and the conversation's guess.
func (w *windowWatch) begin(ctx context.Context, known tokens.Window, guess window.Limit) {
	e := w.engine
	var ok bool
	if w.evidence, ok = e.evidence.Get(w.at.Key); !ok {
		w.evidence = &window.Evidence{}
		e.evidence.Put(w.at.Key, w.evidence, 400, 0)
	}
	b := window.Belief{Known: known, Guess: guess}
	if learned := e.limits.Cached(w.at.Key); learned != nil {
		b.Learned = learned.Value
	}
	if !b.Learned.Forgotten.IsZero() {
		w.evidence.Forget(b.Learned.Forgotten)
	}
	b.Proven = w.evidence.Proven(known)
	if b.CaughtUp() { // or the limit would return with a larger window
		e.limits.Uncache(w.at.Key)
		if e.shared {
			w.events.failed(ctx, "store", e.store.Delete(ctx, w.at.Key))
		}
	}
	w.belief = b.Standing()

	switch w.belief.Common().Source {
	case tokens.Accepted:
		w.reportCommon(WindowAccepted)
	case tokens.Learned: // by another replica
		w.reportCommon(WindowRefused)
	default:
		w.reportCommon(WindowKnown)
	}
	if guess.Window.Known() && !w.belief.Guess.Window.Known() {
		w.reported = guess.Window.Usable(0)
		w.reportOwn(WindowKnown)
	}
}

// reportCommon reports a change in the window of all the scope's conversations, if there is one.
func (w *windowWatch) reportCommon(reason string) {
	common := w.belief.Common()
	if before, changed := w.evidence.Announce(common); changed {
		w.events.emit(Event{Kind: EventWindow, Reason: reason, Window: common.Usable(0), WindowBefore: before})
	}
	w.reported = w.belief.Window().Usable(0)
}

// reportOwn is the same for this conversation's window.
func (w *windowWatch) reportOwn(reason string) {
	if now := w.belief.Window().Usable(0); now != w.reported {
		w.events.emit(Event{Kind: EventWindow, Reason: reason, Window: now, WindowBefore: w.reported})
		w.reported = now
	}
}

// share makes the belief's learned limit that of the scope and model, on all replicas.
func (w *windowWatch) share(ctx context.Context, reason string) {
	r := w.engine.limits.Remember(w.at, w.belief.Learned, limitSize)
	if w.engine.shared {
		w.events.failed(ctx, "store", w.engine.limits.Set(ctx, r))
	}
	w.reportCommon(reason)
}

// refused takes in a refusal, and returns the size that it shows for the prompt, or zero.
func (w *windowWatch) refused(ctx context.Context, r Refusal, sent window.Attempt) int {
	lesson := w.belief.Refused(r, sent)
	if w.resend = lesson.Resend; lesson.Learned {
		w.share(ctx, WindowRefused)
	}
	return lesson.Prompt
}

// settle adopts the guess that the request's refusals led to, and reports whether there is one.
func (w *windowWatch) settle(ctx context.Context) bool {
	if w.belief.Guessed() {
		w.adoptGuess(ctx, w.belief.Sound())
	}
	return w.belief.Guessed()
}

// stalled takes in usage that stopped growing at peak, and reports whether that is believed to be the window.
func (w *windowWatch) stalled(ctx context.Context, peak int) bool {
	believed := w.belief.Stalled(peak)
	if believed {
		w.adoptGuess(ctx, peak >= window.MinShared)
	}
	return believed
}

// adoptGuess reports a new guess. If sound, it binds all conversations once a second has made it.
func (w *windowWatch) adoptGuess(ctx context.Context, sound bool) {
	w.reportOwn(WindowGuessed)
	if !sound {
		return
	}
	if limit, confirmed := w.evidence.Vote(w.events.conversation, w.belief.Guess); confirmed {
		w.belief.Learned, w.belief.Proven = limit, limit.Proven
		w.share(ctx, WindowConfirmed)
	}
}
