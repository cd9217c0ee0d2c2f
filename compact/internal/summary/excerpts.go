package summary

import (
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
	"abridge/tokens"
)

// Excerpts is the extractive summary of the messages in [from, to): a line for
// each, as many of the newest as fit in weight. It leaves out programs' output.
func Excerpts(h *history.History, from, to, weight int) string {
	var lines []string
	for i := to - 1; i >= from; i-- {
		sentence := text.Excerpt(h.Spoken(i))
		if sentence == "" {
			continue
		}
		line := "- " + h.Label(i) + ": " + text.Defuse(sentence)
		if weight -= tokens.Estimate(line) + 1; weight < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}
