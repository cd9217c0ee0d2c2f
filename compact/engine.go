// Package compact decides what a model sees of a conversation that outgrows its
// window: a summary, parts carried word for word, the recent turns, and passages
// recalled for the new message. It speaks no HTTP.
//
// A request goes through [Engine.Parse] and [Engine.Prepare]. The [Turn] gives
// the body to send, and is told what came of it.
package compact

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"abridge/tokens"
)

// Options set up an Engine. The zero value keeps everything in memory.
type Options struct {
	Store Store
	// TTL is how long checkpoints and drafts are kept; zero leaves it to the Store.
	TTL time.Duration
	// MaxSummaries is how many summaries may be written at once; zero means 16.
	MaxSummaries int
	// Report receives each event, on any goroutine. It must not block.
	Report func(*Event)
}

// Engine holds what is known of all conversations, and owns the background
// work. It is safe for concurrent use.
type Engine struct {
	store  Store
	shared bool
	report func(*Event)

	checkpoints table[*Checkpoint]
	drafts      table[Account]
	marks       table[mark]
	windows     table[learnedWindow]

	memo        *memo
	indexes     indexes
	calibration *tokens.Calibration
	accepted    *cache[struct{}]
	gauges      *cache[*conversation]
	restraint   restraint

	ctx   context.Context // ends with Close
	stop  context.CancelFunc
	slots chan struct{}
	work  sync.WaitGroup

	mu       sync.Mutex
	jobs     map[*job]struct{}
	jobBytes atomic.Int64
}

// New returns an Engine, which must be closed.
func New(o Options) *Engine {
	e := &Engine{
		store:  o.Store,
		shared: o.Store != nil && o.Store.Shared(),
		report: o.Report,

		checkpoints: table[*Checkpoint]{kindCheckpoint, newCache[*record[*Checkpoint]](64 << 20), o.Store, o.TTL},
		drafts:      table[Account]{kindDraft, newCache[*record[Account]](16 << 20), o.Store, o.TTL},
		marks:       table[mark]{kindMark, newCache[*record[mark]](32 << 20), o.Store, markTTL},
		windows:     table[learnedWindow]{kindWindow, newCache[*record[learnedWindow]](2 << 20), o.Store, truncationTTL},

		memo:        newMemo(),
		indexes:     indexes{built: newCache[*index](128 << 20)},
		calibration: tokens.NewCalibration(),
		accepted:    newCache[struct{}](4 << 20),
		gauges:      newCache[*conversation](8 << 20),
		restraint:   newRestraint(),

		slots: make(chan struct{}, cmp.Or(o.MaxSummaries, 16)),
		jobs:  map[*job]struct{}{},
	}
	e.ctx, e.stop = context.WithCancel(context.Background())
	return e
}

// Close ends the background work and waits for it. It leaves the Store open.
func (e *Engine) Close() {
	e.mu.Lock()
	e.stop()
	e.mu.Unlock()
	e.work.Wait()
}

// Wait returns once no summary is being written. No request may be under way.
func (e *Engine) Wait() { e.work.Wait() }

// Accept notes that a scope's credential is good. Until then, what is made for
// the scope stays out of the Store.
func (e *Engine) Accept(scope Scope) {
	if !e.isAccepted(scope) {
		e.accepted.put(Key(scope[:]), struct{}{}, 0, 0)
	}
}

func (e *Engine) isAccepted(scope Scope) bool {
	_, ok := e.accepted.get(Key(scope[:]))
	return ok
}

// emit reports an event, of which the caller has filled in the details.
func (e *Engine) emit(r *Request, event Event) Event {
	event.Time, event.Conversation, event.Scope, event.Model = time.Now(), r.Conversation, r.History.scope.String(), r.History.model
	if e.report != nil {
		e.report(&event)
	}
	return event
}

// failed reports that a part has failed, unless err is nil or the caller has left.
func (e *Engine) failed(ctx context.Context, r *Request, part string, err error) {
	if err != nil && ctx.Err() == nil {
		e.emit(r, Event{Kind: EventError, Reason: part, Error: err.Error()})
	}
}
