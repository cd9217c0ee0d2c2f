package compact

import (
	"cmp"
	"context"
	"slices"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/record"
)

// activeCheckpoint is what a request knows of its history's checkpoints.
type activeCheckpoint struct {
	record *record.Record[*checkpoint.Checkpoint] // nil if the history goes as it is
	// made has the keys of the checkpoint's records, if this request made it.
	made []Key
	// outgrown is the longest that was passed over as made for a smaller window, or checkpoint.None.
	outgrown *checkpoint.Checkpoint
}

// keysOf lists where a checkpoint of h, its summary and its indexes are kept.
func keysOf(c *checkpoint.Checkpoint, h *History) []Key {
	keys := []Key{record.Checkpoint.Key(h, c.Span), record.PlainCheckpoint.Key(h, c.Span), record.Summary.Key(h, c.Summary.Span), record.Index.Key(h, c.Cut), record.ToolIndex.Key(h, c.Cut)}
	if likeness := Key(c.Summary.LikenessKey); likeness.Kind() == record.Likeness {
		keys = append(keys, likeness)
	}
	return keys
}

// findCheckpoint makes the longest one that serves h active. A warm request, which
// has a carryover and the checkpoint that it names, asks nothing of the store.
func (m *meter) findCheckpoint(ctx context.Context, h *History) {
	table, active := m.engine.checkpoints, &m.active
	active.outgrown = checkpoint.None
	for most := h.Len(); ; most = active.record.At.Length - 1 {
		active.record = table.Longest(h, 1, most)
		if span := m.checkpoint().Span; m.trail.previous == nil || min(m.trail.last().Span, most) > span {
			active.record = cmp.Or(m.engine.fetchCheckpoint(ctx, h, span+1, most), active.record)
		}
		switch c := m.checkpoint(); {
		case !c.AppliesTo(h):
		case !m.outgrows(c):
			return
		case active.outgrown == checkpoint.None:
			active.outgrown = c
		}
	}
}

// fetchCheckpoint asks the store for the longest. One of version 1 becomes one of today's, and is stored as that when it has served.
func (e *Engine) fetchCheckpoint(ctx context.Context, h *History, least, most int) *record.Record[*checkpoint.Checkpoint] {
	if found := e.checkpoints.Fetch(ctx, h, least, most); found != nil {
		return found
	}
	plain := record.NewTable[*checkpoint.Checkpoint](record.PlainCheckpoint, 0, e.store, 0).Fetch(ctx, h, least, most)
	if plain == nil {
		return nil
	}
	return e.checkpoints.Remember(record.Checkpoint.Address(h, plain.At.Length), plain.Value, plain.Value.Bytes())
}

// outgrows reports whether the window now holds so much more than when c was made that c is given up.
func (m *meter) outgrows(c *checkpoint.Checkpoint) bool {
	belief := &m.window.belief
	return c.OutgrownBy(m.capped(cmp.Or(belief.Window().Usable(0), belief.Proven)), m.scale.Last.Density())
}

// storeCheckpoint stores the active checkpoint. If another replica has stored its
// own first and that serves, it stands and is returned.
func (m *meter) storeCheckpoint(ctx context.Context, serves func(*checkpoint.Checkpoint) bool) *record.Record[*checkpoint.Checkpoint] {
	table, ours := m.engine.checkpoints, m.active.record
	ctx = context.WithoutCancel(ctx)
	m.engine.enlist(ctx, &m.events, append(slices.Clip(m.active.made), ours.At.Key))
	winner, err := table.Add(ctx, ours)
	if winner != ours && !serves(winner.Value) {
		winner = table.Remember(ours.At, ours.Value, ours.Value.Bytes())
		err = table.Set(ctx, winner)
	}
	// A summary that was written before the scope was accepted is only in memory.
	if likeness := m.engine.likenesses.Cached(ours.Value.Summary.LikenessKey); err == nil && likeness != nil && !likeness.Stored() {
		err = m.engine.likenesses.Set(ctx, likeness)
	}
	if m.active.made != nil {
		m.events.failed(ctx, "store", err)
	}
	return winner
}
