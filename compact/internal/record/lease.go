package record

import (
	"context"
	"slices"
	"time"

	"abridge/compact/internal/history"
)

const (
	// A replica that dies holds its lease for leaseTTL.
	leaseTTL, leaseRenewal = 3 * time.Second, time.Second
	// One that waits for another's lease looks at it this often, at first and at last.
	firstPoll, lastPoll = 20 * time.Millisecond, 250 * time.Millisecond
)

// Leases let one replica at a time summarize a history. A lease that is lost
// costs at most a second summary, so a store that fails grants every one.
type Leases struct {
	Store Store // nil if there are no other replicas
}

// Held returns a lease that is held on any prefix of h from least messages on.
func (l Leases) Held(ctx context.Context, h *history.History, least int) (key Key, held bool) {
	if l.Store == nil {
		return key, false
	}
	keys := Lease.Keys(h, least, h.Len())
	values, _ := l.Store.Get(ctx, keys)
	if i := slices.IndexFunc(values, func(value []byte) bool { return value != nil }); i >= 0 {
		return keys[i], true
	}
	return key, false
}

// Take holds a lease until release, unless another replica has it.
func (l Leases) Take(ctx context.Context, key Key) (release func(), ok bool) {
	if l.Store == nil {
		return func() {}, true
	}
	value := []byte{Lease.version()}
	if existing, _ := l.Store.Add(ctx, key, value, leaseTTL); existing != nil {
		return nil, false
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(leaseRenewal):
				_ = l.Store.Set(ctx, key, value, leaseTTL)
			case <-stop:
				_ = l.Store.Delete(context.WithoutCancel(ctx), key)
				return
			}
		}
	}()
	return func() { close(stop); <-stopped }, true
}

// Await returns once a lease that is held has ended.
func (l Leases) Await(ctx context.Context, key Key) error {
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		if values, _ := l.Store.Get(ctx, []Key{key}); len(values) == 0 || values[0] == nil {
			return nil
		}
	}
}
