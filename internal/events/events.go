// Package events is the one stream of what the proxy did, which the log, the
// metrics and the dashboard all read.
package events

import (
	"time"

	"abridge/compact"
	"abridge/tokens"
)

// Request is one client request, reported once its reply has ended.
type Request struct {
	Time     time.Time
	Duration time.Duration
	Method   string
	Path     string // without the query, which may hold a key
	Status   int    // 499 if the client left first
	Error    string // the proxy's own failure, if any
	Chat     *Chat  // nil unless a chat request was forwarded
}

// Chat is what the proxy made of one chat request.
type Chat struct {
	Conversation string // chosen by the client
	Scope        string // as in compact.Event
	Model        string // chosen by the client
	API          string // chat, responses or messages
	Streamed     bool
	// Relayed is why the request could not be compacted, or empty.
	Relayed string

	Sent      int          // prompt tokens as the client sent them; an estimate if compacted
	Forwarded int          // prompt tokens as forwarded; an estimate if Usage is zero
	Usage     tokens.Usage // as the provider reported it

	// Price is the model's if Priced is set. It may be zero even so.
	Price  tokens.Price
	Priced bool

	// Stated is the window as the config, the upstream or the catalogue has it, and
	// Cap is thresholds.max_tokens, which Window below never exceeds. Zero is none.
	Stated tokens.Window
	Cap    int
	// Window is the model's; Usable is the part that the thresholds, Warn and
	// Danger, divide. All are in tokens, and zero if the window is unknown.
	Window, Usable, Warn, Danger int
	WindowSource                 tokens.Source
	// Fixed is the tokens of system messages and tools. Crowded says that they leave the history little room.
	Fixed   int
	Crowded bool

	Level      string        // ok, warn, danger or unknown
	Compaction string        // none, new or reused
	Waited     time.Duration // for a summary
	Retries    int           // after the provider refused or truncated the request

	// Conversation text, as the model saw it. It must reach no log, metric or disk.
	// Summary and Notes are the same strings from one compaction to the next.
	Summary, Notes, Recalled string
}

// Outgrown reports whether the history as sent is known to be more than the model takes.
func (c *Chat) Outgrown() bool {
	limit := c.Stated.Usable(0)
	if c.WindowSource != c.Stated.Source && c.Window != c.Cap { // the provider has shown another
		limit = c.Window
	}
	return limit > 0 && c.Sent > limit
}

// SummaryCall is one call of the proxy's own to the summarizing model, failed or not.
type SummaryCall struct {
	Conversation, Scope string
	Model               string
	Duration            time.Duration
	Usage               tokens.Usage // estimated if a successful call reported none
	Price               tokens.Price // as in Chat
	Priced              bool
	Failed              bool
}

// Sink receives events on the goroutines that serve requests, so it must be
// quick and safe for concurrent use. It may keep strings, but not the pointers.
type Sink interface {
	Request(*Request)
	SummaryCall(*SummaryCall)
	Compaction(*compact.Event)
}

// Sinks passes each event to all of its members.
type Sinks []Sink

// Request implements Sink.
func (all Sinks) Request(r *Request) {
	for _, sink := range all {
		sink.Request(r)
	}
}

// SummaryCall implements Sink.
func (all Sinks) SummaryCall(c *SummaryCall) {
	for _, sink := range all {
		sink.SummaryCall(c)
	}
}

// Compaction implements Sink.
func (all Sinks) Compaction(e *compact.Event) {
	for _, sink := range all {
		sink.Compaction(e)
	}
}
