package eval

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
)

// Report is the outcome of an evaluation.
type Report struct {
	// Conversations counts those that outgrew their window. The others are in no figure.
	Conversations int      `json:"conversations"`
	Figures       []Figure `json:"figures"`
	// Cost is that of the recorded turns, summaries included, as a share of the whole history's.
	Cost map[string]float64 `json:"cost"`
	// Summaries is "model" or "excerpts". After a call that failed, excerpts stand in.
	Summaries       string `json:"summaries"`
	Compactions     int    `json:"compactions"`
	FailedSummaries int    `json:"failed_summaries"`
	// TooLong counts the tasks that were left out, as the server refused a view for its length.
	TooLong int `json:"too_long"`
}

// Measure names what a Figure measures.
type Measure struct {
	Name    string `json:"name"`
	Percent bool   `json:"-"`
}

// Figure is one measure of each view.
type Figure struct {
	Measure
	Samples int                 `json:"samples"`
	Views   map[string]Estimate `json:"views"`
	// OverNewest is abridge's lead, task by task.
	OverNewest Estimate `json:"abridge_less_newest"`
	// GapClosed is that lead as a share of the whole history's. It is nil if the whole history has no clear lead.
	GapClosed *Estimate `json:"gap_closed"`
}

// totals gather the conversations.
type totals struct {
	recall, blockMisses      series
	scored                   []series // by Scorer
	cost                     scores
	outgrown, compactions    int
	failedSummaries, tooLong int
}

func (t *totals) add(p *played) {
	if len(p.result.Compactions) == 0 {
		return
	}
	t.recall.add(p.recall)
	t.blockMisses.add(p.blockMisses)
	t.cost[Whole] += float64(p.result.Everything.Cost)
	t.cost[Newest] += p.newestCost
	t.cost[Abridge] += float64(p.result.Abridged.Cost)
	t.outgrown++
	t.compactions += len(p.result.Compactions)
	t.failedSummaries += p.failedSummaries
}

// report is nil if there is nothing to compare.
func (t *totals) report(s Settings) *Report {
	if t.outgrown == 0 {
		return nil
	}
	r := &Report{
		Conversations: t.outgrown, Cost: map[string]float64{}, Summaries: "excerpts",
		Compactions: t.compactions, FailedSummaries: t.failedSummaries, TooLong: t.tooLong,
	}
	if s.Summarizer != nil {
		r.Summaries = "model"
	}
	for i, scorer := range s.Scorers {
		r.add(scorer.Measure(), t.scored[i])
	}
	r.add(Measure{Name: "recall", Percent: true}, t.recall)
	r.add(Measure{Name: "block misses", Percent: true}, t.blockMisses)
	for _, view := range []View{Whole, Newest, Abridge} {
		r.Cost[view.String()] = t.cost[view] / t.cost[Whole]
	}
	return r
}

func (r *Report) add(m Measure, s series) {
	if len(s) == 0 {
		return
	}
	b := s.bootstrap()
	f := Figure{
		Measure: m, Samples: s.size(), Views: map[string]Estimate{}, GapClosed: b.gapClosed(),
		OverNewest: b.estimate(func(means scores) float64 { return means[Abridge] - means[Newest] }),
	}
	for view := range views {
		f.Views[view.String()] = b.estimate(func(means scores) float64 { return means[view] })
	}
	r.Figures = append(r.Figures, f)
}

const fewSamples = 20

// String lays out the report for a terminal.
func (r *Report) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s outgrew the window, with %s. In brackets are 95%% intervals.\n\n",
		english.Plural(r.Conversations, "conversation", ""), english.Plural(r.Compactions, "compaction", ""))
	table := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	row := func(name string, cell func(Figure) string, cost string) {
		fmt.Fprint(table, name)
		for _, f := range r.Figures {
			fmt.Fprint(table, "\t", cell(f))
		}
		fmt.Fprintf(table, "\t%s\n", cost)
	}
	row("", func(f Figure) string { return f.Name }, "cost")
	for view := range views {
		cost := ""
		if share, ok := r.Cost[view.String()]; ok {
			cost = fmt.Sprintf("%.2f", share)
		}
		row(view.String(), func(f Figure) string { return f.Views[view.String()].format(f.Percent) }, cost)
	}
	row("abridge - newest", func(f Figure) string { return f.OverNewest.format(f.Percent) }, "")
	row("gap closed", func(f Figure) string {
		if f.GapClosed == nil {
			return "no clear gap"
		}
		return f.GapClosed.format(true)
	}, "")
	row("samples", func(f Figure) string { return fmt.Sprint(f.Samples) }, "")
	_ = table.Flush() // like any other printing

	if slices.ContainsFunc(r.Figures, func(f Figure) bool { return f.Samples < fewSamples }) {
		fmt.Fprintf(&out, "\nWith under %d samples, an interval is too narrow to trust.\n", fewSamples)
	}
	if r.Summaries == "excerpts" {
		out.WriteString("\nExcerpts stood in for a model's summaries.\n")
	}
	if r.FailedSummaries > 0 {
		fmt.Fprintf(&out, "\n%s failed or gave no summary, and excerpts stood in.\n", english.Plural(r.FailedSummaries, "summary call", ""))
	}
	if r.TooLong > 0 {
		fmt.Fprintf(&out, "\nThe server refused %s as too long; a lower --history avoids that.\n", english.Plural(r.TooLong, "more task", ""))
	}
	return out.String()
}

func (e Estimate) format(percent bool) string {
	if percent {
		return fmt.Sprintf("%.1f%% (%.0f to %.0f)", 100*e.Value, 100*e.Low, 100*e.High)
	}
	return fmt.Sprintf("%.3f (%.2f to %.2f)", e.Value, e.Low, e.High)
}
