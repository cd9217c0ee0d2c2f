package provider

import (
	"context"
	"errors"
	"hash/maphash"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	probeTimeout = 10 * time.Second
	localRefresh = 30 * time.Second // a local server is often restarted with another size
	refresh      = 10 * time.Minute
	freeRetries  = 3  // failed looks that the next chat may repeat at once
	maxExtra     = 16 // looks, and loads of unlisted models, between two regular looks
)

// look is one round of probes in the background, which chats share.
type look struct {
	began time.Duration
	done  chan struct{}
}

// lookIfDue starts the regular look if its time has come, and reports whether it did.
func (f *Finder) lookIfDue(header func() http.Header) bool {
	due, now := f.due.Load(), f.now()
	if now < time.Duration(due) {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil || !f.due.CompareAndSwap(due, int64(now+refresh)) {
		return false
	}
	if f.failures == 0 || f.failures > freeRetries {
		clear(f.asked)
		clear(f.loads)
	}
	f.startLook(header(), false)
	return true
}

// awaitFirstLook waits for a look that is less than wait old. If that one
// fails with another chat's key, it tries with this chat's.
func (f *Finder) awaitFirstLook(ctx context.Context, header func() http.Header, wait time.Duration) {
	deadline := f.now() + wait
	var awaited *look
	for own := false; !own && !f.settled.Load(); {
		own = f.lookIfDue(header)
		f.mu.Lock()
		l := f.latest
		f.mu.Unlock()
		if l == awaited {
			return
		}
		select {
		case <-l.done:
			awaited = l
		case <-time.After(min(deadline, l.began+wait) - f.now()):
			return
		case <-ctx.Done():
			return
		}
	}
}

// lookAgain starts a look for a model that has just replied, once between regular looks.
func (f *Finder) lookAgain(model string, header func() http.Header) {
	if f.isCloud && f.settled.Load() {
		return // a cloud's list does not change with what is loaded
	}
	id := maphash.String(f.seed, model)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asked[id] || len(f.asked) >= maxExtra || f.ctx.Err() != nil {
		return
	}
	f.asked[id] = true
	f.startLook(header(), true)
}

// startLook queues a look behind the latest, so that an older answer never
// replaces a newer. proven says that the key has just worked. f.mu is held.
func (f *Finder) startLook(header http.Header, proven bool) {
	header = header.Clone()
	previous, l := f.latest, &look{began: f.now(), done: make(chan struct{})}
	f.latest = l
	f.work.Go(func() {
		defer close(l.done)
		if previous != nil {
			<-previous.done
		}
		f.mu.Lock()
		thorough := f.failures > 0 || !f.identified()
		f.mu.Unlock()
		f.schedule(f.failure(f.survey(f.ctx, header, thorough)), proven)
	})
}

// survey probes the sources at once, so that one that hangs holds up no other.
// Unless thorough, it leaves out those that have not answered before.
func (f *Finder) survey(ctx context.Context, header http.Header, thorough bool) (errs [sourceCount]error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var probes sync.WaitGroup
	for i := range sources {
		if i == modelList || !f.isCloud && (thorough || f.reports[i].Load() != nil) {
			probes.Go(func() { errs[i] = f.probe(ctx, i, header) })
		}
	}
	probes.Wait()
	return errs
}

// identified reports whether a source of windows has been found.
func (f *Finder) identified() bool {
	for i := range f.reports {
		if r := f.reports[i].Load(); r != nil && (i != modelList || r.sized) {
			return true
		}
	}
	return false
}

// failure is an error that another key, or a later try, might get past, or nil.
func (f *Finder) failure(errs [sourceCount]error) error {
	for i, err := range errs {
		if err != nil && !errors.Is(err, ErrNotAPI) && (i == modelList || !f.identified()) {
			return err
		}
	}
	return nil
}

// schedule sets the time of the next regular look. A failure ends the first look
// only if the chat itself has worked.
func (f *Finder) schedule(failure error, proven bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if failure == nil || proven {
		f.settled.Store(true)
	}
	pause := refresh
	if _, local := f.reported(""); local && !f.isCloud || !f.settled.Load() {
		pause = localRefresh
	}
	dial, _ := errors.AsType[*net.OpError](failure)
	switch {
	case failure == nil:
		f.failures = 0
	case dial != nil && dial.Op == "dial" && !f.settled.Load():
		pause = 0 // the server has yet to start, and its first chat may be a long one
	case f.failures < freeRetries:
		f.failures++
		pause = 0
	default:
		pause = min(pause, time.Second<<min(f.failures-freeRetries, 10))
		f.failures++
	}
	f.due.Store(int64(f.now() + pause))
}
