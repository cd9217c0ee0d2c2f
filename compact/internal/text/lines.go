package text

import (
	"regexp"
	"slices"
	"strings"

	"abridge/tokens"
)

// Span is a range of bytes.
type Span struct{ Start, End int }

// Keep returns the spans of text, which are in order, with a marker for each gap.
func Keep(text string, spans []Span) string {
	var out strings.Builder
	written := 0
	for _, s := range append(slices.Clip(spans), Span{len(text), len(text)}) {
		if gone := text[written:max(s.Start, written)]; len(gone) > shortestGap {
			out.WriteString(marker(text[:written], gone, text[s.Start:]))
			written = s.Start
		}
		out.WriteString(text[written:max(s.End, written)])
		written = max(s.End, written)
	}
	return out.String()
}

// shortestGap is in bytes. A marker would save nothing on less.
const shortestGap = 60

var (
	failureHints = []string{"rror", "ERR", "FAIL", "ailed", "xception", "raceback", "anic", "atal", "xit", "eturn", "E  "}
	// A failure is said at the start of a line, or after a place. Source code that handles one says it elsewhere.
	failureLine = regexp.MustCompile(`^(?:[\w.$]*(?:Error|Exception)\b(?::|$)|(?:--- |E +|npm |\W{1,4})?(?:FAIL|ERR|FATAL)|Traceback \(|` +
		`(?i:error|fatal|panic|failed)\b(?:\[\w+\])?[: ]|E {2,}\S|\S+:? (?i:error)\b[: ]|.{0,80}\b[1-9]\d* (?:tests? )?failed\b|` +
		`(?i:.{0,40}(?:exit|return)(?:ed)?[ _]?(?:with )?(?:code|status)\W{1,3}-?[1-9]))`)
)

// Failures returns the lines of a program's output that report a failure.
func Failures(output string) (lines []Span) {
	start := 0
	for line := range strings.Lines(output) {
		head := FirstPiece(line, 200)
		if slices.ContainsFunc(failureHints, func(hint string) bool { return strings.Contains(head, hint) }) && failureLine.MatchString(strings.TrimRight(head, "\r\n")) {
			lines = append(lines, Span{start, start + len(head)})
		}
		start += len(line)
	}
	return lines
}

// ClipOutput is Clip for a program's output. Up to half of weight goes to the last failures in what would be left out.
func ClipOutput(output string, weight int) string {
	if tokens.Estimate(output) <= weight {
		return output
	}
	head, tail := ends(output, weight/2-MarkerWeight)
	var spans []Span
	left := weight / 2
	for _, line := range slices.Backward(Failures(output)) {
		if cost := tokens.Estimate(output[line.Start:line.End]) + MarkerWeight; line.Start >= head && line.End <= tail && cost <= left {
			spans, left = append(spans, line), left-cost
		}
	}
	if spans == nil {
		return Clip(output, weight)
	}
	slices.Reverse(spans)
	return Keep(output, slices.Concat([]Span{{0, head}}, spans, []Span{{tail, len(output)}}))
}
