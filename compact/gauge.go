package compact

import (
	"cmp"
	"time"

	"abridge/compact/internal/tuning"
	"abridge/tokens"
)

// Gauge is how full a request is, and what was done to it.
type Gauge struct {
	// Tokens is the prompt as forwarded: the provider's count, or else an estimate.
	Tokens int `json:"tokens"`
	// Sent estimates the prompt as the client sent it.
	Sent int `json:"sent"`
	// Window is the model's, and Usable the part that thresholds divide. Zero is unknown.
	Window int `json:"window,omitempty"`
	Usable int `json:"usable,omitempty"`
	// Level is ok, warn, danger or unknown.
	Level string `json:"level"`
	// Compaction is none, new or reused. Swept says that it is new only in that old recalls were dropped.
	Compaction string `json:"compaction"`
	Swept      bool   `json:"-"`
	// ThinkingRemoved says that the provider refused signed thinking as stale, and the request now goes without.
	ThinkingRemoved bool `json:"-"`
	// Relayed is why the request cannot be compacted, or empty.
	Relayed string `json:"relayed,omitempty"`
	// Trimmed, Shortened and Lowered say that a tool result, a user's message or the output cap was cut down.
	Trimmed   bool          `json:"-"`
	Shortened bool          `json:"-"`
	Lowered   bool          `json:"-"`
	Waited    time.Duration `json:"-"`
	// Believed is the model's window before Policy.MaxTokens lowers it, with how it came to be known.
	Believed tokens.Window `json:"-"`
	// Fixed is the tokens of system messages and tools. Crowded says that they leave the history little room.
	Fixed   int  `json:"-"`
	Crowded bool `json:"-"`
}

func (m *meter) gauge() Gauge {
	w := m.window.belief.Window()
	g := Gauge{
		Tokens: cmp.Or(m.counted, m.tokens()), Window: lower(w.Total, m.policy.MaxTokens), Usable: m.usable, Level: "ok", Compaction: "none",
		Trimmed: m.trimmed, Shortened: m.shortened, Lowered: m.caps.forwarded < m.caps.asked, Waited: m.waited,
		Swept: m.overlay.swept && m.active.made == nil, ThinkingRemoved: m.thinkingRefused,
		Relayed: m.relayed, Believed: w, Fixed: m.fixedTokens(),
	}
	g.Crowded = m.usable > 0 && float64(g.Fixed) > tuning.Crowded*float64(m.usable)
	g.Sent = g.Tokens + int(float64(m.scale.Weigh(m.sent)-m.scale.Weigh(m.size))*m.scale.Density)
	switch share := float64(g.Tokens) / float64(m.usable); {
	case m.usable == 0:
		g.Level = "unknown"
	case share > m.policy.Danger:
		g.Level = "danger"
	case share > m.policy.Warn:
		g.Level = "warn"
	}
	switch {
	case m.rewrites():
		g.Compaction = "new"
	case m.active.record != nil:
		g.Compaction = "reused"
	}
	return g
}
