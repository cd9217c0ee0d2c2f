package window

import (
	"sync"
	"time"

	"abridge/tokens"
)

// provenTTL lets a fact end, since a server can be restarted with a smaller window.
const provenTTL = time.Hour

// throttleTTL is long, as an account's limits seldom change.
const throttleTTL = 24 * time.Hour

// Evidence is what the conversations of one scope have shown of one model. The
// zero value is ready, and it is safe for concurrent use.
type Evidence struct {
	mu          sync.Mutex
	known       int // the caller's window when the rest was gathered
	proven      int
	provenUntil time.Time
	calibration tokens.Calibration

	suspect Limit  // the latest guess that no second conversation has met
	witness string // the conversation that made it

	forgotten time.Time

	announced    bool
	last         int // the window that was announced
	crowdedUntil time.Time

	bindsThinking  bool
	throttledUntil time.Time
}

// RefusedThinking notes that the provider refused signed thinking as stale.
func (e *Evidence) RefusedThinking() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.bindsThinking = true
}

// BindsThinking reports whether it ever has.
func (e *Evidence) BindsThinking() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.bindsThinking
}

// Throttle notes that the provider refused a request that was larger than the operator's cap, as over an account's limit.
func (e *Evidence) Throttle() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.throttledUntil = time.Now().Add(throttleTTL)
}

// Throttled reports whether it has lately.
func (e *Evidence) Throttled() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Now().Before(e.throttledUntil)
}

// Proven is the largest prompt that the provider has taken lately, while the caller knew this window.
func (e *Evidence) Proven(known tokens.Window) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.known != known.Total || time.Now().After(e.provenUntil) {
		e.known, e.proven = known.Total, 0
	}
	return e.proven
}

// Forget drops what has been shown of the window, unless that was done already for this time.
func (e *Evidence) Forget(at time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !at.Equal(e.forgotten) {
		e.forgotten, e.proven, e.suspect = at, 0, Limit{}
	}
}

// Slope is the model's tokens per unit of weight, and whether that has been shown.
func (e *Evidence) Slope() (float64, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.calibration.Slope()
}

// Counted takes in the provider's count of a request. A count may be inflated,
// so it proves only as much as the request's text accounts for.
func (e *Evidence) Counted(conversation string, r tokens.Reading) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calibration.Add(conversation, r)
	slope, _ := e.calibration.Slope()
	if size := min(r.Tokens, int(slope*float64(r.Sure()))); size >= e.proven {
		e.proven, e.provenUntil = size, time.Now().Add(provenTTL)
	}
}

// Vote takes in a conversation's guess. If another has made about the same, it
// returns the limit that then binds them all.
func (e *Evidence) Vote(conversation string, guess Limit) (Limit, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	lower, higher := e.suspect, guess
	if lower.Window.Total > higher.Window.Total {
		lower, higher = higher, lower
	}
	// Guesses from refusals are coarse, but a server truncates every prompt at about one size.
	agree := higher.Window.Total <= 2*lower.Window.Total
	if guess.Window.Truncates {
		agree = higher.Window.Total <= lower.Window.Total*11/10
	}
	if !agree || conversation == e.witness || time.Now().After(e.suspect.Expires) {
		e.suspect, e.witness = guess, conversation
		return Limit{}, false
	}
	e.suspect, e.proven = Limit{}, min(e.proven, higher.Window.Usable(0))
	higher.Window.Source, higher.Proven = tokens.Learned, e.proven
	return higher, true
}

// Announce notes the window now believed, and returns the one before if that was another.
func (e *Evidence) Announce(w tokens.Window) (before int, changed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before, now := e.last, w.Usable(0)
	changed = e.announced && before != now
	e.last, e.announced = now, true
	return before, changed
}

// NewlyCrowded notes that a request left its history little room, and reports whether it is the first for a while.
func (e *Evidence) NewlyCrowded() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.crowdedUntil) {
		return false
	}
	e.crowdedUntil = time.Now().Add(time.Hour)
	return true
}
