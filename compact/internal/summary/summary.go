// Package summary sums up the older messages of a history, with a model or by excerpts.
package summary

import (
	"context"
	"errors"

	"abridge/compact/internal/history"
	"abridge/compact/wire"
)

// Summary sums up the first Span messages. It may reach past the cut of the
// checkpoint that takes it up, which leaves the cut to be chosen when the request
// that needs it is known. Its JSON is stored.
type Summary struct {
	Span int    `json:"span"`
	Text string `json:"text"`
	// Selected is set when a hook chose Span, which is then the cut too.
	Selected bool `json:"selected,omitempty"`
}

// Summarizer is a model that writes summaries.
type Summarizer interface {
	// Summarize answers a prompt, which holds the transcript and the instruction.
	// It returns ErrCutShort or a *TooLongError where they apply.
	Summarize(ctx context.Context, prompt string) (string, error)
	// Window is the model's window in tokens, or zero to take the chat's.
	Window(ctx context.Context) int
}

// Continuer is a chat's own model, which can write a summary from its prompt cache.
type Continuer interface {
	// Continue answers a sequel. After any error, the Summarizer is given a transcript instead.
	Continue(ctx context.Context, s Sequel) (string, error)
}

// Sequel is a request that begins as the chat's last one did, and then asks for a summary.
type Sequel struct {
	// Request has the chat's top-level fields as the client sent them.
	Request *history.History
	// Body returns the sequel, with edits to those fields.
	Body func(edits ...wire.Edit) wire.Body
	// Tokens estimates its prompt, and Cached the part that the chat's last request began with.
	Tokens, Cached int
	// Answer is the most tokens that the summary is asked to have.
	Answer int
}

// ErrCutShort means that a summary ran into the model's output limit.
var ErrCutShort = errors.New("the summary was cut short")

// TooLongError means that the model refused a prompt for its length.
type TooLongError struct {
	Window int // zero if the model did not say
}

func (*TooLongError) Error() string { return "the summarizer refused the prompt as too long" }
