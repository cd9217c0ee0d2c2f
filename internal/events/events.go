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
	Client   string // the program's name, if it gives one
	Status   int    // 499 if the client left first
	Error    string // the proxy's own failure, if any
	// Cause is a fixed word for why the request failed, whatever its status: the code of the proxy's own
	// error, or one of those below. ProviderCode is the provider's own word for its error, if it gave one.
	Cause, ProviderCode string

	// At most one of these is set.
	Chat    *Chat   // a chat request that was read
	Unread  *Unread // one that was refused or relayed before that
	Compact *Chat   // the history of a POST /v1/compact, as it would now be forwarded
}

// The causes of failures that are not the proxy's own.
const (
	CauseProviderError = "provider_error"
	CauseTooLong       = "provider_too_long"
	CauseErrorInReply  = "error_in_reply" // under a status of 2xx
	CauseStreamCut     = "stream_cut"
)

// Succeeded reports whether the client got a whole, good reply.
func (r *Request) Succeeded() bool { return r.Status/100 == 2 && r.Error == "" && r.Cause == "" }

// Unread is what the headers tell of a chat request. Its fields are as in Chat, but Conversation may be empty.
type Unread struct{ Conversation, Scope, API string }

// Chat is what the proxy made of one chat request.
type Chat struct {
	Conversation string // chosen by the client
	Scope        string // as in compact.Event
	Model        string // chosen by the client
	API          string // chat, responses or messages
	Streamed     bool
	// Opening is set if the history holds no reply yet, as with a first question or a client's request for a title.
	Opening bool
	// Relayed is why the request could not be compacted, or empty.
	Relayed string

	Sent      int          // prompt tokens as the client sent them; an estimate if compacted
	Forwarded int          // prompt tokens as forwarded; an estimate if Usage is zero
	Usage     tokens.Usage // as the provider reported it

	// Price is the model's if Priced is set. It may be zero even so.
	Price  tokens.Price
	Priced bool

	// Stated is the model's window as the config, the upstream or the catalogue has it, and Believed as replies have left it.
	Stated, Believed tokens.Window
	// Window is Believed, or thresholds.max_tokens if that is lower. Usable is the part that the
	// thresholds, Warn and Danger, divide. All are in tokens, and zero if the window is unknown.
	Window, Usable, Warn, Danger int
	// Fixed is the tokens of system messages and tools. Crowded says that they leave the history little room.
	Fixed   int
	Crowded bool

	Level      string        // ok, warn, danger or unknown
	Compaction string        // none, new or reused
	Swept      bool          // it is new only in that old recalls were dropped
	Trimmed    bool          // a message was too long to go whole
	Waited     time.Duration // for a summary
	Retries    int           // after the provider refused or truncated the request

	// Conversation text, as the model saw it. It must reach no log, metric or disk.
	// Summary and Notes are the same strings from one compaction to the next.
	Summary, Notes, Recalled string
	// FirstWords are the user's, and as private.
	FirstWords string
}

// Outgrown reports whether the history as sent is known to be more than the model takes.
func (c *Chat) Outgrown() bool {
	limit := c.Believed.Usable(0)
	return limit > 0 && c.Sent > limit
}

// SummaryCall is one call of the proxy's own to the summarizing model, failed or not.
type SummaryCall struct {
	Conversation, Scope string
	Model, API          string
	Duration            time.Duration
	Usage               tokens.Usage // estimated if a successful call reported none
	Price               tokens.Price // as in Chat
	Priced              bool
	// A call that was Aborted, on request or by a shutdown, has not Failed.
	Failed, Aborted bool
}

// Sink receives events on the goroutines that serve requests, so it must be
// quick and safe for concurrent use. It may keep strings, but not the pointers.
type Sink interface {
	Request(*Request)
	SummaryCall(*SummaryCall)
	Compaction(*compact.Event)
}

// Forwarded is a chat request whose history was changed, offered once the provider has answered.
// It holds the buffer that the request was read into, so keeping it copies nothing.
type Forwarded struct {
	Time                time.Time
	Conversation, Scope string
	// Compare returns conversation text, which is valid until Release.
	Compare func() []compact.Compared
	Bytes   int // of memory, until Release
	// Release must be called once, and not during Compare.
	Release func()
}

// Keeper takes over each Forwarded. Like a Sink, it must be quick and safe for concurrent use.
type Keeper interface{ Keep(*Forwarded) }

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
