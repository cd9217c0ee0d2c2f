package compact

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"abridge/compact/internal/plan"
	"abridge/compact/internal/record"
	"abridge/compact/internal/room"
	"abridge/compact/internal/summary"
)

// Reasons for which no summary is written.
var (
	ErrAborted  = errors.New("the compaction was aborted")
	errRepeated = errors.New("this history keeps changing, so a summary of it would not be reused")
)

// job drafts one summary in the background, for all the requests that need it.
type job struct {
	engine     *Engine
	events     reporter
	policy     *Policy
	summarizer Summarizer // nil for excerpts
	// shown is the history as the summarizer has it in its cache, if it does.
	shown      *summary.Shown
	chatWindow int // tokens; zero if unknown
	forwarded  int // tokens, in the conversation's earlier requests

	planner plan.Planner
	copied  *room.Copy // of the planner's history
	trigger plan.Trigger
	// span is the messages to summarize. A summary of enough of them, made elsewhere, will do instead.
	span, enough int

	abort  context.CancelFunc
	done   chan struct{}
	result summary.Summary // with err, once done is closed
	err    error
}

func (d *decision) newJob(trigger plan.Trigger, span, enough int) *job {
	return &job{
		engine: d.engine, events: d.meter.events, policy: d.request.Policy, summarizer: d.request.Summarizer,
		chatWindow: d.meter.window.belief.Window().Usable(0), forwarded: d.meter.trail.forwarded,
		planner: d.planner(), trigger: trigger, span: span, enough: enough, shown: d.cached(span),
	}
}

// cacheTTL is a little less than the shortest time for which providers keep a prompt.
const cacheTTL = 4 * time.Minute

// cached returns the messages before span as the chat's model has seen them, if it
// writes the summary and should still have them in its cache, and otherwise nil.
func (d *decision) cached(span int) *summary.Shown {
	m, p := d.meter, d.planner()
	if d.request.Continuer == nil || span <= p.Active.Cut {
		return nil
	}
	warm := m.accepted
	if !warm || m.cache.Writes { // such a cache has only whole requests, so it must be the last that is continued
		warm = !m.rewrites() && !m.thinkingRefused && span >= p.History.UnseenCut() && (m.accepted || time.Since(m.trail.before.sent) < cacheTTL)
	}
	size := p.TokensBefore(span)
	if !warm || !d.sequelPays(size, p.Scale.Tokens(p.Weigh(p.Active.Summary.Span, max(span, p.Active.Summary.Span)))) {
		return nil
	}
	shown := &summary.Shown{Model: d.request.Continuer, View: d.view(), Tokens: size}
	if whole := p.Active.Summary.Text; strings.Contains(p.Active.SummaryText, whole) {
		shown.Summary = whole
	}
	return shown
}

func (j *job) run(ctx context.Context) (s summary.Summary, err error) {
	defer func() {
		if r := recover(); r != nil { // a caller's own Summarizer or Selector must not end the process
			err = fmt.Errorf("panic while summarizing: %v", r)
		}
		err = j.conclude(ctx, err)
	}()
	base, release, err := j.claim(ctx)
	if err != nil || base.Span >= j.enough {
		return base, err
	}
	defer release()
	if s, err = j.draft(ctx, base); err != nil {
		// The chunks that were paid for serve the next attempt, unless a hook has yet to see them.
		if s.Span > base.Span && ctx.Err() == nil && j.policy.Reviewer == nil && j.trigger != plan.OnRequest {
			j.save(ctx, s)
		}
		return summary.Summary{}, err
	}
	s = j.save(ctx, s)
	j.events.emit(j.event(EventDrafted, s.Span))
	return s, nil
}

// conclude reports how the job ended, starts or ends a back-off, and returns the error for those who wait.
func (j *job) conclude(ctx context.Context, err error) error {
	backoffs, h := j.engine.jobs.backoffs, j.planner.History
	switch {
	case err == nil:
		backoffs.Succeeded(h)
		return nil
	case ctx.Err() != nil:
		err = ErrAborted
		j.events.emit(Event{Kind: EventSkipped, Trigger: string(j.trigger), Reason: "aborted"})
	case errors.Is(err, errRepeated):
		j.events.emit(Event{Kind: EventSkipped, Trigger: string(j.trigger), Reason: "history-changes"})
	default:
		j.events.failed(ctx, "summarizer", err)
	}
	backoffs.Failed(h, errors.Is(err, ErrAborted))
	return err
}

// claim returns the best summary there is of the job's history. Unless that is
// enough, the caller then holds a slot, and the job across all replicas, until release.
func (j *job) claim(ctx context.Context) (base summary.Summary, release func(), err error) {
	e, h, leases := j.engine, j.planner.History, j.engine.jobs.leases
	for {
		freeSlot, err := e.jobs.slots.Take(ctx, h.Scope())
		if err != nil {
			return summary.Summary{}, nil, err
		}
		// The lease is looked at first: its holder stores the summary, then lets go.
		lease, held := leases.Held(ctx, h, j.planner.Active.Summary.Span+1)
		if base = e.findSummary(ctx, j.planner, &j.events); base.Span >= j.enough {
			freeSlot()
			return base, nil, nil
		}
		if !held {
			lease = record.Lease.Key(h, j.span)
			if endLease, ok := leases.Take(ctx, lease); ok {
				return base, func() { endLease(); freeSlot() }, nil
			}
		}
		freeSlot()
		if err := leases.Await(ctx, lease); err != nil {
			return summary.Summary{}, nil, err
		}
	}
}

func (j *job) save(ctx context.Context, s summary.Summary) summary.Summary {
	return j.engine.saveSummary(ctx, j.planner.History, j.planner.History.Outline(), s, &j.events)
}

func (j *job) event(kind EventKind, cut int) Event {
	p := j.planner
	return Event{Kind: kind, Trigger: string(j.trigger), Kept: p.History.Len() - cut, Dropped: cut, TokensBefore: p.Scale.Tokens(p.WeightUnder(p.Active))}
}
