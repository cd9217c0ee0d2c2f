package compact

import (
	"cmp"
	"context"
	"errors"

	"abridge/compact/internal/plan"
	"abridge/compact/wire"
)

// Reasons for which a compaction on request is skipped.
const (
	SkipEmpty         = "empty"
	SkipNothingToDrop = "nothing-to-drop"
	SkipRunning       = "running"
	SkipStreaming     = "streaming"
	// These are also the values of Gauge.Relayed.
	SkipOnServer       = string(wire.HistoryOnServer)
	SkipServerCompacts = string(wire.ServerCompacts)
)

var errNoMemory = errors.New("there is no memory free to compact this history in")

// Outcome is the result of a compaction on request.
type Outcome struct {
	Skipped       string // the reason, or empty
	Summary       string
	Kept, Dropped int
	// Gauge measures the history as it would now be forwarded, also after an error. It is zero if a skip came first.
	Gauge      Gauge
	FirstWords string
}

// Compact drops all but the recent messages now, for later requests too. It
// waits for the summary however long that takes; after an error nothing has changed.
func (e *Engine) Compact(ctx context.Context, r Request) (Outcome, error) {
	skip := func(reason string) (Outcome, error) {
		events := e.reporterFor(&r)
		events.emit(Event{Kind: EventSkipped, Trigger: string(plan.OnRequest), Reason: reason})
		return Outcome{Skipped: reason}, nil
	}
	switch status, _ := e.Status(r.History.Scope(), r.Conversation); {
	case relayedFor(r.History) != "":
		return skip(relayedFor(r.History))
	case r.History.Len() == 0:
		return skip(SkipEmpty)
	case status.Running || e.jobs.isRunning(r.History):
		return skip(SkipRunning)
	case status.Streaming:
		return skip(SkipStreaming)
	}
	d := e.newDecision(ctx, r)
	outcome, err := d.compactNow(ctx)
	if outcome.Skipped != "" {
		outcome, err = skip(outcome.Skipped)
	}
	outcome.Gauge, outcome.FirstWords = d.meter.gauge(), firstWords{}.of(r.History).text
	return outcome, err
}

func (d *decision) compactNow(ctx context.Context) (Outcome, error) {
	e, m, p := d.engine, d.meter, d.planner()
	best := e.bestSummary(p)
	cut, ok := p.ChooseCut(plan.OnRequest, best)
	if !ok {
		return Outcome{Skipped: SkipNothingToDrop}, nil
	}

	if cut.WantsSummary && d.request.drafts() {
		ours := d.newJob(plan.OnRequest, cut.At, cut.At)
		j, err := e.jobs.start(ours)
		if err != nil {
			return Outcome{}, err
		}
		if j != ours {
			return Outcome{Skipped: SkipRunning}, nil
		}
		defer context.AfterFunc(ctx, j.abort)()
		if <-j.done; j.err != nil {
			return Outcome{}, cmp.Or(ctx.Err(), j.err)
		}
		best = j.result
		cut, _ = p.ChooseCut(plan.OnRequest, best)
	}
	done := d.apply(ctx, plan.OnRequest, cut, best)
	if d.overloaded {
		return Outcome{}, errNoMemory
	}
	m.leaveCarryover(ctx, m.scale.Last)
	e.conversations.begin(d, m.gauge()).end(m.gauge())
	active := m.checkpoint()
	return Outcome{Summary: cmp.Or(active.Summary.Text, active.SummaryText), Kept: done.Kept, Dropped: done.Dropped}, nil
}

// Abort ends the summaries being written for a conversation, which changes
// nothing, and reports whether there were any. The scope is given by its label.
func (e *Engine) Abort(scope, conversation string) bool {
	running := e.jobs.of(scope, conversation)
	for _, j := range running {
		j.abort()
		<-j.done
	}
	return len(running) > 0
}
