package compact

import "time"

// EventKind says which step of a compaction an Event reports.
type EventKind string

// A model's summary is written between EventStart and one of EventDrafted,
// EventError or EventSkipped. EventDone follows when a checkpoint goes into
// force, which may be many turns later, and needs no EventStart before it.
const (
	EventStart   EventKind = "start"
	EventDrafted EventKind = "drafted"
	EventDone    EventKind = "done"
	EventSkipped EventKind = "skipped"
	EventError   EventKind = "error"
)

// Event is one step of a compaction. It holds no conversation text.
type Event struct {
	Kind         EventKind `json:"kind"`
	Time         time.Time `json:"time"`
	Conversation string    `json:"conversation"`
	// Scope tells apart callers that use one conversation ID. It is a hash of their credentials.
	Scope string `json:"scope"`
	Model string `json:"model"`
	// Trigger is "warn", "danger" or "request".
	Trigger string `json:"trigger,omitempty"`
	// Reason is a fixed word for why a compaction was skipped. With EventError it
	// names the part that failed: "summarizer", "selector", "reviewer" or "store".
	// Only a summarizer's error ends a compaction.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	// Kept and Dropped count messages, leading system messages aside.
	Kept         int `json:"kept,omitempty"`
	Dropped      int `json:"dropped,omitempty"`
	TokensBefore int `json:"tokens_before,omitempty"`
	TokensAfter  int `json:"tokens_after,omitempty"`
	// Fallback is set when excerpts stand in for a model's summary that was wanted.
	Fallback bool `json:"fallback,omitempty"`
}
