package compact

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/tokens"
)

// A shorter line is quickly written again, and a longer one is data. In bytes.
const minSnippet, maxSnippet = 28, 200

type snippet struct {
	line        string
	turn, place int // where it was last written
	worth       float64
}

// snippets lists the lines of code that the assistant wrote most often in the
// turns before cut, in their order, within weight. An agent goes on reusing its
// scripts and commands, for which a list of names cannot stand in.
func (h *History) snippets(cut, weight int) string {
	var all []snippet
	found := map[string]int{} // by the line without its indentation
	for i := cut - 1; i >= 0 && h.weight(i+1, cut) < ledgerReach*weight; i-- {
		if h.turns[i].role != roleAssistant {
			continue
		}
		place := 0
		for line := range codeLines(h.content(i)) {
			bare := strings.TrimSpace(line)
			if len(bare) < minSnippet || len(line) > maxSnippet {
				continue
			}
			at, ok := found[bare]
			if !ok {
				at, found[bare] = len(all), len(all)
				all = append(all, snippet{line: line, turn: i, place: place})
			}
			all[at].worth += 1 / float64(100+cut-i)
			place++
		}
	}
	for c := range h.staying(cut) {
		for _, lines := range []iter.Seq[string]{codeLines(c), strings.Lines(c.text)} {
			for line := range lines {
				if at, ok := found[strings.TrimSpace(line)]; ok {
					all[at].worth = 0
				}
			}
		}
	}

	slices.SortStableFunc(all, func(a, b snippet) int { return cmp.Compare(b.worth, a.worth) })
	count := 0
	for ; count < len(all) && all[count].worth > 0; count++ {
		if weight -= tokens.Estimate(all[count].line) + 1; weight < 0 {
			break
		}
	}
	slices.SortFunc(all[:count], func(a, b snippet) int { return cmp.Or(a.turn-b.turn, a.place-b.place) })
	lines := make([]string, count)
	for i := range lines {
		lines[i] = all[i].line
	}
	return defused("\n" + strings.Join(lines, "\n"))[1:]
}

// codeLines yields the lines of a message's code blocks and of the text in its calls' arguments.
func codeLines(c content) iter.Seq[string] {
	var code []string
	for i, part := range strings.Split(c.text, "```") {
		if i%2 == 1 {
			code = append(code, part)
		}
	}
	for call := range strings.Lines(c.calls) {
		_, arguments, _ := strings.Cut(call, " ")
		gjson.Parse(arguments).ForEach(func(_, value gjson.Result) bool {
			code = append(code, value.Str)
			return true
		})
	}
	return strings.SplitSeq(strings.Join(code, "\n"), "\n")
}
