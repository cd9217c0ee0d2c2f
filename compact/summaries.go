package compact

import (
	"cmp"
	"context"

	"abridge/compact/internal/history"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/record"
	"abridge/compact/internal/summary"
)

// bestSummary is the summary in memory that covers the most of the planner's history.
func (e *Engine) bestSummary(p plan.Planner) summary.Summary {
	if r := e.summaries.Longest(p.History, p.Active.Summary.Span+1, p.History.Len()); r != nil {
		return r.Value
	}
	return p.Active.Summary
}

// findSummary is bestSummary with those in the store, such as another replica's, and
// those of a history that the client has since tidied or sent to another model.
func (e *Engine) findSummary(ctx context.Context, p plan.Planner, of *reporter) summary.Summary {
	h, best := p.History, e.bestSummary(p)
	if stored := e.summaries.Fetch(ctx, h, best.Span+1, h.Len()); stored != nil {
		best = stored.Value
	}
	outline := h.Outline()
	for span, likeness := range e.likenesses.All(ctx, outline.Prints, best.Span+1, h.Len()) {
		if s, ok := likeness.For(outline, span); ok && s.Text != best.Text {
			return e.saveSummary(ctx, h, outline, s, of)
		}
	}
	return best
}

// saveSummary files s under the history that it sums up and under that history's outline, and returns it as filed.
func (e *Engine) saveSummary(ctx context.Context, h *History, outline history.Outline, s summary.Summary, of *reporter) summary.Summary {
	likeness := s.Likeness(outline)
	loose := e.likenesses.Remember(record.Likeness.Address(outline.Prints, s.Span), likeness, likeness.Bytes())
	s.LikenessKey = loose.At.Key
	exact := e.summaries.Remember(record.Summary.Address(h, s.Span), s, len(s.Text))
	e.enlist(ctx, of, []Key{exact.At.Key, loose.At.Key})
	if e.isAccepted(of.scope) {
		of.failed(ctx, "store", cmp.Or(e.summaries.Set(ctx, exact), e.likenesses.Set(ctx, loose)))
	}
	return s
}
