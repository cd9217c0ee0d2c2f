package compact

import (
	"cmp"
	"context"

	"abridge/compact/internal/plan"
	"abridge/compact/internal/summary"
	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
)

// draft writes the summary that follows base, with the hooks' say in it. After an error it is as far as it got.
func (j *job) draft(ctx context.Context, base summary.Summary) (summary.Summary, error) {
	if j.summarizer != nil && j.trigger != plan.OnRequest && j.repeats(base.Span) {
		return summary.Summary{}, errRepeated
	}
	started := j.events.emit(j.event(EventStart, j.span))
	p, s := j.planner, summary.Summary{Span: j.span}
	if selector := j.policy.Selector; selector != nil {
		cut, err := selector(ctx, j.forHook(started, s))
		if err == nil {
			cut, err = p.Selected(cut, j.span, base)
		}
		if j.events.failed(ctx, "selector", err); err == nil {
			s = summary.Summary{Span: cut, Selected: true}
		}
	}

	if j.summarizer == nil {
		s.Text, s.SkipsSystem = summary.Excerpts(p.History, 0, s.Span, p.SummaryWeight()), true
	} else {
		written, err := j.write(ctx, base, s.Span)
		if err != nil {
			return written, err
		}
		s.Text, s.SkipsSystem = written.Text, written.SkipsSystem
	}

	if reviewer := j.policy.Reviewer; reviewer != nil {
		reviewed, err := reviewer(ctx, j.forHook(started, s))
		if j.events.failed(ctx, "reviewer", err); err == nil && reviewed != "" {
			s.Text, s.SkipsSystem = text.Clip(reviewed, tuning.Overrun*p.SummaryWeight()), false
		}
	}
	return s, ctx.Err()
}

// write has the model extend base to span: from its cache if it can, and else from a transcript.
func (j *job) write(ctx context.Context, base summary.Summary, span int) (summary.Summary, error) {
	p := j.planner
	order := summary.Order{Model: j.summarizer, Prompt: j.policy.Prompt, Scale: p.Scale, Weight: p.SummaryWeight(), Window: max(j.chatWindow, p.Window())}
	if j.shown != nil && span == j.span {
		if written, err := summary.Continue(ctx, order, *j.shown, p.History, base, span); err == nil || ctx.Err() != nil {
			return written, err
		}
	}
	order.Window = cmp.Or(j.summarizer.Window(ctx), order.Window)
	return summary.Write(ctx, order, p.History, base, span)
}

// repeats reports whether the messages from one on keep being summarized anew. A scope
// that has forwarded less than the summary would read may be one of many that a rotating key makes.
func (j *job) repeats(from int) bool {
	repeats, p := j.engine.jobs.repeats, j.planner
	unearned := j.forwarded < p.Scale.Tokens(p.Weigh(from, j.span))
	return unearned && repeats.AcrossScopes(p.History, from, j.span) || repeats.InScope(p.History, from, j.span)
}

func (j *job) forHook(started Event, s summary.Summary) Draft {
	h := j.planner.History
	started.Kept, started.Dropped = h.Len()-s.Span, s.Span
	d := Draft{Event: started, Cut: s.Span, Summary: s.Text, Messages: make([]string, h.Len())}
	for i := range d.Messages {
		d.Messages[i] = h.Raw(i, i+1)
	}
	return d
}
