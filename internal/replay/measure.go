package replay

import (
	"context"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/tokens"
)

// outputPrice is that of a summary's own tokens, as a multiple of its model's input price.
const outputPrice = 4

// Settings are what a replay assumes.
type Settings struct {
	Policy *compact.Policy `json:"-"`
	Prices Prices          `json:"prices"`
	// ModelSummaries prices the calls that a model's summaries would need. None is made.
	ModelSummaries bool `json:"summary_calls_estimated"`
}

// Prices are shares of the price of one fresh input token of the chat's model, the unit of all costs.
type Prices struct {
	Cached  float64 `json:"cached"`
	Summary float64 `json:"summary"`
}

// Report is the outcome for a file. Its tokens are estimates.
type Report struct {
	Settings
	Totals
	Conversations []Result `json:"conversations"`
}

// Totals compare sending everything with what abridge forwards.
type Totals struct {
	Everything Bill `json:"everything"`
	Abridged   Bill `json:"abridged"`
}

// Bill sums the prompts of one way to send. Replies cost the same either way, and are left out.
type Bill struct {
	Tokens  int `json:"tokens"`
	Cached  int `json:"cached"` // of Tokens
	Largest int `json:"largest"`
	// TooLong counts the requests that are larger than the window.
	TooLong int `json:"too_long"`
	// Summary calls read and write these tokens.
	SummaryRead    int `json:"summary_read"`
	SummaryWritten int `json:"summary_written"`
	Cost           int `json:"cost"`
}

// Result is the outcome for one conversation.
type Result struct {
	Number   int           `json:"number"`
	Line     int           `json:"line"`
	Model    string        `json:"model,omitempty"`
	Messages int           `json:"messages"`
	Window   tokens.Window `json:"window"`
	// Usable is what thresholds divide: the window less the output cap, within thresholds.max_tokens.
	Usable int `json:"usable"`
	// OutgrownAt is the first turn that would not have fit whole, or zero.
	OutgrownAt int `json:"outgrown_at"`
	Totals
	Compactions []Compaction `json:"compactions"`
	Turns       []Turn       `json:"turns"`
}

// Turn is one request, in tokens.
type Turn struct {
	Sent      int `json:"sent"`
	Forwarded int `json:"forwarded"`
	Cached    int `json:"cached"`   // of Forwarded
	Recalled  int `json:"recalled"` // of Forwarded
}

// Compaction is a checkpoint going into force. Kept and Dropped count messages.
type Compaction struct {
	Turn    int `json:"turn"`
	Before  int `json:"tokens_before"`
	After   int `json:"tokens_after"`
	Kept    int `json:"kept"`
	Dropped int `json:"dropped"`
}

// Run replays each conversation.
func Run(ctx context.Context, s Settings, all []*Conversation) (*Report, error) {
	report := &Report{Settings: s}
	for _, c := range all {
		m := meter{Settings: s, player: newPlayer(s.Policy, c)}
		m.result = Result{Number: c.number, Line: c.line, Model: c.Model, Messages: len(c.messages), Window: c.Window, Compactions: []Compaction{}}
		if err := m.play(ctx, func(t *compact.Turn) bool { m.measure(t); return true }); err != nil {
			return nil, err
		}
		report.Everything.add(m.result.Everything, s.Prices)
		report.Abridged.add(m.result.Abridged, s.Prices)
		report.Conversations = append(report.Conversations, m.result)
	}
	return report, nil
}

func (b *Bill) add(more Bill, p Prices) {
	b.Tokens += more.Tokens
	b.Cached += more.Cached
	b.Largest = max(b.Largest, more.Largest)
	b.TooLong += more.TooLong
	b.SummaryRead += more.SummaryRead
	b.SummaryWritten += more.SummaryWritten
	b.Cost = b.Tokens - b.Cached + int(math.Round(p.Cached*float64(b.Cached)+p.Summary*float64(b.SummaryRead+outputPrice*b.SummaryWritten)))
}

// meter measures the turns of one conversation.
type meter struct {
	Settings
	*player
	result Result

	last      Turn
	forwarded []gjson.Result // the last request's messages, once compacted
	// The tokens that the last checkpoint dropped, and those of its summary.
	dropped, summary int
}

func (m *meter) measure(t *compact.Turn) {
	r, gauge := &m.result, t.Gauge()
	summary, notes, recalled := t.Shown()
	turn := Turn{Sent: gauge.Sent, Forwarded: gauge.Tokens, Cached: m.last.Forwarded, Recalled: tokens.Estimate(recalled)}
	if gauge.Compaction != "none" {
		turn.Cached = min(m.sharedPrefix(t.Body().String()), turn.Forwarded, m.last.Forwarded)
	}
	r.Turns, r.Usable = append(r.Turns, turn), gauge.Usable

	everything, abridged := m.bill(turn.Sent, m.last.Sent), m.bill(turn.Forwarded, turn.Cached)
	if everything.TooLong > 0 && r.OutgrownAt == 0 {
		r.OutgrownAt = len(r.Turns)
	}
	if gauge.Compaction == "new" {
		r.Compactions = append(r.Compactions, Compaction{len(r.Turns), m.done.TokensBefore, turn.Forwarded, m.done.Kept, m.done.Dropped})
		// A summary is written from the last one and from what is newly dropped.
		if written := tokens.Estimate(summary); m.ModelSummaries && written > 0 {
			dropped := turn.Sent - (turn.Forwarded - written - tokens.Estimate(notes) - turn.Recalled)
			abridged.SummaryRead, abridged.SummaryWritten = m.summary+max(dropped-m.dropped, 0), written
			m.dropped, m.summary = dropped, written
		}
	}
	r.Everything.add(everything, m.Prices)
	r.Abridged.add(abridged, m.Prices)
	m.last = turn
}

func (m *meter) bill(size, cached int) Bill {
	b := Bill{Tokens: size, Cached: cached, Largest: size}
	if m.Window.Known() && size > m.Window.Usable(0) {
		b.TooLong = 1
	}
	return b
}

// sharedPrefix is how many tokens a request begins with that the last one began with too.
func (m *meter) sharedPrefix(body string) int {
	before, now := m.forwarded, gjson.Get(body, "messages").Array()
	if m.forwarded = now; before == nil { // the last request went as it was
		for _, sent := range m.messages[:min(len(now), len(m.messages))] {
			before = append(before, gjson.Parse(sent.raw))
		}
	}
	var same []string
	var partial int
	for i := range min(len(before), len(now)) {
		if before[i].Raw != now[i].Raw {
			partial = tokens.Estimate(commonPrefix(before[i].Get("content").Str, now[i].Get("content").Str))
			break
		}
		same = append(same, now[i].Raw)
	}
	prefix, err := m.engine.Parse(wire.Chat, []byte(m.opening+strings.Join(same, ",")+"]}"), compact.Scope{}, len(same))
	if err != nil {
		return 0 // it cannot be: these messages have been parsed before
	}
	return prefix.Weight() + partial
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
