package thin

import (
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
)

// KeepState keeps what an agent works from, in this order: its newest plan, the
// skills and instruction files that it loaded, the user's answers, and the last failure.
func (s *Selection) KeepState(weight int) {
	s.keepNewest(&weight, all, func(st *step) string { return st.first((*call).isPlan).tool })
	s.keepNewest(&weight, all, func(st *step) string { return st.first((*call).loadsInstructions).arguments })
	s.keepNewest(&weight, instructionsIn, func(st *step) (found string) {
		for _, r := range st.results {
			for _, span := range instructionsIn(r) {
				found += r.text[span.Start:span.End]
			}
		}
		return found
	})
	s.keepNewest(&weight, all, s.answerIn)
	s.keepFailure(&weight)
}

func all(r result) []text.Span { return []text.Span{{End: len(r.text)}} }

// first returns the step's first call of a kind, or an empty one.
func (st *step) first(is func(*call) bool) call {
	for i := range st.calls {
		if is(&st.calls[i]) {
			return st.calls[i]
		}
	}
	return call{}
}

// keepNewest keeps, of the steps that have one subject, the newest. The subject of all others is empty.
func (s *Selection) keepNewest(left *int, spans func(result) []text.Span, subjectOf func(*step) string) {
	seen := map[string]bool{"": true}
	for n := range slices.Backward(s.steps) {
		if subject := subjectOf(&s.steps[n]); !seen[subject] {
			seen[subject] = true
			if !s.keep(n, spans, left) {
				s.keep(n, func(r result) []text.Span { return within(r, spans(r), *left/2) }, left)
			}
		}
	}
}

// within cuts spans down to their first lines, of about this weight.
func within(r result, spans []text.Span, weight int) []text.Span {
	if len(spans) == 0 {
		return nil
	}
	first := spans[0]
	return []text.Span{{Start: first.Start, End: first.Start + len(text.Head(r.text[first.Start:first.End], weight))}}
}

// instructionsIn finds the instruction files that a harness has added to a result.
func instructionsIn(r result) (spans []text.Span) {
	for _, block := range history.InstructionsIn(r.text) {
		start := strings.Index(r.text, block)
		spans = append(spans, text.Span{Start: start, End: start + len(block)})
	}
	return spans
}

// answerIn returns what the user said in a step's results, or nothing.
func (s *Selection) answerIn(st *step) (said string) {
	asked := st.first((*call).isQuestion).arguments
	for _, r := range st.results {
		if asked != "" || userAnswers.MatchString(text.FirstPiece(r.text, 160)) {
			said += r.text
		}
	}
	if said == "" && !st.inText && s.history.Spoken(st.to-1) != "" {
		return s.history.Spoken(st.to - 1)
	}
	return text.Join("\n", asked, said)
}

// keepFailure keeps the newest step that failed, unless it is still shown or its call has since been made again.
func (s *Selection) keepFailure(left *int) {
	made := map[string]bool{}
	for n, st := range slices.Backward(s.steps) {
		var arguments string
		for _, c := range st.calls {
			arguments += c.arguments
		}
		if slices.ContainsFunc(st.results, func(r result) bool { return len(text.Failures(r.text)) > 0 }) {
			if !made[arguments] {
				s.keep(n, failuresIn, left)
			}
			return
		}
		made[arguments] = true
	}
}

// Of a failed step's result, so many of the last failures stay, each with so many lines before it.
const mostFailures, linesBefore = 3, 4

func failuresIn(r result) []text.Span {
	lines := text.Failures(r.text)
	lines = lines[max(len(lines)-mostFailures, 0):]
	for i := range lines {
		for range linesBefore {
			if start := strings.LastIndexByte(r.text[:max(lines[i].Start-1, 0)], '\n') + 1; lines[i].Start-start <= maxOpening {
				lines[i].Start = start
			}
		}
	}
	return lines
}
