package plan

import (
	"fmt"

	"abridge/compact/internal/summary"
	"abridge/compact/internal/tuning"
)

// NearsDanger reports whether the request is past Warn, or its next turn could need a cut: with a
// step as long as one of the last few, or with a question that recalls all of recallRoom.
func (p Planner) NearsDanger(recallRoom int) bool {
	h, step := p.History, p.longestStep()
	next := step
	if recallRoom > 0 && h.LastUser(h.Len()-1) >= p.Active.Cut {
		next += int(tuning.ShortestRecall * float64(recallRoom))
	}
	load := p.loadUnder(p.Active)
	if load > p.Warn || p.Share(p.WeightUnder(p.Active)+step) > p.Danger {
		return true
	}
	return p.Share(p.WeightUnder(p.Active)+p.Recalled+next) > p.Danger && p.PrefersCut(true)
}

// recentSteps is how many exchanges show what the next may weigh.
const recentSteps = 4

// longestStep is the weight of the heaviest of the last few exchanges that the cut keeps, the first aside.
func (p Planner) longestStep() (weight int) {
	end := p.History.Len()
	for range recentSteps {
		start := p.History.CutAtOrBefore(end - 1)
		if start <= p.Active.Cut {
			break
		}
		weight, end = max(weight, p.Weigh(start, end)), start
	}
	return weight
}

// unsettledMessages is how far from the end clients put a note that moves along with each turn.
const unsettledMessages = 8

// DraftSpan is how far a summary that is drafted now must reach, for the cut at
// Danger to leave about Target. It is zero if the best there is will do. With
// exact set the span will be the cut, so it has no margin.
func (p Planner) DraftSpan(best summary.Summary, exact bool) int {
	load := p.loadUnder(p.Active)
	growth := max(p.Danger-p.Load(), 0)
	span := p.firstCut(p.aim() - growth - tuning.DraftMargin)
	if exact {
		span = p.cutNear(p.aim() - growth)
	}
	if settled := p.History.CutAtOrBefore(p.History.Len() - unsettledMessages); p.Unsettled && settled < span && p.loadAfter(settled)+growth <= p.Warn {
		span = settled
	}
	if span <= max(best.Span, p.Active.Cut) || load-p.loadAfter(span) < tuning.MinGain || p.willServe(best, span, growth) {
		return 0
	}
	return span
}

// willServe reports whether s is new, and will do for the next checkpoint about
// as well as a summary of span. A late one, made for the last, may not.
func (p Planner) willServe(s summary.Summary, span int, growth float64) bool {
	if s.Span <= max(p.Active.Summary.Span, p.Active.Cut) {
		return false
	}
	after := p.loadAfter(s.Span)
	return s.Selected || after+growth <= p.Warn || after-p.loadAfter(span) < max(p.Warn-p.Target, tuning.MinGain)
}

// Selected turns a hook's choice, made in place of span, into a cut that can be made after base.
func (p Planner) Selected(choice, span int, base summary.Summary) (int, error) {
	if choice < 0 || choice > p.History.Len() {
		return 0, fmt.Errorf("cut %d is outside the %d messages", choice, p.History.Len())
	}
	cut := p.History.CutAtOrBefore(min(choice, p.deepestCut()))
	if cut <= max(p.Active.Cut, base.Span) || cut < span && p.loadAfter(cut) > p.Danger {
		return 0, fmt.Errorf("cut %d frees too little", choice)
	}
	return cut, nil
}
