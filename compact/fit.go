package compact

import (
	"context"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/recall"
	"abridge/compact/wire"
)

// fit brings the request below Danger, as far as that can be done, with what its last user message recalls.
func (d *decision) fit(ctx context.Context) {
	m, automatic := d.meter, d.request.automatic()
	found := d.search(ctx)
	if p := d.planner(); !p.HasRoomFor(found.Weight) {
		if m.overruns = d.putsOffCut(p); !m.overruns && d.makeRoom(ctx, p) {
			found = d.search(ctx)
		}
	}
	if !m.overruns {
		found = found.Within(d.planner().Spare())
	}
	if h := d.request.History; found.Weight > 0 {
		m.overlay.Overlay = m.overlay.With(checkpoint.Recall{Message: h.LastUser(h.Len() - 1), Passages: found.Passages, Weight: found.Weight})
		m.overlay.ToolOutput, m.overlay.changed = m.policy.RecallToolOutput, true
		d.measure()
	}
	d.keepOverlay(ctx)
	m.recalled = d.recalled()

	m.caps.forwarded = m.caps.asked
	if automatic && m.caps.asked > 0 {
		m.caps.forwarded = m.window.belief.OutputCap(m.wantedCap(), m.tokens(), m.mostTokens())
	}
}

// fitAsLastResort takes the middle out of the user's own words. No estimate is reason enough for that: the
// provider must have refused the request as small as it can otherwise be made, or be sure to cut it silently.
func (d *decision) fitAsLastResort(ctx context.Context) {
	d.lastResort = true
	d.fit(ctx)
}

// makeRoom cuts the history, or else sweeps away the old recalls, and reports whether it did either.
func (d *decision) makeRoom(ctx context.Context, p plan.Planner) bool {
	if d.request.automatic() && p.PrefersCut(d.hasSummary(p)) && d.compact(ctx, plan.AtDanger) {
		return true
	}
	if !p.GainsBySweep() {
		return false
	}
	m, before := d.meter, d.meter.tokens()
	d.beginAnew()
	m.overlay.swept, m.overlay.changed = true, true
	d.measure()
	m.events.emit(Event{Kind: EventSwept, TokensBefore: before, TokensAfter: m.tokens()})
	return true
}

// hasSummary reports whether a cut at Danger would wait for none.
func (d *decision) hasSummary(p plan.Planner) bool {
	cut, _ := p.ChooseCut(plan.AtDanger, d.engine.bestSummary(p))
	return !cut.WantsSummary || !d.request.drafts() || d.engine.jobs.backsOff(p.History, plan.AtDanger)
}

// search finds what the last user message recalls. Once that has been answered it
// stays as it was sent, with a recall or without, until the history is rewritten.
func (d *decision) search(ctx context.Context) recall.Found {
	m, h := d.meter, d.request.History
	asker, room := h.LastUser(h.Len()-1), d.recallRoom()
	if room <= recall.Framing || asker <= 0 || m.overlay.Answers(asker) {
		return recall.Found{}
	}
	for i := asker; i < h.Len() && !m.rewrites(); i++ {
		if h.Role(i) == wire.Assistant && i < h.Newest() { // a last one is only the start of the answer
			return recall.Found{}
		}
	}
	question := recall.Question(h, asker)
	if question == "" {
		return recall.Found{}
	}
	return d.index(ctx).Search(question, room, asker, m.overlay.Passages)
}

func (d *decision) recallRoom() int {
	return d.meter.checkpoint().RecallRoom(d.request.Policy.RecallTokens)
}

// index is that of the messages before the active cut.
func (d *decision) index(ctx context.Context) *recall.Index {
	if cut := d.meter.checkpoint().Cut; d.indexed == nil || d.indexedCut != cut {
		d.indexed, d.indexedCut = d.engine.indexes.at(ctx, d.request.History, cut, d.request.Policy.RecallToolOutput), cut
	}
	return d.indexed
}
