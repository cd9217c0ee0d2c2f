package record

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"abridge/compact/internal/history"
	"abridge/internal/lru"
)

// Table keeps the records of one kind. It is safe for concurrent use.
type Table[V any] struct {
	kind   Kind
	memory *lru.Cache[Key, *Record[V]]
	store  Store
	ttl    time.Duration
}

// Record is a value at its address. Neither changes.
type Record[V any] struct {
	Value  V
	At     Address
	stored atomic.Bool
}

// Stored reports whether the Store is known to have r.
func (r *Record[V]) Stored() bool { return r.stored.Load() }

// NewTable returns a Table that holds up to so many bytes in memory. With a nil store, that is all.
func NewTable[V any](kind Kind, bytes int, store Store, ttl time.Duration) *Table[V] {
	return &Table[V]{kind, lru.New[Key, *Record[V]](bytes), store, ttl}
}

// recordSize is about what a Record takes beside its value.
const recordSize = 100

// Remember keeps a value of about size bytes in memory only.
func (t *Table[V]) Remember(at Address, value V, size int) *Record[V] {
	r := &Record[V]{Value: value, At: at}
	t.memory.Put(at.Key, r, recordSize+size, t.ttl)
	return r
}

// Cached returns the record that memory has for a key, or nil.
func (t *Table[V]) Cached(key Key) *Record[V] {
	r, _ := t.memory.Get(key)
	return r
}

// Uncache removes a record from memory, and reports whether it was there.
func (t *Table[V]) Uncache(key Key) bool { return t.memory.Remove(key) }

// Longest returns what memory has for the longest prefix from least to most messages long, or nil.
func (t *Table[V]) Longest(h *history.History, least, most int) *Record[V] {
	r, _ := Longest(t.memory, h, t.kind, least, most)
	return r
}

// Fetch is Longest, but asks the store. A store that fails has nothing.
func (t *Table[V]) Fetch(ctx context.Context, h *history.History, least, most int) *Record[V] {
	if t.store == nil || least > most {
		return nil
	}
	values, _ := t.store.Get(ctx, t.kind.Keys(h, least, most))
	return t.AdoptLongest(h, least, values)
}

// All yields each value that memory or the store has for the prefixes from most down
// to least messages long, with that prefix's length.
func (t *Table[V]) All(ctx context.Context, h *history.History, least, most int) iter.Seq2[int, V] {
	return func(yield func(int, V) bool) {
		keys := t.kind.Keys(h, least, most)
		var values [][]byte
		if t.store != nil && len(keys) > 0 {
			values, _ = t.store.Get(ctx, keys)
		}
		for i, key := range slices.Backward(keys) {
			r := t.Cached(key)
			if i < len(values) && values[i] != nil {
				r = cmp.Or(t.Adopt(t.kind.Address(h, least+i), values[i]), r)
			}
			if r != nil && !yield(least+i, r.Value) {
				return
			}
		}
	}
}

// AdoptLongest opens the last of the store's values for the prefixes from least on.
func (t *Table[V]) AdoptLongest(h *history.History, least int, values [][]byte) *Record[V] {
	for i, sealed := range slices.Backward(values) {
		if sealed == nil {
			continue
		}
		if r := t.Adopt(t.kind.Address(h, least+i), sealed); r != nil {
			return r
		}
	}
	return nil
}

// Adopt opens a stored record and remembers it, or returns nil.
func (t *Table[V]) Adopt(at Address, sealed []byte) *Record[V] {
	value, size, ok := open[V](at, sealed)
	if !ok {
		return nil
	}
	r := t.Remember(at, value, size)
	r.stored.Store(true)
	return r
}

// Add stores r unless the store has a record at its address, and returns the one that stands.
func (t *Table[V]) Add(ctx context.Context, r *Record[V]) (*Record[V], error) {
	if t.store == nil {
		return r, nil
	}
	existing, err := t.store.Add(ctx, r.At.Key, seal(r.At, r.Value), t.ttl)
	if err != nil {
		return r, err
	}
	if existing == nil {
		r.stored.Store(true)
		return r, nil
	}
	if winner := t.Adopt(r.At, existing); winner != nil {
		return winner, nil
	}
	return r, t.Set(ctx, r)
}

// Set stores r in place of any record at its address.
func (t *Table[V]) Set(ctx context.Context, r *Record[V]) error {
	if t.store == nil {
		return nil
	}
	err := t.store.Set(ctx, r.At.Key, seal(r.At, r.Value), t.ttl)
	r.stored.Store(err == nil)
	return err
}
