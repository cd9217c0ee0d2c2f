package compact

import (
	"abridge/compact/internal/plan"
	"abridge/tokens"
)

// draftAhead starts a draft if the request was accepted and it is time for one. The draft takes over any copy of the history.
func (d *decision) draftAhead() {
	if !d.meter.accepted {
		return
	}
	if span, enough := d.draftSpan(d.planner()); span > 0 {
		j := d.newJob(plan.AtWarn, span, enough)
		j.copied, d.copied = d.copied, nil
		_, _ = d.engine.jobs.start(j) // if too many are running, the next turn tries again
	}
}

// draftSpan is how far to summarize ahead of need, or zero, and the least that would do instead.
func (d *decision) draftSpan(p plan.Planner) (span, enough int) {
	if !d.request.automatic() || !d.request.drafts() || !p.NearsDanger(d.recallRoom()) {
		return 0, 0
	}
	jobs, best := d.engine.jobs, d.engine.bestSummary(p)
	span = p.DraftSpan(best, d.request.Policy.Selector != nil)
	if span == 0 || jobs.backsOff(p.History, plan.AtWarn) || jobs.isRunning(p.History) || d.mayOverrun(p) && !d.cutPays(p) {
		return 0, 0
	}
	return span, max(best.Span, p.Active.Cut) + 1
}

// mayNeedDraft reports whether it is time for a draft, or the provider's count could show that it is.
func (d *decision) mayNeedDraft() bool {
	m, p := d.meter, d.planner()
	if span, _ := d.draftSpan(p); span > 0 || m.counted > 0 {
		return span > 0
	}
	// What no count has measured yet may have twice the tokens.
	estimate := m.tokens()
	worst := tokens.Reading{Size: m.size, Tokens: estimate + max(estimate-m.scale.Last.Tokens, estimate/20)}
	p.Scale = tokens.NewScale(m.scale.Slope, worst, m.size.Weight)
	span, _ := d.draftSpan(p)
	return span > 0
}

// onCopy returns the decision on a copy of its history, or nil if there is no room for one.
func (d *decision) onCopy() *decision {
	other := *d
	if other.copied = d.engine.jobs.copies.Of(d.request.History); other.copied == nil {
		return nil
	}
	other.request.History = other.copied.History
	return &other
}
