package admin

import (
	"container/list"
	"slices"
	"strings"
	"time"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

const (
	maxTurns     = 256
	maxSteps     = 8
	maxNameBytes = 200
)

// key identifies a conversation.
type key struct{ scope, id string }

func keyOf(scope, id string) key {
	return key{scope, clip(id)}
}

// turn is one request: a point on the chart.
type turn struct {
	Sent      int32 `json:"sent"`
	Forwarded int32 `json:"forwarded"`
	Cached    int32 `json:"cached"`
	Compacted bool  `json:"compacted,omitempty"` // the first after a cut or a sweep
	Recalled  bool  `json:"recalled,omitempty"`
	Failed    bool  `json:"failed,omitempty"`
}

// gauge says how full the window was at the latest request.
type gauge struct {
	Tokens int    `json:"tokens"`
	Window int    `json:"window"`
	Usable int    `json:"usable"`
	Warn   int    `json:"warn"`
	Danger int    `json:"danger"`
	Level  string `json:"level"`

	Source  tokens.Source `json:"source"`
	Fixed   int           `json:"fixed"`
	Crowded bool          `json:"crowded"`
	Relayed string        `json:"relayed"`
}

// text is what the proxy added to the latest request.
type text struct {
	Summary  string `json:"summary"`
	Notes    string `json:"notes"`
	Recalled string `json:"recalled"`
}

func (t text) size() int {
	return len(t.Summary) + len(t.Notes) + len(t.Recalled)
}

// conversation is guarded by its ledger's lock.
type conversation struct {
	key        key
	model, api string
	searchable string // the ID and the model, in lower case
	active     time.Time
	gauge      gauge
	totals     totals
	baseline   baseline
	status     int // of the latest request

	turns   []turn          // a ring: request n, from 0, is at n % maxTurns
	steps   []compact.Event // the latest, oldest first
	running int             // summaries being written
	fresh   bool            // a checkpoint went into force since the latest request

	text        text
	textEvicted bool

	inRecent, inTexts *list.Element // inTexts is nil unless it holds text
}

func (c *conversation) setModel(model string) {
	if model = clip(model); model != c.model || c.searchable == "" {
		c.model, c.baseline = strings.Clone(model), baseline{} // each model has its own cache
		c.searchable = strings.ToLower(c.key.id + "\n" + model)
	}
}

// addRequest returns what the request was charged.
func (c *conversation) addRequest(r *events.Request) charge {
	chat := r.Chat
	next := turn{
		Sent:      count(chat.Sent),
		Forwarded: count(chat.Forwarded),
		Cached:    count(chat.Usage.Cached),
		Compacted: c.fresh || chat.Compaction == "new",
		Recalled:  chat.Recalled != "",
		Failed:    !succeeded(r),
	}
	if len(c.turns) < maxTurns {
		c.turns = append(c.turns, next)
	} else {
		c.turns[c.totals.Requests%maxTurns] = next
	}
	c.totals.addRequest(r)
	call := c.baseline.charge(r, next.Compacted)
	c.totals.Cost.add(call)
	c.fresh = false
	c.status, c.api = r.Status, chat.API
	c.gauge = gauge{chat.Forwarded, chat.Window, chat.Usable, chat.Warn, chat.Danger, chat.Level, chat.WindowSource, chat.Fixed, chat.Crowded, chat.Relayed}
	return call
}

// turnsInOrder returns a copy, oldest first.
func (c *conversation) turnsInOrder() []turn {
	oldest := c.totals.Requests % maxTurns // the length, until the ring is full
	return slices.Concat(c.turns[oldest:], c.turns[:oldest])
}

func (c *conversation) addStep(e *compact.Event) {
	c.totals.addCompaction(e)
	switch {
	case e.Kind == compact.EventStart:
		c.running++
	case e.Kind == compact.EventDone:
		c.fresh = true
	case endsSummary(e):
		c.running = max(c.running-1, 0)
	}

	step := *e
	step.Conversation, step.Scope, step.Model = c.key.id, c.key.scope, c.model
	step.Error = strings.Clone(clip(e.Error))
	if len(c.steps) == maxSteps {
		c.steps = slices.Delete(c.steps, 0, 1)
	}
	c.steps = append(c.steps, step)
}

// onlyFailed reports whether there is nothing to show of c but failures.
func (c *conversation) onlyFailed() bool {
	return c.running == 0 && len(c.turns) == 0 && !c.fresh &&
		!slices.ContainsFunc(c.steps, func(step compact.Event) bool { return step.Kind == compact.EventWindow })
}

// endsSummary reports whether e answers an EventStart.
func endsSummary(e *compact.Event) bool {
	// These turn down a request to compact, and leave a running compaction alone.
	refusals := []string{compact.SkipEmpty, compact.SkipNothingToDrop, compact.SkipRunning, compact.SkipStreaming, compact.SkipOnServer, compact.SkipServerCompacts}
	return e.Kind == compact.EventDrafted ||
		e.Kind == compact.EventError && e.Reason == "summarizer" ||
		e.Kind == compact.EventSkipped && !slices.Contains(refusals, e.Reason)
}

func clip(name string) string {
	return name[:min(len(name), maxNameBytes)]
}
