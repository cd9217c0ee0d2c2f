package compact

import (
	"context"
	"slices"
	"time"
)

// claim returns the furthest account there is of the job's history. Unless that
// is enough, the caller then holds the job across all replicas, until release.
// Without a working store it simply holds it.
func (j *job) claim(ctx context.Context) (base Account, release func(), err error) {
	e := j.engine
	for {
		// The lease is looked at first: its holder stores the draft, then lets go.
		held := j.heldElsewhere(ctx)
		base = e.furthestAccount(j.History, j.current)
		if stored, _ := e.drafts.fetch(ctx, j.History, base.Span+1, len(j.turns)); stored != nil {
			base = stored.value
		}
		if base.Span >= j.enough {
			return base, nil, nil
		}
		if !held {
			if release, ok := j.lease(ctx); ok {
				return base, release, nil
			}
		}
		select {
		case <-time.After(leasePoll):
		case <-ctx.Done():
			return Account{}, nil, ctx.Err()
		}
	}
}

// furthestAccount is the account in memory that covers the most of h.
func (e *Engine) furthestAccount(h *History, current *Checkpoint) Account {
	if r := e.drafts.longest(h, current.account().Span+1, len(h.turns)); r != nil {
		return r.value
	}
	return current.account()
}

// heldElsewhere reports whether another replica is summarizing any prefix of the history.
func (j *job) heldElsewhere(ctx context.Context) bool {
	if !j.engine.shared {
		return false
	}
	leases, _ := j.engine.store.Get(ctx, j.keys(kindLease, j.current.account().Span+1, len(j.turns)))
	return slices.ContainsFunc(leases, func(value []byte) bool { return value != nil })
}

func (j *job) lease(ctx context.Context) (release func(), ok bool) {
	if !j.engine.shared {
		return func() {}, true
	}
	store, key, value := j.engine.store, j.key(kindLease, j.span), []byte{formatVersion}
	if existing, _ := store.Add(ctx, key, value, leaseTTL); existing != nil {
		return nil, false
	}
	// A lease that is lost costs at most a second summary, so errors do not matter.
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(leaseRenewal):
				_ = store.Set(ctx, key, value, leaseTTL)
			case <-stop:
				_ = store.Delete(context.WithoutCancel(ctx), key)
				return
			}
		}
	}()
	return func() { close(stop); <-stopped }, true
}
