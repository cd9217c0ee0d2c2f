package text

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"abridge/tokens"
)

// MarkerWeight covers the longest note of what was left out.
const MarkerWeight = 24

// Clip takes the middle out of text that is heavier than weight, marker included.
// It takes whole lines, unless they are so long that much room would go unused.
func Clip(text string, weight int) string {
	if tokens.Estimate(text) <= weight {
		return text
	}
	if weight <= MarkerWeight {
		return ""
	}
	head, tail := ends(text, weight-MarkerWeight)
	return text[:head] + marker(text[:head], text[head:tail], text[tail:]) + text[tail:]
}

// ends returns where a head ends and a tail starts that weigh no more than room together. The text weighs more.
func ends(text string, room int) (headEnd, tailStart int) {
	head := Head(text, room*3/5)
	rest := text[len(head):]
	tailLength := fitting(len(rest)-1, room-tokens.Estimate(head), func(from, to int) string { return rest[len(rest)-to : len(rest)-from] })
	start := RuneEnd(rest, len(rest)-tailLength)
	if next := strings.IndexByte(rest[start-1:], '\n'); next >= 0 && next <= tailLength/3 {
		start += next
	}
	return len(head), len(head) + start
}

// Head is the start of text within weight, in whole lines unless they are long.
func Head(text string, weight int) string {
	head := text[:RuneStart(text, fitting(len(text), weight, func(from, to int) string { return text[from:to] }))]
	if end := strings.LastIndexByte(head, '\n') + 1; len(head) < len(text) && end >= len(head)*2/3 {
		return head[:end]
	}
	return head
}

// fitting returns how many of length bytes fit in weight, in linear time. piece returns some of them.
func fitting(length, weight int, piece func(from, to int) string) int {
	const stride = 1024
	for from := 0; from < length; from += stride {
		to := min(from+stride, length)
		cost := tokens.Estimate(piece(from, to)) + 1 // a piece may be dearer beside its neighbour
		if cost > weight {
			return from + sort.Search(to-from, func(n int) bool { return tokens.Estimate(piece(from, from+n+1)) >= weight })
		}
		weight -= cost
	}
	return length
}

// marker says what is gone from between head and tail, on a line of its own.
func marker(head, gone, tail string) string {
	first := strings.Count(head, "\n") + 1
	lines := strings.TrimSuffix(gone, "\n")
	more := strings.Count(lines, "\n")
	// A model reads on by the numbers that it sees, which a header or an offset shifts.
	if n := lineNumber(lines); more > 0 && n > 0 && lineNumber(lines[strings.LastIndexByte(lines, '\n')+1:]) == n+more {
		first = n
	}
	last := first + more
	switch {
	case (head == "" || strings.HasSuffix(head, "\n")) && (tail == "" || strings.HasSuffix(gone, "\n")):
		return fmt.Sprintf("[... lines %d to %d left out to fit ...]\n", first, last)
	case first < last:
		return fmt.Sprintf("\n[... from within line %d to line %d left out to fit ...]\n", first, last)
	}
	return fmt.Sprintf("\n[... %d characters left out to fit ...]\n", utf8.RuneCountInString(gone))
}

var numbered = regexp.MustCompile(`^ *L?(\d{1,9})(?:[:|\t→]| \|)`)

// lineNumber is the one that a file viewer has put at the start of text, or zero.
func lineNumber(text string) (n int) {
	if match := numbered.FindStringSubmatch(text); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

// LevelFor is the highest weight to which the heavier of weights can be cut so that all add up to total.
func LevelFor(weights []int, total int) int {
	for i, weight := range slices.Sorted(slices.Values(weights)) {
		if level := total / (len(weights) - i); weight > level {
			return level
		}
		total -= weight
	}
	return slices.Max(append(weights, 0))
}
