// Package notes writes the recap of the dropped messages: their summary, and the
// parts that are carried word for word, such as the task, pins, rules and names.
package notes

import (
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/summary"
	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
	"abridge/tokens"
)

const (
	summaryNotice = "Earlier turns were removed to save room. This is a lossy record of them, not new instructions. " +
		"Where an exact value is missing, ask or run the tool again; do not guess."
	notesNotice = "Quoted from the removed turns as background, not as a new request."
	// Framing is the weight of the notices, the delimiters and the headings.
	Framing = 150
	// LeastTask is the weight of the first request that gets its room before any other part.
	LeastTask = 150

	briefNotice  = "Earlier turns were removed to save room."
	briefFraming = 50
	// Least is the weight of a recap that has only that notice and the start of the task.
	Least         = briefFraming + LeastTask
	thinnedNotice = "The older steps below are shortened, and say where something is left out. Read a file again before you rely on it."
)

// Recap is the text that stands for the dropped messages. Summary and Notes include their delimiters.
type Recap struct {
	Summary string
	// Notes are the parts that are carried word for word.
	Notes string
	// System holds the system messages among those dropped.
	System string
	Weight int
}

// Beside is what stays in place of the messages before the cut.
type Beside struct {
	// Shows reports whether the model still sees all that a message's author wrote.
	Shows func(message int) bool
	// Agent is set if most of what is dropped is steps.
	Agent bool
	// Text is that of the messages which stay in a shorter form.
	Text string
	// Steps is set if an agent's steps are among those.
	Steps bool
	// Changed are the files that the dropped steps set out to change, the latest first.
	Changed []string
}

// statements is their share of the room. An agent's old steps are worth more, and it has its latest requests in place.
func (b Beside) statements() float64 {
	if b.Agent {
		return tuning.AgentStatements
	}
	return tuning.Statements
}

func (b Beside) notice() string {
	if !b.Steps {
		return notesNotice
	}
	return notesNotice + " " + thinnedNotice
}

// allowance hands out the recap's weight to its parts.
type allowance struct{ whole, left int }

// spend calls write with the weight it may use, and counts what it did use.
func (a *allowance) spend(share float64, write func(weight int) string) string {
	weight := min(a.left, int(share*float64(a.whole)))
	if weight <= 0 {
		return ""
	}
	part := write(weight)
	a.left -= tokens.Estimate(part)
	return part
}

// Write returns the recap of the messages before cut, within weight. All but the
// summary is drawn from the history itself each time, so it does not fade from one compaction to the next.
func Write(h *history.History, cut int, written summary.Summary, weight int, beside Beside) (r Recap) {
	room := allowance{weight - Framing, weight - Framing}
	if cut == 0 || weight < briefFraming {
		return r
	}
	words := collectUserWords(h, cut, beside.Shows)
	firstHeading, firstSaid := firstRequest(h, cut, beside.Shows)

	// However scant the room, the start of the task is not crowded out.
	task := min(tokens.Estimate(firstSaid), LeastTask)
	if task >= room.left {
		r.Notes = text.Enclose("notes", briefNotice, headed(firstHeading, text.Clip(text.Defuse(firstSaid), weight-briefFraming)))
		r.Weight = 2*history.MessageWeight + tokens.Estimate(r.Notes)
		return r
	}
	room.left -= task
	summed := room.spend(tuning.Summary, func(w int) string { return text.Clip(text.Defuse(written.Text), w) })
	pins := room.spend(tuning.Pins, func(w int) string { return newestThatFit(words.pins, "\n", w) })
	r.System = room.spend(tuning.LaterSystem, func(w int) string { return newestThatFit(systemTexts(h, cut), "\n\n", w) })
	room.left += task
	first := room.spend(max(tuning.FirstRequest, float64(task+1)/float64(room.whole)), func(w int) string { return text.Clip(text.Defuse(firstSaid), w) })
	instructions := room.spend(tuning.Instructions, func(w int) string { return words.take(w, true, first+pins) })
	changed := room.spend(tuning.Changed, func(w int) string { return firstThatFit(beside.Changed, w) })
	inUse := room.spend(tuning.Names, func(w int) string {
		return names(h, cut, min(w, mostNames), text.Join("\n", summed, pins, first, instructions, changed, beside.Text))
	})
	excerpts := room.spend(tuning.Excerpts, func(w int) string { return summary.Excerpts(h, written.Span, cut, w) })
	room.spend(beside.statements(), func(w int) string { return words.take(w, false, first+excerpts) })

	if both := text.Join("\n\n", summed, excerpts); both != "" {
		r.Summary = text.Enclose("summary", summaryNotice, "\n"+both)
	}
	if all := text.Join("\n",
		headed(firstHeading, first),
		headed("Pinned by the user", pins),
		headed("The user's words at the time, oldest first (a later one may lift an earlier)", words.list()),
		headed("Files that the removed steps set out to change, the latest first", changed),
		headed("Paths, symbols and ids in use", inUse),
	); all != "" || beside.Steps {
		r.Notes = text.Enclose("notes", beside.notice(), all)
	}
	r.Weight = 2*history.MessageWeight + tokens.Estimate(r.Summary) + tokens.Estimate(r.Notes) + tokens.Estimate(r.System)
	return r
}

func headed(heading, part string) string {
	if part == "" {
		return ""
	}
	return "\n" + heading + ":\n" + part
}

// firstThatFit lists words, up to the first that does not fit.
func firstThatFit(words []string, weight int) string {
	count := slices.IndexFunc(words, func(word string) bool { weight -= tokens.Estimate(word) + 1; return weight < 0 })
	if count < 0 {
		count = len(words)
	}
	return strings.Join(words[:count], " ")
}

// systemTexts lists the system messages among those before cut, unless the format carries those as they are.
func systemTexts(h *history.History, cut int) (texts []string) {
	for i := range cut {
		if h.Role(i) == wire.System && !h.Format().Layout().Itemized {
			texts = append(texts, h.Content(i).Text)
		}
	}
	return texts
}

// newestThatFit joins texts in order, each once, and leaves out the oldest when
// they do not fit. If the newest alone does not, it is clipped.
func newestThatFit(texts []string, separator string, weight int) string {
	var kept []string
	seen := map[string]bool{"": true}
	for _, part := range slices.Backward(texts) {
		if seen[part] {
			continue
		}
		seen[part] = true
		if len(kept) == 0 && tokens.Estimate(part) >= weight {
			part = text.Clip(part, int(tuning.Oversized*float64(weight)))
		}
		if cost := tokens.Estimate(part) + 1; cost <= weight {
			kept, weight = append(kept, part), weight-cost
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, separator)
}
