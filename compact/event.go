package compact

import (
	"context"
	"time"
)

// EventKind says which step of a compaction an Event reports.
type EventKind string

// A model's summary is written between EventStart and one of EventDrafted,
// EventError or EventSkipped. EventDone follows when a checkpoint is
// applied, which may be many turns later, and needs no EventStart before it.
const (
	EventStart   EventKind = "start"
	EventDrafted EventKind = "drafted"
	EventDone    EventKind = "done"
	EventSkipped EventKind = "skipped"
	EventError   EventKind = "error"
)

// These are no step of a compaction.
const (
	// EventSwept reports that old recalls were dropped to make room, with no new cut.
	EventSwept EventKind = "swept"
	// EventWindow reports a change in what is believed of a model's window.
	EventWindow EventKind = "window"
	// EventCrowded reports that system messages and tools leave the history little room.
	EventCrowded EventKind = "crowded"
	// EventForgotten reports that a conversation's records have been deleted.
	EventForgotten EventKind = "forgotten"
)

// Reasons of an EventWindow.
const (
	// WindowRefused means that a refusal named the limit.
	WindowRefused = "refused"
	// WindowGuessed is a limit that binds this conversation alone.
	WindowGuessed = "guessed"
	// WindowConfirmed is a guess that a second conversation has met too.
	WindowConfirmed = "confirmed"
	// WindowAccepted means that the provider took more than it was believed to.
	WindowAccepted = "accepted"
	// WindowKnown means that the config, the upstream's report or the catalogue
	// decides again, or has changed.
	WindowKnown = "known"
	// WindowForgotten means that Engine.ForgetWindow was called. The event names no conversation and no size.
	WindowForgotten = "forgotten"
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
	// Window is the tokens now believed to fit, and WindowBefore those until now. Zero is unknown.
	Window       int `json:"window,omitempty"`
	WindowBefore int `json:"window_before,omitempty"`
	// Fixed is the tokens of system messages and tools, with EventCrowded.
	Fixed int `json:"fixed,omitempty"`
}

// reporter emits the events of one conversation.
type reporter struct {
	report              func(*Event) // may be nil
	scope               Scope
	model, conversation string
}

func (e *Engine) reporterFor(r *Request) reporter {
	return reporter{e.report, r.History.Scope(), r.History.Model(), r.Conversation}
}

// emit reports an event, of which the caller has filled in the details.
func (r *reporter) emit(event Event) Event {
	event.Time, event.Conversation, event.Scope, event.Model = time.Now(), r.conversation, r.scope.String(), r.model
	if r.report != nil {
		r.report(&event)
	}
	return event
}

// failed reports that a part has failed, unless err is nil or the caller has left.
func (r *reporter) failed(ctx context.Context, part string, err error) {
	if err != nil && ctx.Err() == nil {
		r.emit(Event{Kind: EventError, Reason: part, Error: err.Error()})
	}
}
