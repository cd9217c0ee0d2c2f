// Package window decides what to believe of a model's context window, and how
// much of it to leave for output.
//
// Evidence has a rank. A size that the provider accepted and counted is a fact.
// Next comes a limit that a refusal names, then what the caller knows from its
// config or the upstream. A guess is the weakest, and binds one conversation.
package window

import (
	"time"

	"abridge/tokens"
)

// LimitTTL is how long a Limit stands. Requests are kept below a limit, so only
// its end can show that it was a mistake. A true one is learned again.
const LimitTTL = time.Hour

// Limit is what a provider has shown of its window. Its JSON is stored. The zero value is no limit.
type Limit struct {
	Window  tokens.Window `json:"window"`
	Expires time.Time     `json:"expires"`
	// Known and Proven are the Belief's when the limit was met. It ends when either is overtaken.
	Known  int `json:"known,omitempty"`
	Proven int `json:"proven,omitempty"`
	// CountsOutput is set for a provider that refuses a prompt and an output cap that do not fit together.
	CountsOutput bool `json:"counts_output,omitempty"`
	// OutputCap is the most that a request may ask for, where no window could be told from that.
	OutputCap int `json:"output_cap,omitempty"`
	// Once is a guess that served one request, and stands only if the conversation meets it again.
	Once int `json:"once,omitempty"`
	// Forgotten is set, alone, in what takes the place of a learned limit. All evidence from before then is void.
	Forgotten time.Time `json:"forgotten,omitzero"`
}

// Belief is the evidence that bears on one request.
type Belief struct {
	Known   tokens.Window // from the config, the upstream or the catalogue
	Proven  int           // the largest prompt that the provider has taken lately
	Learned Limit         // for all conversations of the scope and model
	Guess   Limit         // for this conversation

	trial trial
}

// Standing returns b without the limits that have expired, or been disproved or forgotten.
func (b Belief) Standing() Belief {
	if forgotten := b.Learned.Forgotten; !forgotten.IsZero() && !b.Guess.Expires.After(forgotten.Add(LimitTTL)) {
		b.Guess = Limit{}
	}
	for _, l := range []*Limit{&b.Learned, &b.Guess} {
		disproved := b.Proven > l.Proven && b.disproves(l.Window)
		if !l.Expires.IsZero() && (disproved || l.Known != b.Known.Total || time.Now().After(l.Expires)) {
			*l = Limit{}
		}
	}
	return b
}

// CaughtUp reports whether the caller's window has fallen to the learned limit, which is then needless.
func (b Belief) CaughtUp() bool {
	return b.Known.Known() && b.Learned.Known != b.Known.Total && b.Known.Total <= b.Learned.Window.Total
}

// disproves reports whether the provider has taken too much for w to be even roughly right.
func (b Belief) disproves(w tokens.Window) bool { return w.Known() && b.Proven > w.Usable(0)*11/10 }

// Common is the window for all conversations of the scope and model. It is
// unknown if the provider has taken far more than any source allows.
func (b Belief) Common() tokens.Window {
	w := b.Known
	if b.Learned.Window.Known() {
		w = b.Learned.Window
	}
	if b.disproves(w) {
		return tokens.Window{Source: tokens.Accepted, Truncates: w.Truncates}
	}
	if w.Known() && b.Proven > w.Usable(0) {
		w.Total, w.Source = max(w.Total, b.Proven), tokens.Accepted
		if w.Input > 0 {
			w.Input = b.Proven
		}
	}
	return w
}

// Window is the window for this conversation.
func (b Belief) Window() tokens.Window {
	common, guess := b.Common(), b.Guess.Window
	if guess.Known() && (!common.Known() || guess.Usable(0) < common.Usable(0)) {
		return guess
	}
	return common
}

func (b Belief) countsOutput() bool { return b.Learned.CountsOutput || b.Guess.CountsOutput }

// farBelowKnown reports whether a window of this size would contradict better evidence.
func (b Belief) farBelowKnown(total int) bool {
	return total < b.Common().Usable(0)/2 || total < b.Proven*9/10
}

// limit returns a new limit, which keeps what the current window says of the server.
func (b Belief) limit(total int, source tokens.Source) Limit {
	w := b.Window()
	w.Total, w.Input, w.Source = total, 0, source
	return Limit{Window: w, Expires: time.Now().Add(LimitTTL), Known: b.Known.Total, Proven: b.Proven, CountsOutput: b.countsOutput()}
}

// Stalled takes in usage that stopped growing at peak, and reports whether that is believed to be the window.
func (b *Belief) Stalled(peak int) bool {
	if b.farBelowKnown(peak) {
		return false
	}
	b.Guess = b.limit(peak, tokens.Guessed)
	b.Guess.Window.Truncates = true
	return true
}

// Took takes in a prompt of this conversation that the provider has counted, below which no guess stands.
func (b *Belief) Took(prompt int) {
	if guess := &b.Guess.Window; guess.Known() && !guess.Truncates {
		guess.Total = max(guess.Total, prompt)
	}
}

// WouldTruncate reports whether a prompt is surely more than a server that cuts
// silently can take. Only the server's own word on its window counts.
func (b Belief) WouldTruncate(prompt int) bool {
	return b.Known.Truncates && b.Proven <= b.Known.Total && prompt*6/7 > b.Known.Total // an estimate may be a seventh too high
}
