package compact

import (
	"cmp"
	"context"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/record"
)

// activeOverlay is what a request adds to its kept messages, so that it begins with the one before it.
type activeOverlay struct {
	checkpoint.Overlay
	// record is the history's longest, which may be for another checkpoint, or this request's own. It may be nil.
	record *record.Record[checkpoint.Overlay]
	// inherited is the length of the longest that does not depend on the newest message.
	inherited int
	// changed is set while record lacks something, and replaces once this request has put its own in place of another.
	changed, replaces bool
	// swept is set if this request has dropped old recalls, with no new cut.
	swept bool
	// binds is set if the provider is known to refuse signed thinking after a change to what came before it.
	binds bool
}

// findOverlay makes the history's longest overlay active. One that was made for another
// checkpoint shows that the history has been rewritten since, as does a checkpoint with none.
func (d *decision) findOverlay(ctx context.Context) {
	m, h := d.meter, d.request.History
	o, c := &m.overlay, m.checkpoint()
	o.binds = d.request.BindsThinking || m.window.evidence.BindsThinking()
	if c == checkpoint.None && !h.HasSignedThinking(0) {
		return
	}
	if o.record = m.longestOverlay(ctx, h, max(c.Cut, 1)); o.record != nil {
		o.binds = o.binds || o.record.Value.Voided > 0
		if o.inherited = o.record.At.Length; o.inherited > h.Settled() {
			o.inherited = m.trail.last().Overlays[0]
		}
	}
	switch {
	case o.record != nil && o.record.Value.Under == c.ID() && d.mayShow(ctx, &o.record.Value):
		o.Overlay = o.record.Value
		h.VoidThinking(o.Voided)
	case o.record != nil || c != checkpoint.None || m.active.outgrown != checkpoint.None:
		d.beginAnew()
	}
}

// longestOverlay asks the store only for those that the conversation's last request used, if that is known.
func (m *meter) longestOverlay(ctx context.Context, h *History, least int) *record.Record[checkpoint.Overlay] {
	table := m.engine.overlays
	found := table.Longest(h, least, h.Len())
	fetch := func(from, to int) {
		if found != nil {
			from = max(from, found.At.Length+1)
		}
		found = cmp.Or(table.Fetch(ctx, h, max(from, least), min(to, h.Len())), found)
	}
	if m.trail.previous == nil || m.trail.last().Span == unsearchedSpan {
		fetch(least, h.Len())
		return found
	}
	fetch(m.trail.last().Overlays[1], m.trail.last().Overlays[1])
	fetch(m.trail.last().Overlays[0], m.trail.last().Overlays[0])
	return found
}

// mayShow reports whether o's recalls can be quoted again, and the policy still wants them.
func (d *decision) mayShow(ctx context.Context, o *checkpoint.Overlay) bool {
	for _, r := range o.Recalls {
		if d.recallRoom() == 0 || o.ToolOutput != d.request.Policy.RecallToolOutput || !d.index(ctx).Has(r.Passages) {
			return false
		}
	}
	return true
}

// beginAnew drops all recalls, as the request no longer begins with the last. That voids the signed thinking in it.
func (d *decision) beginAnew() {
	o := &d.meter.overlay
	o.Overlay = checkpoint.Overlay{Under: d.meter.checkpoint().ID()}
	o.changed = o.record != nil && o.record.Value.Under == o.Under
	if o.binds {
		d.voidThinking()
	}
}

// voidThinking removes the signed thinking that has been made so far, from this request on.
func (d *decision) voidThinking() {
	o, h := &d.meter.overlay, d.request.History
	o.Under, o.Voided, o.changed, o.binds = d.meter.checkpoint().ID(), h.Len(), true, true
	h.VoidThinking(o.Voided)
}

// keepOverlay files the overlay for the conversation's later requests, if it has changed.
// If another replica has done so first for this very request, its overlay is used.
func (d *decision) keepOverlay(ctx context.Context) {
	e, m, h := d.engine, d.meter, d.request.History
	o := &m.overlay
	if !o.changed {
		return
	}
	at := record.Overlay.Address(h, h.Newest()+1)
	o.changed, o.replaces = false, o.record != nil && o.record.At.Key == at.Key
	o.record = e.overlays.Remember(at, o.Overlay, o.Bytes())
	if !e.shared || o.replaces || !e.isAccepted(h.Scope()) {
		return
	}
	ours := o.record
	theirs, _ := e.overlays.Add(context.WithoutCancel(ctx), ours) // after a failure, storeOverlay tries again
	switch {
	case theirs == ours:
	case theirs.Value.Under == o.Under && theirs.Value.Voided >= o.Voided && d.mayShow(ctx, &theirs.Value):
		o.record, o.Overlay = theirs, theirs.Value
		h.VoidThinking(o.Voided)
		d.measure()
	default:
		o.record = e.overlays.Remember(at, o.Overlay, o.Bytes())
	}
}

// storeOverlay stores the overlay that the provider has accepted, unless the store has it.
func (m *meter) storeOverlay(ctx context.Context) {
	e, r := m.engine, m.overlay.record
	switch {
	case r == nil || r.Stored() || e.store == nil:
	case e.shared:
		_ = e.overlays.Set(context.WithoutCancel(ctx), r) // one that is lost costs a cold cache, once
	case m.active.record != nil:
		e.overlaysBehind.Set(m.active.record.At.Key, r)
	default:
		e.overlaysBehind.Set(r.At.Key, r)
	}
}

// lengths are those of the overlays that the next request may have: if it has another newest message, and if not.
func (o *activeOverlay) lengths() [2]int {
	if o.record == nil {
		return [2]int{}
	}
	return [2]int{o.inherited, o.record.At.Length}
}
