package compact

import (
	"context"
	"time"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/record"
	"abridge/compact/internal/summary"
	"abridge/tokens"
)

// compact applies a new checkpoint, if one is worth making, with the best summary that can be had in time.
func (d *decision) compact(ctx context.Context, trigger plan.Trigger) (applied bool) {
	p := d.planner()
	best := d.engine.bestSummary(p)
	cut, ok := p.ChooseCut(trigger, best)
	if ok && cut.WantsSummary && d.request.drafts() {
		best = d.awaitSummary(ctx, trigger, cut.At)
		cut, ok = p.ChooseCut(trigger, best)
	}
	return ok && ctx.Err() == nil && d.apply(ctx, trigger, cut, best).Kind == EventDone
}

// awaitSummary returns a summary that will do for a cut at span, or else the best there is in time.
func (d *decision) awaitSummary(ctx context.Context, trigger plan.Trigger, span int) summary.Summary {
	e, p, began := d.engine, d.planner(), time.Now()
	if d.deadline.IsZero() {
		d.deadline = began.Add(d.request.Policy.Wait)
	}
	best := e.findSummary(ctx, p, &d.meter.events)
	ctx, cancel := context.WithDeadline(ctx, d.deadline)
	defer cancel()
	// The job that is running may be for an earlier request, and fall short.
	for range 3 {
		if cut, _ := p.ChooseCut(trigger, best); !cut.WantsSummary || e.jobs.backsOff(p.History, trigger) {
			break
		}
		j, err := e.jobs.start(d.newJob(trigger, span, max(best.Span, p.Active.Cut)+1))
		if err != nil || j.span <= p.Active.Cut { // a late one will serve the next checkpoint
			break
		}
		select {
		case <-j.done:
		case <-ctx.Done():
		}
		d.meter.waited, began = d.meter.waited+time.Since(began), time.Now()
		if best = e.bestSummary(p); ctx.Err() != nil || j.err != nil {
			break
		}
	}
	return best
}

// checkpointBytes is about what building a checkpoint allocates for each unit of the history's weight.
const checkpointBytes = 25

// build returns the checkpoint for a cut, or nil if there is no memory to build it in.
func (d *decision) build(ctx context.Context, cut int, best summary.Summary) *checkpoint.Checkpoint {
	done, ok := d.engine.heavy.Begin(ctx, checkpointBytes*d.meter.sent.Sure())
	if d.overloaded = !ok; !ok {
		return nil
	}
	defer done()
	p := d.planner()
	if o := &d.meter.overlay; o.binds { // the cut will void all thinking, which then takes no room
		p.History.VoidThinking(p.History.Len())
		defer p.History.VoidThinking(o.Voided)
	}
	return p.Checkpoint(p.Choose(cut, best))
}

// apply makes a new checkpoint active, if it was asked for or the request is the smaller for it.
func (d *decision) apply(ctx context.Context, trigger plan.Trigger, cut plan.Cut, best summary.Summary) Event {
	e, m, p := d.engine, d.meter, d.planner()
	h, w := p.History, m.window.belief.Window()
	next := d.build(ctx, cut.At, best)
	if next == nil || trigger != plan.OnRequest && !p.Gains(next, w.Source != tokens.Accepted) {
		return Event{}
	}
	if trigger != plan.OnRequest {
		next.Window = m.capped(w.Usable(0))
	}

	m.active.record, m.active.made = e.checkpoints.Remember(record.Checkpoint.Address(h, next.Span), next, next.Bytes()), keysOf(next, h)
	if e.isAccepted(h.Scope()) {
		replaces := next.Span == p.LongestSpan()
		m.active.record = m.storeCheckpoint(ctx, func(theirs *checkpoint.Checkpoint) bool {
			return !replaces && theirs.AppliesTo(h) && !m.outgrows(theirs) && p.Share(p.WeightUnder(theirs)) <= p.Danger
		})
	}
	before := m.tokens()
	d.beginAnew()
	d.measure()
	active := m.checkpoint()
	return m.events.emit(Event{
		Kind: EventDone, Trigger: string(trigger), Kept: h.Len() - active.Cut, Dropped: active.Cut,
		TokensBefore: before, TokensAfter: m.tokens(),
		Fallback: d.request.Summarizer != nil && cut.WantsSummary && active.Summary.Span <= p.Active.Summary.Span,
	})
}
