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
	if !t.accepted || !t.automatic() || !t.wantsDrafts() {
		return nil
	}
	p := t.planner()
	load := t.load(t.size.Weight-t.recalled.weight, p.messagesFrom(p.current.cut()))
	// One question that recalls all it may can carry a request from below Warn past Danger.
	asked := p.lastUser(len(p.turns)-1) >= p.current.cut() && t.recallRoom() > 0
	if t.fullness() <= t.Warn && (!asked || t.load(t.size.Weight-t.recalled.weight+t.recallRoom(), 0) <= t.Danger-minGain/2) {
		return nil
	}
	account := t.engine.furthestAccount(p.History, p.current)
	span := p.draftSpan(load)
	// A late draft, made for the last checkpoint, may not reach far enough for the next.
	if account.Span > max(p.current.account().Span, p.current.cut()) &&
		(account.Selected || p.lands(account.Span)-p.lands(span) < max(p.Warn-p.Target, minGain)) {
		return nil // it is written
	}
	if span <= max(account.Span, p.current.cut()) || load-p.lands(span) < minGain ||
		t.engine.restraint.backingOff(p.History) || t.engine.isRunning(p.History) {
		return nil
	}
	return &job{request: t.request, planner: p, trigger: triggerWarn, span: span, enough: max(account.Span, p.current.cut()) + 1}
}

// compact puts a new checkpoint in force, if one gains enough.
func (t *Turn) compact(ctx context.Context, trigger string) {
	p := t.planner()
	cut := p.cut(t.Target)
	if trigger == triggerRequest {
		cut = p.cutOnRequest()
	}
	gains := t.fullness()-p.lands(cut) >= minGain
	if trigger == triggerRequest {
		gains = cut > p.current.cut()
	}
	trimming := trigger == triggerDanger && p.load(p.weightFrom(cut), 0) > t.Danger-minGain
	if !gains && (trigger == triggerRequest || !trimming && t.fullness() <= brim) {
		return
	}
	account := t.engine.furthestAccount(p.History, p.current)
	if gains {
		account, cut = t.awaitAccount(ctx, p, trigger, cut)
	}
	if ctx.Err() == nil {
		t.putInForce(ctx, trigger, account, cut)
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
	for tries := 0; ; tries++ {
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
		if tries > 2 || e.restraint.backingOff(p.History) {
			return account, cut
		}
		j, err := e.start(&job{request: t.request, planner: p, trigger: trigger, span: wanted, enough: max(account.Span, p.current.cut()) + 1})
		if err != nil || j.span <= p.current.cut() { // a late one will serve the next checkpoint
			return account, cut
		}
		select {
		case <-j.done:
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
