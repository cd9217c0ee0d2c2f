package record

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// behindBy is how long a record waits for others to share its write to disk.
	behindBy = 100 * time.Millisecond
	// So many are written at once.
	behindWriters = 64
)

// Behind stores records a moment after they are made, so that no request waits for a
// disk. That suits only a store which no other replica reads. It is safe for concurrent use.
type Behind[V any] struct {
	Table *Table[V]

	flushing sync.Mutex
	mu       sync.Mutex
	waiting  map[Key]*Record[V]
}

// Set stores r soon, unless a later record of its series comes first.
func (b *Behind[V]) Set(series Key, r *Record[V]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = map[Key]*Record[V]{}
		time.AfterFunc(behindBy, b.Flush)
	}
	b.waiting[series] = r
}

// Flush returns once the records that were set before it have been stored, or have failed to be.
func (b *Behind[V]) Flush() {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	waiting := b.waiting
	b.waiting = nil
	b.mu.Unlock()

	var writers errgroup.Group
	writers.SetLimit(behindWriters)
	for _, r := range waiting {
		writers.Go(func() error { return b.Table.Set(context.Background(), r) })
	}
	_ = writers.Wait() // memory still has them, and the next request that uses one sets it again
}
