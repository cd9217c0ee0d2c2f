package compact

import (
	"context"
	"fmt"
	"slices"
	"time"

	"abridge/compact/internal/record"
	"abridge/compact/internal/window"
	"abridge/compact/wire"
)

// enlist adds records to the roster of a conversation, so that Forget finds them.
func (e *Engine) enlist(ctx context.Context, of *reporter, keys []Key) {
	e.rosters.Add(ctx, record.RosterOf(of.scope, of.conversation), keys, e.isAccepted(of.scope))
}

// Forget deletes, from memory and from the Store, the summaries, checkpoints and
// indexes that were made under a conversation's ID, and those of any prefix of h,
// which may be nil. It returns how many summaries and checkpoints there were.
func (e *Engine) Forget(ctx context.Context, scope Scope, conversation string, h *History) (deleted int, err error) {
	e.Abort(scope.String(), conversation)
	e.overlaysBehind.Flush()
	keys, err := e.recordsOf(ctx, scope, conversation, h)
	stored := make([][]byte, len(keys))
	if err == nil && e.store != nil {
		stored, err = e.store.Get(ctx, keys)
	}
	if err != nil {
		return 0, fmt.Errorf("read the store: %w", err)
	}
	for i, key := range keys {
		if stored[i] != nil {
			if err := e.store.Delete(ctx, key); err != nil {
				return deleted, fmt.Errorf("delete from the store: %w", err)
			}
		}
		if cached := e.uncache(key); (cached || stored[i] != nil) && slices.Contains([]record.Kind{record.Checkpoint, record.PlainCheckpoint, record.Summary}, key.Kind()) {
			deleted++
		}
	}
	e.conversations.remove(scope, conversation)
	(&reporter{report: e.report, scope: scope, conversation: conversation}).emit(Event{Kind: EventForgotten})
	return deleted, nil
}

// ForgetWindow drops what replies have taught of a model's window in one scope and format, guesses
// included. Every replica that shares the Store follows with its next request. After an error nothing has changed.
func (e *Engine) ForgetWindow(ctx context.Context, scope Scope, format wire.Format, model string) error {
	h, _ := e.Parse(format, []byte("{}"), scope, 0) // any object parses
	h.SetModel(model)
	// Deleting the record would leave each replica its copy in memory.
	at, mark := record.Window.Address(h, 0), window.Limit{Forgotten: time.Now()}
	if e.shared {
		if err := e.limits.Set(ctx, &record.Record[window.Limit]{At: at, Value: mark}); err != nil {
			return fmt.Errorf("write to the store: %w", err)
		}
	}
	e.limits.Remember(at, mark, limitSize)
	(&reporter{report: e.report, scope: scope, model: h.Model()}).emit(Event{Kind: EventWindow, Reason: WindowForgotten})
	return nil
}

// recordsOf lists the keys that a conversation may have records under. Its roster
// comes last, so that a failure to delete can be tried again.
func (e *Engine) recordsOf(ctx context.Context, scope Scope, conversation string, h *History) ([]Key, error) {
	roster := record.RosterOf(scope, conversation)
	keys, err := e.rosters.List(ctx, roster)
	if c := e.conversations.find(scope, conversation); c != nil {
		c.mu.Lock()
		keys = slices.Concat(keys, c.records)
		c.mu.Unlock()
	}
	if h != nil {
		for _, kind := range []record.Kind{record.Checkpoint, record.PlainCheckpoint, record.Summary, record.Carryover, record.Overlay, record.Index, record.ToolIndex} {
			keys = slices.Concat(keys, kind.Keys(h, 1, h.Len()))
		}
		keys = slices.Concat(keys, record.Likeness.Keys(h.Outline().Prints, 1, h.Len()))
	}
	return record.Union(keys, []Key{roster.Key}), err
}

// uncache removes a record from memory, and reports whether it was there.
func (e *Engine) uncache(key Key) bool {
	switch key.Kind() {
	case record.Checkpoint:
		return e.checkpoints.Uncache(key)
	case record.Summary:
		return e.summaries.Uncache(key)
	case record.Likeness:
		return e.likenesses.Uncache(key)
	case record.Overlay:
		return e.overlays.Uncache(key)
	case record.Carryover:
		return e.carryovers.Uncache(key)
	case record.Roster:
		return e.rosters.Uncache(key)
	default:
		return e.indexes.built.Remove(key)
	}
}
