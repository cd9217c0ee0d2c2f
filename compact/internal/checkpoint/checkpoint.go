// Package checkpoint holds what stands for the older part of a history, and shows a history under it.
package checkpoint

import (
	"fmt"
	"sync"

	"abridge/compact/internal/history"
	"abridge/compact/internal/summary"
	"abridge/compact/internal/tuning"
	"abridge/tokens"
)

// Checkpoint says what stands for the older part of a history. It never changes,
// so neither does the prefix that is forwarded while it is active. Its JSON is stored.
type Checkpoint struct {
	// Span is the number of messages that it was made from, and that a history must
	// begin with for it to apply. Those before Cut are left out.
	Span int `json:"span"`
	Cut  int `json:"cut"`
	// SummaryText, Notes, System and Weight are those of its recap.
	SummaryText string `json:"summary"`
	Notes       string `json:"carried"`
	System      string `json:"system,omitempty"`
	Trims       []Trim `json:"trims,omitempty"`
	Weight      int    `json:"weight"`
	// Carried are messages before Cut that stay whole, and Thinned the JSON of those that
	// stay in a shorter form, which Weight includes. Version 1 has neither.
	Carried []int            `json:"whole,omitempty"`
	Thinned []history.Change `json:"thinned,omitempty"`
	// Summary is the one that the next builds on.
	Summary summary.Summary `json:"account"`
	// Usable is the tokens that system messages and tools left of the window when
	// it was made, and Density the scale then. Recall is sized by them, so it is
	// the same on every replica and in every round of a tool loop.
	Usable  int     `json:"usable"`
	Density float64 `json:"density"`
	// Window is the one that an automatic checkpoint was made to fit, or else zero.
	Window int `json:"window,omitempty"`

	preparing sync.Once
	prepared  prepared
	naming    sync.Once
	id        uint64
}

// Trim shortens one kept message to at most Weight.
type Trim struct {
	Message int `json:"turn"`
	Weight  int `json:"weight"`
}

// None is the checkpoint of a history that goes as it is.
var None = &Checkpoint{}

// ID tells c from the checkpoints that show a history otherwise. How it is computed is part of the stored format.
func (c *Checkpoint) ID() uint64 {
	c.naming.Do(func() {
		sum := history.Fingerprint{}.Extend(fmt.Sprint(c.Span, c.Cut, c.Trims, c.Carried), c.SummaryText, c.Notes, c.System)
		for _, m := range c.Thinned {
			sum = sum.Extend(m.Text)
		}
		c.id = sum.Short()
	})
	return c.id
}

// AppliesTo reports whether c, which matches the start of h, leaves h an exchange to answer.
func (c *Checkpoint) AppliesTo(h *history.History) bool {
	return c.Cut == 0 || c.Cut <= h.LastCut() && h.CanCut(c.Cut)
}

// OutgrownBy reports whether c cuts needlessly, as it was made for a much smaller
// window or for counts that were far too high. The density now may be zero for unknown.
func (c *Checkpoint) OutgrownBy(window int, density float64) bool {
	miscounted := density > 0 && c.Density > 1.5 && c.Density >= 2*density
	return c.Window > 0 && (window >= int(tuning.Outgrown*float64(c.Window)) || miscounted && window >= c.Window)
}

// Size is that of h under c.
func (c *Checkpoint) Size(h *history.History) tokens.Size {
	size := h.SizeFrom(c.Cut)
	size.Weight += c.Weight
	for _, i := range c.Carried {
		size = size.Plus(h.Size(i, i+1))
	}
	for _, m := range c.Thinned {
		size = size.Plus(h.Signed(m.Message, m.Message+1))
	}
	for _, trim := range c.Trims {
		size = size.Minus(h.Trimmable(trim.Message))
		size.Weight += trim.Weight
	}
	return size
}

// RecallRoom is the most weight that recall may have under c, given a bound in tokens.
func (c *Checkpoint) RecallRoom(most int) int {
	if c.Cut == 0 {
		return 0
	}
	return int(float64(min(most, int(tuning.Recall*float64(c.Usable)))) / c.Density)
}

// Bytes is about the memory that c holds.
func (c *Checkpoint) Bytes() int {
	size := 2*(len(c.SummaryText)+len(c.Notes)+len(c.System)) + len(c.Summary.Text)
	for _, m := range c.Thinned {
		size += len(m.Text)
	}
	for _, trim := range c.Trims {
		size += 5 * trim.Weight
	}
	return size
}
