package record

import (
	"context"
	"slices"
	"sync"
	"time"

	"abridge/compact/internal/history"
)

// maxRoster bounds the keys listed for one conversation ID, six for each compaction. The oldest go.
const maxRoster = 4096

// Rosters list the keys of each conversation's records, which cannot be derived
// from its ID, so that it can be forgotten. They are safe for concurrent use.
type Rosters struct {
	table *Table[[]Key]
	locks [256]sync.Mutex // by the first byte of a roster's key
}

// NewRosters is as NewTable.
func NewRosters(bytes int, store Store, ttl time.Duration) *Rosters {
	return &Rosters{table: NewTable[[]Key](Roster, bytes, store, ttl)}
}

// RosterOf is the address of a conversation's roster.
func RosterOf(scope history.Scope, conversation string) Address {
	at := Address{print: history.Fingerprint(scope).Extend("roster", conversation), root: history.Fingerprint(scope)}
	copy(at.Key[:], at.print[:16])
	at.Key[len(at.Key)-1] = byte(Roster)
	return at
}

// List returns the keys that memory and the store have in a roster.
func (r *Rosters) List(ctx context.Context, at Address) (keys []Key, err error) {
	if cached := r.table.Cached(at.Key); cached != nil {
		keys = cached.Value
	}
	if r.table.store == nil {
		return keys, nil
	}
	values, err := r.table.store.Get(ctx, []Key{at.Key})
	if err != nil {
		return keys, err
	}
	stored, _, _ := open[[]Key](at, values[0])
	return Union(stored, keys), nil
}

// Add lists keys in a roster, in the store too if store is set and that works.
func (r *Rosters) Add(ctx context.Context, at Address, keys []Key, store bool) {
	r.locks[at.Key[0]].Lock()
	defer r.locks[at.Key[0]].Unlock()
	listed, err := r.List(ctx, at)
	listed = Union(listed, keys)
	listed = listed[max(len(listed)-maxRoster, 0):]
	roster := r.table.Remember(at, listed, len(listed)*len(Key{}))
	if err == nil && store {
		_ = r.table.Set(ctx, roster) // the listed record's own write reports a store that fails
	}
}

// Uncache removes a roster from memory, and reports whether it was there.
func (r *Rosters) Uncache(key Key) bool { return r.table.Uncache(key) }

// Union returns a new list that has each key of the lists once, in order.
func Union(lists ...[]Key) []Key {
	listed := map[Key]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(key Key) bool {
		again := listed[key]
		listed[key] = true
		return again
	})
}
