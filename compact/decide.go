package compact

import (
	"context"
	"time"
)

// Why a compaction began.
const (
	triggerWarn    = "warn"
	triggerDanger  = "danger"
	triggerRequest = "request"
)

// wantsDrafts reports whether a summary needs more than the excerpts that can be made at once.
func (t *Turn) wantsDrafts() bool {
	return t.request.Summarizer != nil || t.Selector != nil || t.Reviewer != nil
}

// planDraft returns the job for the next summary if it is time for one, or nil.
func (t *Turn) planDraft() *job {
	if !t.accepted || !t.automatic() || !t.wantsDrafts() || !t.nearsDanger() {
		return nil
	}
	p := t.planner()
	load := t.load(t.size.Weight-t.recalled.weight, p.messagesFrom(p.current.cut()))
	account, span := t.engine.furthestAccount(p.History, p.current), p.draftSpan(load)
	covered := max(account.Span, p.current.cut())
	if span <= covered || load-p.lands(span) < minGain || p.willServe(account, span, load) ||
		t.engine.restraint.backingOff(p.History, triggerWarn) || t.engine.isRunning(p.History) {
		return nil
	}
	return &job{request: t.request, planner: p, trigger: triggerWarn, span: span, enough: covered + 1}
}

// nearsDanger reports whether the request is past Warn, or one question that
// recalls all it may could carry it past Danger.
func (t *Turn) nearsDanger() bool {
	h, room := t.request.History, t.recallRoom()
	mayAsk := room > 0 && h.lastUser(len(h.turns)-1) >= t.current().cut()
	return t.fullness() > t.Warn || mayAsk && t.load(t.size.Weight-t.recalled.weight+room, 0) > t.Danger-minGain/2
}

// willServe reports whether account is a draft that will do for the next
// checkpoint, about as well as one of span. A late one, made for the last, may not.
func (p planner) willServe(account Account, span int, load float64) bool {
	if account.Span <= max(p.current.account().Span, p.current.cut()) {
		return false
	}
	lands := p.lands(account.Span)
	return account.Selected || lands+p.Danger-load <= p.Warn || lands-p.lands(span) < max(p.Warn-p.Target, minGain)
}

// force drops all but the recent messages.
func (t *Turn) force(ctx context.Context) {
	p := t.planner()
	if cut := p.cutOnRequest(); cut > p.current.cut() {
		account, cut := t.awaitAccount(ctx, p, triggerRequest, cut)
		if ctx.Err() == nil {
			t.putInForce(ctx, triggerRequest, account, cut)
		}
	}
}

// compact puts a new checkpoint in force for a request past Danger. A summary is
// paid for only if the cut gains enough; a trim, or the brim, makes do without.
func (t *Turn) compact(ctx context.Context) {
	p := t.planner()
	account, cut := t.engine.furthestAccount(p.History, p.current), p.cut(t.Target)
	switch load := t.fullness(); {
	case load-p.lands(cut) >= minGain:
		account, cut = t.awaitAccount(ctx, p, triggerDanger, cut)
	case load <= brim && p.load(p.weightFrom(cut), 0) <= t.Danger-minGain:
		return
	}
	if ctx.Err() == nil {
		t.putInForce(ctx, triggerDanger, account, cut)
	}
}

// awaitAccount returns the best account that can be had in time, and the cut that goes with it.
func (t *Turn) awaitAccount(ctx context.Context, p planner, trigger string, wanted int) (Account, int) {
	e, began := t.engine, time.Now()
	if t.deadline.IsZero() {
		t.deadline = began.Add(t.Wait)
	}
	ctx, cancel := context.WithDeadline(ctx, t.deadline)
	defer cancel()
	for tries, failed := 0, false; ; tries++ {
		account := e.furthestAccount(p.History, p.current)
		cut, covered := p.cutFor(account, wanted, trigger)
		if covered || !t.wantsDrafts() {
			return account, cut
		}
		if tries == 0 { // another replica's, or one from before a restart
			if stored, _ := e.drafts.fetch(ctx, p.History, account.Span+1, len(p.turns)); stored != nil {
				continue
			}
		}
		if tries > 2 || failed || e.restraint.backingOff(p.History, trigger) {
			return account, cut
		}
		j, err := e.start(&job{request: t.request, planner: p, trigger: trigger, span: wanted, enough: max(account.Span, p.current.cut()) + 1})
		if err != nil || j.span <= p.current.cut() { // a late one will serve the next checkpoint
			return account, cut
		}
		select {
		case <-j.done:
			failed = j.err != nil
		case <-ctx.Done():
		}
		t.waited, began = t.waited+time.Since(began), time.Now()
		if ctx.Err() != nil {
			return account, cut
		}
	}
}

// putInForce builds the checkpoint for a cut, and keeps it if the request is the smaller for it.
func (t *Turn) putInForce(ctx context.Context, trigger string, account Account, cut int) Event {
	e, p := t.engine, t.planner()
	next := p.checkpoint(account, cut)
	before := p.current.size(p.History).Weight
	gain := t.load(before, p.messagesFrom(p.current.cut())) - t.load(next.size(p.History).Weight, p.messagesFrom(cut))
	// Any gain may save a request past the brim, unless its system messages and tools alone are too much.
	urgent := t.load(before, 0) > brim && t.load(p.fixed, 0) < 1
	if trigger != triggerRequest && (gain <= 0 || gain < minGain/2 && !urgent) {
		return Event{}
	}

	at := e.checkpoints.address(p.History, next.Span)
	t.checkpoint, t.made = e.checkpoints.remember(at.key, next.Span, next, next.bytes()), true
	if e.isAccepted(p.scope) {
		t.saveCheckpoint(ctx, next.Span == p.current.span())
	}
	tokensBefore := t.scale.Tokens(t.size.Weight)
	t.measure()
	cut = t.current().Cut
	return e.emit(&t.request, Event{
		Kind: EventDone, Trigger: trigger, Kept: len(p.turns) - cut, Dropped: cut,
		TokensBefore: tokensBefore, TokensAfter: t.scale.Tokens(t.size.Weight),
		Fallback: t.request.Summarizer != nil && t.current().Account.Span < cut,
	})
}

// saveCheckpoint stores the checkpoint in force. Unless it replaces one, the
// first replica to store its own wins, and the others take that.
func (t *Turn) saveCheckpoint(ctx context.Context, replace bool) {
	e, h := t.engine, t.request.History
	at := e.checkpoints.address(h, t.checkpoint.length)
	ctx = context.WithoutCancel(ctx)
	if !replace {
		winner, err := e.checkpoints.add(ctx, at, t.checkpoint)
		if t.made {
			e.failed(ctx, &t.request, "store", err)
		}
		if winner == t.checkpoint || t.accepted {
			return
		}
		if winner.value.appliesTo(h) && t.load(winner.value.size(h).Weight, 0) <= t.Danger {
			t.checkpoint = winner
			return
		}
		t.checkpoint = e.checkpoints.remember(at.key, at.length, t.current(), t.current().bytes())
	}
	e.failed(ctx, &t.request, "store", e.checkpoints.set(ctx, at, t.checkpoint))
}
