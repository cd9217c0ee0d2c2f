package compact

import (
	"context"
	"time"

	"abridge/compact/wire"
	"abridge/tokens"
)

// Policy says when and how to compact. It must not change while a Request holds it.
type Policy struct {
	// Auto compacts as conversations grow. Without it they are only measured,
	// and compacted on request.
	Auto bool
	// Past Warn a summary is drafted. Past Danger it is applied, with a cut
	// that leaves about Target. All are shares of the usable window.
	Warn, Danger, Target float64
	// MaxTokens caps every window, unless zero or a cut would cost more than it saves.
	// MaxMessages caps the messages forwarded, unless zero.
	MaxTokens, MaxMessages int
	// KeepRecent messages stay whole, if that leaves room below Warn.
	KeepRecent int
	// Wait is the longest that a chat waits for a summary before excerpts stand in.
	Wait time.Duration
	// Prompt replaces the instruction to the Summarizer, unless empty.
	Prompt string
	// SummaryRole says which message carries the summary.
	SummaryRole SummaryRole
	// RecallTokens bounds what is recalled for one message; zero turns recall off.
	RecallTokens int
	// RecallToolOutput lets programs' output be recalled too, into a user message.
	RecallToolOutput bool
	// Selector and Reviewer may be nil. They take part in summaries made in the
	// background, and not in the excerpts that stand in for a late one.
	Selector Selector
	Reviewer Reviewer
}

// DefaultPolicy returns the policy that the proxy has without a config.
func DefaultPolicy() *Policy {
	return &Policy{Auto: true, Warn: 0.75, Danger: 0.9, Target: 0.5, KeepRecent: 10, Wait: 10 * time.Second, RecallTokens: 8000}
}

// Selector chooses how many of d.Messages to drop. A choice between a
// tool call and its result moves back to the call. After an error, or a choice
// that frees too little, d.Cut stands.
type Selector func(ctx context.Context, d Draft) (cut int, err error)

// Reviewer returns the summary to store in place of d.Summary, which stands
// after an error or an empty answer.
type Reviewer func(ctx context.Context, d Draft) (summary string, err error)

// Draft is a summary that is still being written, as a Selector or a Reviewer sees it.
type Draft struct {
	Event Event
	// Messages are the JSON of each message after the leading system messages.
	// The first Cut of them are dropped.
	Messages []string
	Cut      int
	Summary  string // empty for a Selector
}

// Mode is a client's wish for one request.
type Mode int

const (
	// ModeAuto follows the Policy.
	ModeAuto Mode = iota
	// ModeOff forwards the history as it is.
	ModeOff
	// ModeForce compacts all but the recent messages now.
	ModeForce
	// ModeInForce shows the history as the last turn did, for a request that is no turn, such
	// as a count of tokens. It compacts, recalls and learns nothing.
	ModeInForce
)

// Request is one chat request on its way to a model.
type Request struct {
	History *History
	Policy  *Policy // nil for the default
	// Conversation names the request in events and gauges. It selects no summary.
	Conversation string
	// Window is what the caller knows of the model's. What the provider has shown comes first.
	Window tokens.Window
	// Ceiling caps the usable window, unless zero, for a client that would compact by itself past that.
	Ceiling int
	Mode    Mode
	// Summarizer may be called after the request has ended. Without one, summaries are extractive.
	Summarizer Summarizer
	// Continuer is set beside Summarizer if that is the chat's own model. It may be called as late.
	Continuer Continuer
	// Price is the chat model's and SummaryPrice the Summarizer's. Zero is unknown.
	Price, SummaryPrice tokens.Price
	// BindsThinking is set for a model that is known to refuse signed thinking once
	// anything before it has changed. Of others, the first such refusal shows it.
	BindsThinking bool
}

// relayedFor is why a history cannot be compacted, or nothing.
func relayedFor(h *History) string {
	if purpose := h.Purpose(); purpose == wire.HistoryOnServer || purpose == wire.ServerCompacts {
		return string(purpose)
	}
	return ""
}

// settleMode makes the mode suit what the request asks for, and returns why it cannot be compacted, if so.
func (r *Request) settleMode() (relayed string) {
	if relayed = relayedFor(r.History); relayed != "" {
		r.Mode = ModeOff
	} else if r.Mode != ModeOff && r.History.Purpose() == wire.AsksForSummary {
		r.Mode = ModeInForce
	}
	return relayed
}

// automatic reports whether the request may be compacted without being asked.
func (r *Request) automatic() bool {
	return r.Policy.Auto && r.Mode != ModeOff && r.Mode != ModeInForce
}

// drafts reports whether a summary needs more than the excerpts that can be made at once.
func (r *Request) drafts() bool {
	return r.Summarizer != nil || r.Policy.Selector != nil || r.Policy.Reviewer != nil
}
