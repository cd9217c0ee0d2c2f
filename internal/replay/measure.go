package replay

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/internal/transcript"
	"abridge/tokens"
)

// instructionTokens is about the length of what a summary call asks for.
const instructionTokens = 300

// Settings are what a replay assumes.
type Settings struct {
	Policy *compact.Policy `json:"-"`
	// ModelSummaries prices the calls that a model's summaries would need. None is made.
	ModelSummaries bool `json:"summary_calls_estimated"`
}

// Report is the outcome for a file. Its tokens are estimates.
type Report struct {
	Settings
	// Prices are those of the first conversation.
	Prices Prices `json:"prices"`
	Totals
	Conversations []Result `json:"conversations"`
}

// Totals compare sending everything with what abridge forwards.
type Totals struct {
	Everything Bill `json:"everything"`
	Abridged   Bill `json:"abridged"`
}

// Result is the outcome for one conversation.
type Result struct {
	Number   int           `json:"number"`
	Line     int           `json:"line"`
	Title    string        `json:"title,omitempty"`
	Model    string        `json:"model,omitempty"`
	Format   string        `json:"format"`
	Messages int           `json:"messages"`
	Window   tokens.Window `json:"window"`
	// Usable is what thresholds divide: the window less the output cap, within thresholds.max_tokens.
	Usable int `json:"usable"`
	// OutgrownAt is the first turn that would not have fit whole, or zero.
	OutgrownAt int    `json:"outgrown_at"`
	Cache      Cache  `json:"cache"`
	Prices     Prices `json:"prices"`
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

// Run replays each conversation, of which there is at least one.
func Run(ctx context.Context, s Settings, all []*Conversation) (*Report, error) {
	report := &Report{Settings: s, Prices: all[0].Tariff.shares()}
	for _, c := range all {
		p := NewPlayer(s.Policy, c)
		m := NewMeter(p, s.ModelSummaries)
		err := p.Play(ctx, func(t Step) bool { m.Measure(t); return true })
		if p.Close(); err != nil {
			return nil, err
		}
		result := m.Result()
		report.Everything.add(result.Everything)
		report.Abridged.add(result.Abridged)
		report.Conversations = append(report.Conversations, result)
	}
	if slices.ContainsFunc(all, func(c *Conversation) bool { return !c.Tariff.Dollars }) {
		report.Everything.Dollars, report.Abridged.Dollars = 0, 0
	}
	return report, nil
}

// Meter measures the turns of one conversation.
type Meter struct {
	player *Player
	// pricesSummaries is Settings.ModelSummaries.
	pricesSummaries      bool
	result               Result
	everything, abridged account

	last      Turn
	forwarded []gjson.Result // the last request's messages, once compacted
	system    string         // its system prompt, in a format where that has a field
	// earlier has the last request and those that it begins with, the shortest first.
	earlier []extent
	// The tokens that the last checkpoint dropped, and those of its summary.
	dropped, summary int
}

// extent is the length of a request, or of its beginning.
type extent struct{ messages, tokens int }

// NewMeter returns a Meter for the steps that p plays.
func NewMeter(p *Player, pricesSummaries bool) *Meter {
	return &Meter{player: p, system: systemIn(p.Format, p.Fields), pricesSummaries: pricesSummaries, result: Result{
		Number: p.Number, Line: p.Line, Title: p.Title, Model: p.Model, Format: p.Format.Layout().Name, Messages: len(p.Messages), Window: p.Window,
		Cache: p.Tariff.Cache, Prices: p.Tariff.shares(), Compactions: []Compaction{},
	}}
}

// Result is the outcome so far.
func (m *Meter) Result() Result {
	m.result.Totals = Totals{m.everything.bill(m.player.Tariff), m.abridged.bill(m.player.Tariff)}
	return m.result
}

// Measure takes each step, in order.
func (m *Meter) Measure(t Step) {
	r, gauge := &m.result, t.Gauge()
	summary, notes, recalled := t.Shown()
	turn := Turn{Sent: gauge.Sent, Forwarded: gauge.Tokens, Recalled: tokens.Estimate(recalled)}
	if t.Compacted != nil {
		r.Compactions = append(r.Compactions, Compaction{len(r.Turns) + 1, t.Compacted.TokensBefore, turn.Forwarded, t.Compacted.Kept, t.Compacted.Dropped})
		if written := tokens.Estimate(summary); m.pricesSummaries && written > 0 {
			m.addSummaryCall(t.Compacted.TokensBefore, turn.Sent, turn.Forwarded-written-tokens.Estimate(notes)-turn.Recalled, gauge.Fixed, written)
		}
	}

	length, shared := t.Asked, extent{t.Asked, m.last.Forwarded}
	if gauge.Compaction != "none" {
		shared = m.sharedPrefix(t.Body().String())
		length = len(m.forwarded)
	}
	m.earlier = slices.DeleteFunc(m.earlier, func(e extent) bool { return e.messages > shared.messages })
	turn.Cached = min(shared.tokens, turn.Forwarded, m.last.Forwarded)
	if m.player.Tariff.Cache == Breakpoints {
		turn.Cached = m.longestEarlier(turn.Forwarded)
	}
	m.earlier = append(m.earlier, extent{length, turn.Forwarded})
	r.Turns, r.Usable = append(r.Turns, turn), gauge.Usable

	m.everything.addRequest(m.player.Tariff.usage(turn.Sent, m.last.Sent), m.player.Window)
	m.abridged.addRequest(m.player.Tariff.usage(turn.Forwarded, turn.Cached), m.player.Window)
	if m.everything.tooLong > 0 && r.OutgrownAt == 0 {
		r.OutgrownAt = len(r.Turns)
	}
	m.last = turn
}

// longestEarlier is the tokens of the longest of the earlier requests that has at most so many.
func (m *Meter) longestEarlier(most int) int {
	for _, e := range slices.Backward(m.earlier) {
		if e.tokens <= most {
			return e.tokens
		}
	}
	return 0
}

// addSummaryCall charges for the summary of a compaction that kept so many of the tokens sent, the fixed ones among them.
func (m *Meter) addSummaryCall(before, sent, kept, fixed, written int) {
	// Another model reads a transcript: the last summary, and what is newly dropped.
	dropped := sent - kept
	call := tokens.Usage{Prompt: m.summary + max(dropped-m.dropped, 0) + instructionTokens}
	if m.player.Tariff.OwnSummaries { // the chat's own reads the request as it was, up to the cut
		beginning := max(before-kept, 0) + fixed
		cached := min(beginning, m.last.Forwarded)
		if m.player.Tariff.Cache == Breakpoints {
			cached = m.longestEarlier(beginning)
		}
		call = m.player.Tariff.usage(beginning+instructionTokens, cached)
	}
	call.Completion = written
	m.abridged.summaries = m.abridged.summaries.Plus(call)
	m.dropped, m.summary = dropped, written
}

// sharedPrefix is what a request begins with that the last one began with too. Its messages are the whole ones.
func (m *Meter) sharedPrefix(body string) extent {
	format := m.player.Format
	before, now := m.forwarded, gjson.Get(body, format.Layout().Messages).Array()
	if m.forwarded = now; before == nil { // the last request went as it was
		for _, sent := range m.player.Messages[:min(len(now), len(m.player.Messages))] {
			before = append(before, gjson.Parse(sent))
		}
	}
	// The system prompt comes before every message, and a summary may be in it.
	lastSystem, system := m.system, systemIn(format, body)
	added := tokens.Estimate(commonPrefix(lastSystem, system)) - tokens.Estimate(systemIn(format, m.player.Fields))
	if m.system = system; system != lastSystem {
		return extent{0, m.weigh(nil) + added}
	}
	var same []string
	var partial int
	for i := range min(len(before), len(now)) {
		if before[i].Raw != now[i].Raw {
			partial = tokens.Estimate(commonPrefix(textOf(format, before[i]), textOf(format, now[i])))
			break
		}
		same = append(same, now[i].Raw)
	}
	return extent{len(same), m.weigh(same) + added + partial}
}

// weigh estimates a request with these messages, and its fields as they were saved.
func (m *Meter) weigh(messages []string) int {
	history, err := m.player.Parse(messages)
	if err != nil {
		return 0 // it cannot be: these messages have been parsed before
	}
	return history.Weight()
}

// systemIn returns the system prompt of a format whose field for it the engine may change.
func systemIn(format wire.Format, request string) string {
	if format.Layout().System == "" {
		return ""
	}
	return transcript.SystemPrompt(request)
}

func textOf(format wire.Format, message gjson.Result) string {
	m := wire.Decode(format, message.Raw)
	return m.Text()
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
