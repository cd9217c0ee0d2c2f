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
	maxNameBytes = 200
)

// key identifies a conversation.
type key struct{ scope, id string }

func keyOf(scope, id string) key {
	return key{scope, clip(id)}
}

// turn is one request: a point on the chart.
type turn struct {
	Time      uint32 `json:"time"` // in seconds since 1970
	Sent      int32  `json:"sent"`
	Forwarded int32  `json:"forwarded"`
	Cached    int32  `json:"cached"`
	Compacted bool   `json:"compacted,omitempty"` // the first after a cut
	Swept     bool   `json:"swept,omitempty"`
	Recalled  bool   `json:"recalled,omitempty"`
	Failed    bool   `json:"failed,omitempty"`
}

// gauge says how full the window was at the latest request. It is zero until there has been one.
type gauge struct {
	Tokens int    `json:"tokens"`
	Window int    `json:"window"`
	Usable int    `json:"usable"`
	Warn   int    `json:"warn"`
	Danger int    `json:"danger"`
	Level  string `json:"level"`

	Believed tokens.Window `json:"believed"`
	Stated   tokens.Window `json:"stated"`
	// Forgotten is set if what was learned of the window has been forgotten since.
	Forgotten bool `json:"forgotten"`

	Fixed     int    `json:"fixed"`
	Crowded   bool   `json:"crowded"`
	Relayed   string `json:"relayed"`
	Compacted bool   `json:"compacted"` // the request was shortened
	Trimmed   bool   `json:"trimmed"`
}

func gaugeOf(chat *events.Chat) gauge {
	return gauge{
		Tokens: chat.Forwarded, Window: chat.Window, Usable: chat.Usable, Warn: chat.Warn, Danger: chat.Danger, Level: chat.Level,
		Believed: chat.Believed, Stated: chat.Stated,
		Fixed: chat.Fixed, Crowded: chat.Crowded, Relayed: chat.Relayed, Compacted: chat.Compaction != "none", Trimmed: chat.Trimmed,
	}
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
	key                key
	serial             int64 // a short name for it
	model, api, client string
	firstWords         string // conversation text
	// These are in lower case, for the filter: the names above, and firstWords.
	searchable, searchableText string

	active    time.Time
	continued bool // a request's history has held a reply
	gauge     gauge
	totals    totals
	baseline  baseline

	problem        problem // of the latest request, if that failed
	summaryProblem string  // why the latest summary failed, if it did

	turns     []turn // a ring: turn n, from 0, is at n % maxTurns
	turnCount int
	steps     []stepRecord // the latest, oldest first
	running   int          // summaries being written
	fresh     bool         // a checkpoint was applied since the latest request

	text        text
	textEvicted bool

	inRecent           *list.Element
	inTexts, inOneOffs *list.Element // nil unless it holds text, or is a one-off request
}

// isOneOff reports whether c has so far been no more than a question and its answer.
func (c *conversation) isOneOff() bool {
	return !c.continued && c.totals.Compactions == 0 && c.running == 0
}

// isSide reports whether a request under c's ID is no turn of it, as when a client asks for a title.
func (c *conversation) isSide(chat *events.Chat) bool {
	return chat.Opening && chat.Compaction == "none" && (c.continued || clip(chat.Model) != c.model && chat.Sent < c.gauge.Tokens)
}

// addSide returns what the request was charged.
func (c *conversation) addSide(r *events.Request) charge {
	call := new(baseline).charge(r, false)
	c.totals.addRequest(r)
	c.totals.Cost.add(call)
	return call
}

// addTurn returns what the request was charged.
func (c *conversation) addTurn(r *events.Request) charge {
	chat := r.Chat
	c.describe(r.Client, chat)
	next := turn{
		Time:      uint32(r.Time.Unix()),
		Sent:      count(chat.Sent),
		Forwarded: count(chat.Forwarded),
		Cached:    count(chat.Usage.Cached),
		Compacted: c.fresh || chat.Compaction == "new" && !chat.Swept,
		Swept:     chat.Swept,
		Recalled:  chat.Recalled != "",
		Failed:    !r.Succeeded(),
	}
	if len(c.turns) < maxTurns {
		c.turns = append(c.turns, next)
	} else {
		c.turns[c.turnCount%maxTurns] = next
	}
	c.turnCount++
	c.totals.addRequest(r)
	call := c.baseline.charge(r, next.Compacted || next.Swept)
	c.totals.Cost.add(call)
	c.fresh, c.continued, c.problem = false, c.continued || !chat.Opening, problem{}
	return call
}

// describe takes the conversation's names and its gauge from a request.
func (c *conversation) describe(client string, chat *events.Chat) {
	if client != c.client || chat.API != c.api {
		c.client, c.api, c.searchable = strings.Clone(client), chat.API, ""
	}
	c.setModel(chat.Model)
	if words := clip(chat.FirstWords); words != c.firstWords && words != "" {
		c.firstWords, c.searchableText = words, strings.ToLower(words)
	}
	c.gauge = gaugeOf(chat)
}

func (c *conversation) setModel(model string) {
	if model = clip(model); model != c.model {
		c.model, c.baseline, c.searchable = strings.Clone(model), baseline{}, "" // each model has its own cache
	}
	if c.searchable == "" {
		c.searchable = strings.ToLower(strings.Join([]string{c.key.id, c.model, c.client, c.api}, "\n"))
	}
}

// turnsInOrder returns a copy, oldest first.
func (c *conversation) turnsInOrder() []turn {
	oldest := c.turnCount % maxTurns // the length, until the ring is full
	return slices.Concat(c.turns[oldest:], c.turns[:oldest])
}

func (c *conversation) addStep(e *compact.Event) {
	c.totals.addCompaction(e)
	c.steps = withStep(c.steps, stepOf(e))
	switch {
	case e.Kind == compact.EventStart:
		c.running++
	case e.Kind == compact.EventDone:
		c.fresh = true
	case endsSummary(e):
		c.running = max(c.running-1, 0)
	}
	switch {
	case isFailedSummary(e):
		c.summaryProblem = c.steps[len(c.steps)-1].Error
	case e.Kind == compact.EventDrafted:
		c.summaryProblem = ""
	}
}

func clip(name string) string {
	return name[:min(len(name), maxNameBytes)]
}
