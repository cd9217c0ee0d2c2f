package compact

import (
	"context"
	"time"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/recall"
	"abridge/compact/internal/record"
	"abridge/compact/internal/room"
	"abridge/compact/wire"
	"abridge/tokens"
)

// decision is the part of a Turn that holds the body, and settles what is forwarded of it.
type decision struct {
	engine  *Engine
	request Request
	meter   *meter
	// overloaded is set if there was no memory to compact in.
	overloaded bool
	// lastResort is set once nothing but a trim of the user's words can make the request fit.
	lastResort bool
	deadline   time.Time  // for summaries
	copied     *room.Copy // nil unless the request's History is a copy
	// indexed is nil until it is needed, and then the index for indexedCut.
	indexed    *recall.Index
	indexedCut int
}

// newDecision looks up the conversation's last count, its window and its checkpoint, and measures the request.
func (e *Engine) newDecision(ctx context.Context, r Request) *decision {
	if r.Policy == nil {
		r.Policy = DefaultPolicy()
	}
	h := r.History
	h.VoidThinking(0)
	relayed := r.settleMode()
	m := &meter{engine: e, events: e.reporterFor(&r), policy: r.Policy, ceiling: r.Ceiling, relayed: relayed, passive: relayed != "" || r.Mode == ModeInForce, fixed: h.Fixed(), sent: h.SizeFrom(0)}
	m.window = windowWatch{engine: e, events: &m.events, at: record.Window.Address(h, 0)}
	m.findCarryover(ctx, h)
	last := m.trail.last()
	m.scale.Last, m.fitted, m.trail.forwarded = last.Reading, last.Reading.Tokens, last.Forwarded
	m.cache, m.trail.before = last.Cache, last
	m.caps.asked, m.serverTrims = h.OutputCap(), h.Truncates()
	m.caps.highest = max(m.caps.asked, last.OutputCap)
	m.window.begin(ctx, r.Window, last.Guess)

	d := &decision{engine: e, request: r, meter: m}
	m.active.outgrown = checkpoint.None
	if m.trail.unsearched = r.Mode == ModeOff; !m.trail.unsearched {
		m.findCheckpoint(ctx, h)
		d.findOverlay(ctx)
	}
	slope, known := m.window.evidence.Slope()
	if !known && m.active.record != nil && last.Reading.Tokens == 0 { // as after a restart
		slope = m.checkpoint().Density
	}
	m.scale = tokens.NewScale(slope, last.Reading, m.checkpoint().Size(h).Weight)
	d.measure()
	return d
}

func (d *decision) planner() plan.Planner {
	m := d.meter
	return plan.Planner{
		Budget: m.budget(), History: d.request.History, Active: m.checkpoint(),
		Recalled: m.overlay.Weight(), Unsettled: m.trail.before == &noCarryover, Outgrown: m.active.outgrown.Span, LastResort: d.lastResort,
	}
}

// measure sizes the window, and the request as it would go out.
func (d *decision) measure() {
	m, h := d.meter, d.request.History
	m.sizeWindow()
	m.size, m.counted = m.checkpoint().Size(h), 0
	m.size.Fleeting = min(h.Size(max(h.Newest(), 0), h.Len()).Weight, m.size.Weight)
	m.size.Weight += m.overlay.Weight()
	m.trimmed, m.shortened = false, false
	for _, trim := range m.checkpoint().Trims {
		said := h.Role(trim.Message) == wire.User && !h.DeclaresOutput(trim.Message)
		m.trimmed, m.shortened = m.trimmed || !said, m.shortened || said
	}
	if m.overlay.Answers(h.Newest()) {
		m.size.Fleeting += m.overlay.Recalls[len(m.overlay.Recalls)-1].Weight
	}
}

// retry fits the request to what the meter has learned, and reports whether it is worth sending again.
func (d *decision) retry(ctx context.Context) bool {
	m := d.meter
	m.accepted = false
	if m.window.resend {
		m.window.resend, m.refused = false, false
		return true
	}
	weight, outputCap := m.size.Weight, m.caps.forwarded
	if m.active.outgrown != checkpoint.None && m.active.made == nil { // it may serve again
		m.findCheckpoint(ctx, d.request.History)
		d.findOverlay(ctx)
	}
	m.overruns = false
	d.measure()
	d.fit(ctx)
	if m.refused && m.size.Weight >= weight && m.caps.forwarded >= outputCap {
		d.fitAsLastResort(ctx)
	}
	m.refused = false
	return m.size.Weight < weight || m.caps.forwarded < outputCap
}

// dropStaleThinking reports whether there was signed thinking left to remove.
func (d *decision) dropStaleThinking(ctx context.Context, bound bool) bool {
	m, h := d.meter, d.request.History
	if !h.HasSignedThinking(m.overlay.Voided) {
		return false
	}
	m.thinkingRefused = true
	d.voidThinking()
	d.measure()
	if m.passive || d.request.Mode == ModeOff { // it says nothing of the conversation's turns
		return true
	}
	if bound { // one bad signature says nothing of other conversations
		m.window.evidence.RefusedThinking()
	}
	d.keepOverlay(ctx)
	return true
}

// view is nil for a history that goes as it is.
func (d *decision) view() *history.View {
	m := d.meter
	recalled := make([]history.Change, len(m.overlay.Recalls))
	for i, r := range m.overlay.Recalls {
		recalled[i] = history.Change{Message: r.Message, Text: d.indexed.Escaped(r.Passages)}
	}
	return m.checkpoint().View(d.request.History, m.policy.SummaryRole, recalled)
}

// recalled is the text that the last user message opens with.
func (d *decision) recalled() string {
	o, h := &d.meter.overlay, d.request.History
	if len(o.Recalls) == 0 || !o.Answers(h.LastUser(h.Len()-1)) {
		return ""
	}
	return d.indexed.Quote(o.Recalls[len(o.Recalls)-1].Passages)
}

func (d *decision) body(edits []Edit) (Body, *Forwarded) {
	m, h := d.meter, d.request.History
	if m.caps.forwarded != m.caps.asked {
		edits = h.WithOutputCap(edits, m.caps.forwarded)
	}
	view := d.view()
	return h.Render(view, edits), d.forwarded(view, edits)
}
