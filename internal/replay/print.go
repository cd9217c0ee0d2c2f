package replay

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// maxListed is how many compactions are printed one by one.
const maxListed = 10

// String lays out the report for a terminal: one conversation in detail, or a row for each of many.
func (r *Report) String() string {
	var out strings.Builder
	if len(r.Conversations) == 1 {
		r.Conversations[0].print(&out)
	} else {
		r.printEach(&out)
	}
	all, ours := r.Everything, r.Abridged
	rows := []string{
		"\teverything\tabridged\tchange",
		compared("largest request", all.Largest, ours.Largest),
		compared("prompt tokens", all.Tokens, ours.Tokens),
		compared("not cached", all.Tokens-all.Cached, ours.Tokens-ours.Cached),
	}
	if r.ModelSummaries {
		rows = append(rows, "summary calls\t0\t"+comma(ours.SummaryRead+ours.SummaryWritten)+"\t")
	}
	rows = append(rows, compared("cost", all.Cost, ours.Cost))
	if all.Dollars > 0 {
		rows = append(rows, fmt.Sprintf("in dollars\t$%.4f\t$%.4f\t%s", all.Dollars, ours.Dollars, change(all.Dollars, ours.Dollars)))
	}
	printTable(&out, rows)
	r.printNotes(&out)
	return out.String()
}

func (r *Result) print(out io.Writer) {
	if r.Title != "" {
		fmt.Fprintln(out, brief(r.Title))
	}
	fmt.Fprintf(out, "%s in %s, %s.\n", counted(r.Messages, "message"), counted(len(r.Turns), "turn"), counted(len(r.Compactions), "compaction"))
	if r.Window.Known() {
		fmt.Fprintf(out, "The window is %s tokens (%s), of which prompts may use %s.\n\n", comma(r.Window.Total), r.Window.Source, comma(r.Usable))
	} else {
		fmt.Fprintf(out, "The window is unknown; thresholds.max_tokens sets %s.\n\n", comma(r.Usable))
	}
	r.printChart(out)
	if len(r.Compactions) == 0 {
		return
	}
	rows := []string{"compaction at turn\ttokens before\tafter\tmessages kept\tdropped in all"}
	for _, c := range r.Compactions[:min(len(r.Compactions), maxListed)] {
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%d\t%d", c.Turn, comma(c.Before), comma(c.After), c.Kept, c.Dropped))
	}
	if more := len(r.Compactions) - maxListed; more > 0 {
		rows = append(rows, fmt.Sprintf("and %d more", more))
	}
	printTable(out, rows)
}

func (r *Report) printEach(out io.Writer) {
	fmt.Fprintf(out, "%s. --conversation N shows one in detail.\n", counted(len(r.Conversations), "conversation"))
	rows := []string{"N\tline\tturns\twindow\toutgrown at\tcompactions\ttokens\tcost"}
	for _, c := range r.Conversations {
		outgrown := "-"
		if c.OutgrownAt > 0 {
			outgrown = comma(c.OutgrownAt)
		}
		row := fmt.Sprintf("%d\t%d\t%d\t%s\t%s\t%d\t%s\t%s", c.Number, c.Line, len(c.Turns), comma(c.Usable), outgrown,
			len(c.Compactions), change(c.Everything.Tokens, c.Abridged.Tokens), change(c.Everything.Cost, c.Abridged.Cost))
		if c.Title != "" {
			row += asideMark + brief(c.Title)
		}
		rows = append(rows, row)
	}
	printTable(out, rows)
}

// brief is a title on one short line.
func brief(title string) string {
	return fmt.Sprintf("%.60s", strings.Join(strings.Fields(title), " "))
}

func (r *Report) printNotes(out io.Writer) {
	fmt.Fprintln(out)
	if n := r.Everything.TooLong; n > 0 && len(r.Conversations) == 1 {
		fmt.Fprintf(out, "Sending everything would not have fit from turn %d on; its cost is as if it had.\n", r.Conversations[0].OutgrownAt)
	} else if n > 0 {
		fmt.Fprintf(out, "Sending everything would not have fit in %s; its cost is as if it had.\n", counted(n, "turn"))
	}
	if n := r.Abridged.TooLong; n > 0 {
		fmt.Fprintf(out, "Even through abridge, %s would not have fit.\n", counted(n, "turn"))
	}
	fmt.Fprintln(out, "Tokens are estimates. Cost is in fresh input tokens, "+r.describeCache())
	if r.Everything.Dollars == 0 {
		fmt.Fprintln(out, "For dollars, give each model a price under models in the config.")
	}
	if r.ModelSummaries {
		fmt.Fprintln(out, "No model was called: excerpts stood in for summaries, and their calls are estimated.")
	} else {
		fmt.Fprintln(out, "Summaries are extractive, as configured, and cost nothing.")
	}
}

func (r *Report) describeCache() string {
	first := r.Conversations[0]
	switch {
	case slices.ContainsFunc(r.Conversations, func(c Result) bool { return c.Cache != first.Cache || c.Prices != first.Prices }):
		return "at each model's own prices and kind of cache."
	case first.Cache == Breakpoints:
		return fmt.Sprintf("with cached ones at %.3g and written ones at %.3g (--cache breakpoints).", first.Prices.Cached, first.Prices.Written)
	}
	return fmt.Sprintf("with cached ones at %.3g (--cache prefix).", first.Prices.Cached)
}

// asideMark begins text that follows a row's cells, and is not aligned.
const asideMark = "\n"

// printTable takes rows of cells between tabs.
func printTable(out io.Writer, rows []string) {
	fmt.Fprintln(out)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		cells, aside, _ := strings.Cut(row, asideMark)
		fmt.Fprintln(table, strings.TrimRight(cells+"\t  "+aside, " "))
	}
	_ = table.Flush() // like any other printing
}

func compared(what string, all, ours int) string {
	return strings.Join([]string{what, comma(all), comma(ours), change(all, ours)}, "\t")
}

func change[T int | float64](from, to T) string {
	if from == to {
		return "0%"
	}
	return fmt.Sprintf("%+.1f%%", 100*float64(to-from)/float64(from))
}

func comma(n int) string { return humanize.Comma(int64(n)) }

func counted(n int, noun string) string { return english.Plural(n, noun, "") }
