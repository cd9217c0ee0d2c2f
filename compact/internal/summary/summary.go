// Package summary sums up the older messages of a history, with a model or by excerpts.
package summary

import (
	"context"
	"errors"
)

// Summary sums up the first Span messages. It may reach past the cut of the
// checkpoint that takes it up, which leaves the cut to be chosen when the request
// that needs it is known. Its JSON is stored.
type Summary struct {
	Span int    `json:"span"`
	Text string `json:"text"`
	// Selected is set when a hook chose Span, which is then the cut too.
	Selected bool `json:"selected,omitempty"`
	// SkipsSystem is set if no model that had a part in Text read a system message.
	SkipsSystem bool `json:"skips_system,omitempty"`
	// LikenessKey is where its Likeness is filed, so that the two are deleted together.
	LikenessKey [24]byte `json:"likeness,omitzero"`
}

// Summarizer is a model that writes summaries.
type Summarizer interface {
	// Summarize answers a prompt, which holds the transcript and the instruction.
	// It returns ErrCutShort or a *TooLongError where they apply.
	Summarize(ctx context.Context, prompt string) (string, error)
	// Window is the model's window in tokens, or zero to take the chat's.
	Window(ctx context.Context) int
}

// ErrCutShort means that a summary ran into the model's output limit.
var ErrCutShort = errors.New("the summary was cut short")

// TooLongError means that the model refused a prompt for its length.
type TooLongError struct {
	Window int // zero if the model did not say
}

func (*TooLongError) Error() string { return "the summarizer refused the prompt as too long" }
