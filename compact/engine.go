// Package compact decides what a model sees of a conversation that outgrows its
// window: a summary, notes carried word for word, the recent messages, and
// passages recalled for the new one. It speaks no HTTP.
//
// A request goes through [Engine.Parse] and [Engine.Prepare]. The [Turn] gives
// the body to send, and is told what came of it.
package compact

import (
	"cmp"
	"time"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/recall"
	"abridge/compact/internal/record"
	"abridge/compact/internal/room"
	"abridge/compact/internal/summary"
	"abridge/compact/internal/window"
	"abridge/compact/wire"
	"abridge/internal/lru"
)

// Options set up an Engine. The zero value keeps everything in memory.
type Options struct {
	Store Store
	// TTL is how long checkpoints and summaries are kept; zero leaves it to the Store.
	TTL time.Duration
	// MaxSummaries is how many summaries may be written at once; zero means 16.
	MaxSummaries int
	// Memory bounds, in bytes, the caches and the work that the Engine holds at once; zero means 2 GB.
	Memory int64
	// Report receives each event, on any goroutine. It must not block.
	Report func(*Event)
}

// How Options.Memory is divided.
const (
	defaultMemory = 2 << 30
	// The caches need no more than fullCaches, however much there is.
	cacheShare, fullCaches = 0.45, 324 << 20
	copyShare              = 0.15
	heavyShare             = 0.40
)

// Engine holds what is known of all conversations, and owns the background
// work. It is safe for concurrent use.
type Engine struct {
	store  Store // may be nil
	shared bool  // other replicas write to the store too
	report func(*Event)

	checkpoints *record.Table[*checkpoint.Checkpoint]
	summaries   *record.Table[summary.Summary]
	likenesses  *record.Table[summary.Likeness]
	overlays    *record.Table[checkpoint.Overlay]
	carryovers  *record.Table[carryover]
	limits      *record.Table[window.Limit]
	rosters     *record.Rosters
	// overlaysBehind stores overlays, which each question makes, where no other replica needs them at once.
	overlaysBehind record.Behind[checkpoint.Overlay]

	parser        *history.Parser
	indexes       *indexes
	evidence      *lru.Cache[Key, *window.Evidence]
	accepted      *lru.Cache[Scope, struct{}]
	conversations conversations

	heavy room.Heavy
	jobs  *jobs
}

// New returns an Engine, which must be closed.
func New(o Options) *Engine {
	memory := float64(cmp.Or(o.Memory, defaultMemory))
	megabytes := func(n int) int { return int(float64(n<<20) * min(1, cacheShare*memory/fullCaches)) }
	heavy := room.NewHeavy(int64(heavyShare * memory))
	e := &Engine{
		store:  o.Store,
		shared: o.Store != nil && o.Store.Shared(),
		report: o.Report,

		checkpoints: record.NewTable[*checkpoint.Checkpoint](record.Checkpoint, megabytes(64), o.Store, o.TTL),
		summaries:   record.NewTable[summary.Summary](record.Summary, megabytes(16), o.Store, o.TTL),
		likenesses:  record.NewTable[summary.Likeness](record.Likeness, megabytes(8), o.Store, o.TTL),
		overlays:    record.NewTable[checkpoint.Overlay](record.Overlay, megabytes(16), o.Store, o.TTL),
		carryovers:  record.NewTable[carryover](record.Carryover, megabytes(32), o.Store, carryoverTTL),
		limits:      record.NewTable[window.Limit](record.Window, megabytes(2), o.Store, window.LimitTTL),
		rosters:     record.NewRosters(megabytes(4), o.Store, o.TTL),

		parser:        history.NewParser(megabytes(34)),
		indexes:       &indexes{built: lru.New[Key, *recall.Index](megabytes(128)), heavy: heavy},
		evidence:      lru.New[Key, *window.Evidence](megabytes(4)),
		accepted:      lru.New[Scope, struct{}](megabytes(2)),
		conversations: conversations{lru.New[conversationKey, *conversation](megabytes(8))},

		heavy: heavy,
		jobs:  newJobs(cmp.Or(o.MaxSummaries, 16), int64(copyShare*memory), megabytes(6)),
	}
	e.overlaysBehind.Table = e.overlays
	if e.shared {
		e.jobs.leases.Store = o.Store
	}
	return e
}

// Parse reads a request, such as one in [wire.Chat]. The body must not change until the
// History's last use, which for a Turn is its Release. Any JSON object is taken:
// judging it is left to the provider.
func (e *Engine) Parse(format wire.Format, body []byte, scope Scope, maxMessages int) (*History, error) {
	return e.parser.Parse(format, body, scope, maxMessages)
}

// Close ends the background work and waits for it. It leaves the Store open.
func (e *Engine) Close() {
	e.jobs.close()
	e.overlaysBehind.Flush()
}

// Wait returns once no summary or record is being written. No request may be under way.
func (e *Engine) Wait() {
	e.jobs.work.Wait()
	e.overlaysBehind.Flush()
}

// Accept notes that a scope's credential is good. Until then, what is made for
// the scope stays out of the Store.
func (e *Engine) Accept(scope Scope) { e.accepted.Add(scope, struct{}{}, 0, 0) }

func (e *Engine) isAccepted(scope Scope) bool {
	_, ok := e.accepted.Get(scope)
	return ok
}
