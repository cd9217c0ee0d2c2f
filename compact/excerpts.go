package compact

import (
	"slices"
	"strings"

	"abridge/tokens"
)

const (
	// A shorter sentence is mostly a greeting or an "OK".
	minMeaningful = 6
	maxExcerpt    = 240 // bytes
)

// excerpts is the extractive summary of the turns in [from, to): a line for
// each message, as many of the newest as fit in weight. It leaves out programs'
// output, because it goes into the system message.
func (h *History) excerpts(from, to, weight int) string {
	var lines []string
	for i := to - 1; i >= from; i-- {
		sentence := firstMeaningful(h.spoken(i))
		if sentence == "" {
			continue
		}
		line := "- " + h.turns[i].role.String() + ": " + defused(sentence)
		if weight -= tokens.Estimate(line) + 1; weight < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}

// firstMeaningful is the first sentence of some length, or else the longest.
func firstMeaningful(text string) (best string) {
	bestWeight := 0
	for sentence := range proseOf(text) {
		if weight := tokens.Estimate(sentence); weight > bestWeight {
			best, bestWeight = sentence, weight
		}
		if bestWeight >= minMeaningful {
			break
		}
	}
	if len(best) > maxExcerpt {
		return firstPiece(best, maxExcerpt) + "…"
	}
	return best
}
