package plan

import (
	"abridge/compact/internal/summary"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
)

// deepestCut is the last cut to consider: the start of the newest exchange. Only if
// that cannot be made to fit may some of it go, and never its last message.
func (p Planner) deepestCut() int {
	h := p.History
	cut := h.UnseenCut()
	smallest := p.shareWith(cut, p.trimsTo(cut, minTrimmed, false), 0)
	if cut < p.Active.Cut || smallest > p.ceiling(1-p.free()) || p.load(0, h.CountFrom(cut)) > p.Danger {
		cut = h.LastCut()
	}
	return max(cut, p.Active.Cut)
}

// firstCut is the first cut after the active one that leaves at most load, or else the last there is.
func (p Planner) firstCut(load float64) int {
	last := p.deepestCut()
	for cut := p.Active.Cut + 1; cut < last; cut++ {
		if p.History.CanCut(cut) && p.loadAfter(cut) <= load {
			return cut
		}
	}
	return last
}

// recentCut is the last cut that keeps KeepRecent messages, or else the active one.
func (p Planner) recentCut() int {
	for cut := min(p.History.Len()-p.KeepRecent, p.deepestCut()); cut > p.Active.Cut; cut-- {
		if p.History.CanCut(cut) {
			return cut
		}
	}
	return p.Active.Cut
}

// cutNear plans to leave about load. It keeps the recent messages if they leave
// room below Warn, and a good part of them if not.
func (p Planner) cutNear(load float64) int {
	deep, recent := p.firstCut(load), p.pastLongSteps(p.recentCut())
	switch {
	case deep <= recent:
		return deep
	case recent > p.Active.Cut && p.leavesRoom(recent):
		return recent
	}
	cut, end := deep, p.History.Len()
	for earlier := cut - 1; earlier > p.Active.Cut && p.Share(p.Weigh(cut, end)) < tuning.LeastTail; earlier-- {
		if p.History.CanCut(earlier) {
			if !p.leavesRoom(earlier) {
				break
			}
			cut = earlier
		}
	}
	return cut
}

// pastLongSteps moves a cut on through an agent's recent steps while enough of them stay. Thinned, they say more in the same room.
func (p Planner) pastLongSteps(cut int) int {
	h, last := p.History, p.deepestCut()
	for later := cut + 1; later <= last && p.Share(p.Weigh(later, h.Len())) >= tuning.RecentSteps; later++ {
		if h.CanCut(later) && p.endsStep(later) {
			cut = later
		}
	}
	return cut
}

// endsStep reports whether a cut comes after a tool's result or at a program's output.
func (p Planner) endsStep(cut int) bool {
	return cut > 0 && (p.History.Role(cut-1) == wire.Tool || p.History.DeclaresOutput(cut))
}

// leavesRoom reports whether the conversation can go on for a while after a cut,
// if the recap shrinks as far as it does for recent messages.
func (p Planner) leavesRoom(cut int) bool {
	return p.Share(p.weightFrom(cut)+p.leastRecap()) < p.highestLoad() && (p.MaxMessages == 0 || p.History.CountFrom(cut)+2 <= p.MaxMessages)
}

// cutOnRequest drops all but the recent messages.
func (p Planner) cutOnRequest() int {
	if recent := p.recentCut(); p.leavesRoom(recent) {
		return recent
	}
	return p.cutNear(p.Target)
}

// cutFor returns the cut to make with a summary, given the one that is wanted, and whether the
// summary will do. At Danger one that falls a little short does: the rest is kept, or else excerpted.
func (p Planner) cutFor(s summary.Summary, wanted int, trigger Trigger) (cut int, willDo bool) {
	h := p.History
	end := h.CutAtOrBefore(s.Span)
	possible := end > p.Active.Cut && end <= p.deepestCut()
	switch {
	case s.Selected && possible && end == s.Span && (end >= wanted || p.loadAfter(end) <= p.Danger):
		return end, true
	case s.Span >= wanted:
		return wanted, true
	case trigger != AtDanger:
		return wanted, false
	case possible && p.endsStep(wanted) && p.Share(p.Weigh(end, wanted)) <= tuning.StepsPastSummary:
		return wanted, true
	case possible && p.loadAfter(end) <= p.Warn:
		return end, true
	}
	lastStep := max(h.CutAtOrBefore(wanted-1), s.Span)
	// An agent's steps stay in part, so the current summary will do for them too.
	usable := s.Span > p.Active.Summary.Span || s.Span > 0 && p.endsStep(wanted)
	return wanted, usable && p.Share(p.Weigh(s.Span, lastStep)) <= tuning.Unsummarized
}
