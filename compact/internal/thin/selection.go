// Package thin chooses the messages before a cut that stay in their own place and role: the task in hand, an
// agent's working state, and its old calls with the blocks of their results that it is likeliest to need again.
package thin

import (
	"slices"

	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
	"abridge/tokens"
)

// Selection is what has been chosen so far. Each method that adds to it keeps to a weight.
type Selection struct {
	history *history.History
	cut     int
	scale   tokens.Scale
	window  int // as weight

	steps   []step // of the whole history
	dropped int    // how many of them end before the cut

	// whole has the messages that stay as they are, and reworded those that stay as a shorter text.
	whole    map[int]bool
	reworded map[int]string
	// kept has, for each step that stays, the spans that stay of each of its results.
	kept map[int][][]text.Span
	// weight is that of all but the messages that are carried anyway, which weigh carried.
	weight, carried int
}

// New returns an empty Selection for a cut, beside messages that are carried whole anyway.
func New(h *history.History, cut int, carried []int, scale tokens.Scale, window int) *Selection {
	s := &Selection{history: h, cut: cut, scale: scale, window: window, whole: map[int]bool{}, reworded: map[int]string{}, kept: map[int][][]text.Span{}}
	for _, i := range carried {
		s.whole[i], s.carried = true, s.carried+scale.Weigh(h.Size(i, i+1))
	}
	if cut > 0 {
		s.steps = stepsOf(h)
	}
	for s.dropped < len(s.steps) && s.steps[s.dropped].to <= cut {
		s.dropped++
	}
	return s
}

// IsAgent reports whether most of what the cut drops is steps.
func (s *Selection) IsAgent() bool {
	weight := 0
	for _, st := range s.steps[:s.dropped] {
		weight += s.history.Size(st.from, st.to).Weight
	}
	return weight > s.history.Size(0, s.cut).Weight/2
}

// Weight is about that of all that has been chosen.
func (s *Selection) Weight() int { return s.weight }

// Shows reports whether the model still sees all that the author of message i wrote.
func (s *Selection) Shows(i int) bool {
	if s.history.Role(i) == wire.Tool { // the user's words beside results are never thinned
		n, _ := slices.BinarySearchFunc(s.steps, i+1, func(st step, to int) int { return st.to - to })
		if _, kept := s.kept[n]; kept && s.steps[n].from <= i {
			return true
		}
	}
	return i >= s.cut || i == s.history.Opener(s.cut) || s.whole[i] || s.reworded[i] != "" && s.reworded[i] == s.history.Content(i).Said
}

// mayKeep reports whether step n can be added.
func (s *Selection) mayKeep(n int) bool {
	st := &s.steps[n]
	_, taken := s.kept[n]
	return n < s.dropped && !taken && !st.tied && !s.whole[st.from] && !s.Shows(st.to-1)
}

// keep adds step n with these spans of its results, if that fits in what is left of a weight.
func (s *Selection) keep(n int, spans func(r result) []text.Span, left *int) bool {
	if !s.mayKeep(n) {
		return false
	}
	cost, all := s.bareWeight(n), make([][]text.Span, len(s.steps[n].results))
	for i, r := range s.steps[n].results {
		all[i] = spans(r)
		for _, span := range all[i] {
			cost += tokens.Estimate(r.text[span.Start:span.End])
		}
	}
	if !s.spend(cost, left) {
		return false
	}
	s.kept[n] = all
	return true
}

func (s *Selection) spend(cost int, left *int) bool {
	if cost > *left {
		return false
	}
	*left, s.weight = *left-cost, s.weight+cost
	return true
}

// noteWeight covers a marker or a note of ours.
const noteWeight = 12

// bareWeight is about that of step n with no more of its results than their first lines.
func (s *Selection) bareWeight(n int) int {
	st, h := &s.steps[n], s.history
	weight := noteWeight + (st.to-st.from)*history.MessageWeight + s.scale.Weigh(h.Signed(st.from, st.to))
	for i := st.from; i < st.to; i++ {
		if i < st.answers {
			weight += tokens.Estimate(gist(h.Content(i).Said))
		} else {
			weight += tokens.Estimate(h.Spoken(i))
		}
	}
	for _, c := range st.calls {
		weight += tokens.Estimate(c.tool) + tokens.Estimate(c.arguments)
	}
	for _, r := range st.results {
		weight += tokens.Estimate(r.text[:opening(r.text).End]) + noteWeight
	}
	return weight
}

// Changed lists the files that the dropped steps set out to change, the latest first.
func (s *Selection) Changed() (files []string) {
	seen := map[string]bool{}
	for _, st := range slices.Backward(s.steps[:s.dropped]) {
		for _, c := range st.calls {
			for _, file := range c.changed {
				if !seen[file] {
					seen[file], files = true, append(files, file)
				}
			}
		}
	}
	return files
}

// replyBefore is the first message of the assistant's reply that ends before message i, or i if that has calls or there is none.
func (s *Selection) replyBefore(i int) int {
	h, from := s.history, i
	for from > 0 && h.Role(from-1) == wire.Assistant && (from == i || !h.CanCut(from)) {
		if from--; h.Content(from).Calls != "" {
			return i
		}
	}
	return from
}
