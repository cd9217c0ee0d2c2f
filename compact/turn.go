package compact

import (
	"cmp"
	"context"

	"abridge/compact/internal/plan"
	"abridge/tokens"
)

// Turn is one request and its reply. Its methods are for one goroutine at a time.
// They may come in any order, and Finish must be among them.
type Turn struct {
	meter *meter
	// decision holds the body, and is nil from Release on.
	decision *decision
	// forDraft is the decision on a copy of the history, if the reply's count may yet call for a draft.
	forDraft *decision
	// conversation is nil from Finish on, and for a request that is no turn of one.
	conversation *conversation
	// forwarded is the last Body. It is nil from Release on.
	forwarded *Forwarded
}

// Prepare decides what to forward. It waits for a summary only past Danger, and
// no longer than the Policy says. It cannot fail: what is missing is done without.
func (e *Engine) Prepare(ctx context.Context, r Request) *Turn {
	d := e.newDecision(ctx, r)
	if d.meter.passive {
		d.meter.caps.forwarded = d.meter.caps.asked
		return &Turn{meter: d.meter, decision: d}
	}
	if r.Mode == ModeForce {
		d.compact(ctx, plan.OnRequest)
	}
	if d.fit(ctx); d.meter.wouldTruncate() {
		d.fitAsLastResort(ctx)
	}
	g := d.meter.gauge()
	if g.Crowded && d.meter.window.evidence.NewlyCrowded() {
		d.meter.events.emit(Event{Kind: EventCrowded, Fixed: g.Fixed, Window: g.Window})
	}
	return &Turn{meter: d.meter, decision: d, conversation: e.conversations.begin(d, g)}
}

// Body returns the request to forward, with edits to its top-level fields. After Release it is nil.
func (t *Turn) Body(edits ...Edit) Body {
	if t.decision == nil {
		return nil
	}
	var body Body
	body, t.forwarded = t.decision.body(edits)
	return body
}

// Forwarded describes the last Body. It is nil if that left the history as it was, and after Release.
func (t *Turn) Forwarded() *Forwarded { return t.forwarded }

// FirstWords are those that the user began the conversation with, or empty.
func (t *Turn) FirstWords() string { return t.meter.firstWords }

// Gauge measures the request as it stands.
func (t *Turn) Gauge() Gauge { return t.meter.gauge() }

// Shown returns the text that the model was given in place of the dropped messages.
func (t *Turn) Shown() (summary, notes, recalled string) {
	c := t.meter.checkpoint()
	return c.SummaryText, c.Notes, t.meter.recalled
}

// WouldTruncate reports whether the request, as small as it can be made, is
// surely more than a server that cuts prompts silently can take.
func (t *Turn) WouldTruncate() bool {
	return t.mayRetry() && t.meter.wouldTruncate()
}

// Overloaded reports whether the request does not fit, and Options.Memory had no room to compact it in time.
func (t *Turn) Overloaded() bool {
	return t.decision != nil && t.decision.overloaded && t.meter.tokens() > t.meter.usable && t.meter.usable > 0
}

// Accepted tells the turn that the provider has begun to answer.
func (t *Turn) Accepted(ctx context.Context) { t.meter.accept(ctx) }

// Denied tells the turn that the provider refused its credential. A checkpoint made for it is not kept.
func (t *Turn) Denied() { t.meter.deny() }

// Counted tells the turn the usage that the provider reported, and returns
// whether that shows that it truncated the request.
func (t *Turn) Counted(ctx context.Context, usage tokens.Usage) (truncated bool) {
	return t.meter.count(ctx, usage)
}

// Refused tells the turn that the provider found the request too long.
func (t *Turn) Refused(ctx context.Context, r Refusal) { t.meter.refuse(ctx, r, t.mayRetry()) }

// ThinkingRefused tells the turn that the provider refused signed thinking: as bound to another history, or for
// any other reason. That is removed for good, and the result reports whether the request is worth sending again.
func (t *Turn) ThinkingRefused(ctx context.Context, bound bool) bool {
	return t.decision != nil && t.decision.dropStaleThinking(ctx, bound)
}

// Throttled tells the turn that the provider refused the request as over the account's limits. It reports
// whether the request was past Policy.MaxTokens, which is then kept to at any price, so that Retry may help.
func (t *Turn) Throttled() bool {
	if t.meter.overruns {
		t.meter.window.evidence.Throttle()
	}
	return t.meter.overruns
}

// Retry makes the request fit what the turn has learned, and reports whether it
// is worth sending again. After Release it is not.
func (t *Turn) Retry(ctx context.Context) bool { return t.mayRetry() && t.decision.retry(ctx) }

func (t *Turn) mayRetry() bool { return t.decision != nil && t.decision.request.automatic() }

// Release ends the turn's use of the body, and lets go of all else that a long reply does not need.
func (t *Turn) Release() {
	if t.decision != nil && t.decision.mayNeedDraft() {
		t.forDraft = t.decision.onCopy()
	}
	t.decision, t.forwarded = nil, nil
}

// Finish ends the turn. Past Warn it starts a draft in the background: only now,
// so that a server with a single slot answers the user first.
func (t *Turn) Finish() {
	if d := cmp.Or(t.decision, t.forDraft); d != nil {
		if t.conversation != nil && !t.conversation.removed.Load() { // a draft would bring back what was forgotten
			d.draftAhead()
		}
		d.copied.Free()
	}
	if t.conversation != nil {
		t.conversation.end(t.Gauge())
	}
	*t = Turn{meter: t.meter}
}
