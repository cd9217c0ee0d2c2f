package compact

import (
	"abridge/compact/internal/plan"
	"abridge/compact/internal/recall"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
	"abridge/tokens"
)

// mayOverrun reports whether only Policy.MaxTokens asks for a cut, which is there to save
// money, and the provider's cache may make the cut a loss.
func (d *decision) mayOverrun(p plan.Planner) bool {
	m := d.meter
	window := m.hardCapped(m.window.belief.Window().Usable(m.reserve()))
	if window <= m.usable || !m.window.belief.Window().Known() || !m.cache.Known() || m.window.evidence.Throttled() {
		return false
	}
	p.Usable = window
	p.Recalled += d.recallRoom()
	return p.Load() <= p.Warn
}

// putsOffCut reports whether the request should go past Policy.MaxTokens: a cut would not pay, or would make it wait.
func (d *decision) putsOffCut(p plan.Planner) bool {
	return d.mayOverrun(p) && (!d.cutPays(p) || !d.hasSummary(p))
}

// cutPays reports whether a cut would save more than it costs, if the conversation goes on for half
// as many turns again as it has had since its last cut. That is also when a long one is cheapest to cut.
func (d *decision) cutPays(p plan.Planner) bool {
	m, price, summaryPrice := d.meter, d.request.Price, d.request.SummaryPrice
	if price == (tokens.Price{}) || summaryPrice == (tokens.Price{}) {
		price, summaryPrice = tokens.UsualPrice, tokens.UsualPrice
	}
	cost := func(prompt, repeated int) float64 { return price.Cost(m.cache.Predict(prompt, repeated)) }
	now, after := m.tokens(), p.TokensAfterCut()

	outlay := cost(after, 0) - cost(after, after)
	if d.request.Summarizer != nil && !d.hasSummary(p) {
		call := tokens.Usage{Prompt: now - after}
		if d.request.Continuer != nil && d.sequelPays(now, call.Prompt) {
			call = m.cache.Predict(now, now)
		}
		call.Completion = int(float64(p.SummaryWeight()) * p.Scale.Density / tuning.Overrun)
		outlay += summaryPrice.Cost(call)
	}

	turns, questions := d.turnsSince(p.Active.Span)
	saving := float64(turns) * (cost(now, now) - cost(after, after))
	if p.Active.Cut == 0 { // from the first cut on, questions bring recalls
		saving -= questions * cost(int(tuning.UsualRecall*float64(min(m.policy.RecallTokens, int(tuning.Recall*float64(m.usable))))), 0)
	}
	return saving/2 >= outlay
}

// turnsSince counts the replies from a message on, and estimates from the latest how many answered a question.
func (d *decision) turnsSince(first int) (turns int, questions float64) {
	const sampled = 8
	h, asked := d.request.History, 0
	for i := h.Len() - 1; i > first; i-- {
		if h.Role(i) != wire.Assistant || h.Role(i-1) == wire.Assistant {
			continue
		}
		if turns++; turns <= sampled && h.Role(i-1) == wire.User && recall.Asks(h.Spoken(i-1)) {
			asked++
		}
	}
	return turns, float64(asked*turns) / float64(max(min(turns, sampled), 1))
}

// sequelPays reports whether the chat's model reads so many tokens from its cache for less than a transcript
// fresh. A provider that says nothing of a cache is taken to have one, as local servers do.
func (d *decision) sequelPays(cached, transcript int) bool {
	price, cache := d.request.Price, d.meter.cache
	if price == (tokens.Price{}) {
		price = tokens.UsualPrice
	}
	return !cache.Known() || price.Cost(cache.Predict(cached, cached)) <= price.Cost(tokens.Usage{Prompt: transcript})
}
