package compact

import (
	"slices"

	"abridge/tokens"
)

// Shares of the usable window.
const (
	// memoryShare bounds the summary and the carried parts together.
	memoryShare = 0.28
	// minTail is kept of the recent turns when keep_recent of them do not fit.
	minTail = 0.27
	// minGain is what a compaction must free to be worth a cold prompt cache.
	minGain = 0.08
	// draftMargin makes a draft reach further than expected, for a long next turn.
	draftMargin = 0.10
	// brim is as full as a request is made when danger cannot be kept to.
	brim = 0.97
)

const (
	// nominalWindow sizes the memory when the window is unknown.
	nominalWindow = 32768
	// minTrimmed is left of a tool result, its marker included.
	minTrimmed = 60
)

// budget is the room that one request has.
type budget struct {
	*Policy
	scale  tokens.Scale
	usable int // tokens; zero if the window is unknown
}

// load is how full a request is, as a share of the window. Counting messages,
// it reaches Danger at MaxMessages.
func (b budget) load(weight, messages int) (load float64) {
	if b.usable > 0 {
		load = float64(b.scale.Tokens(weight)) / float64(b.usable)
	}
	if b.MaxMessages > 0 {
		load = max(load, b.Danger*(float64(messages)/float64(b.MaxMessages)))
	}
	return load
}

// window is the usable window, or a stand-in for sizing if it is unknown.
func (b budget) window() int {
	if b.usable == 0 {
		return nominalWindow
	}
	return b.usable
}

// weight is a share of the window as weight.
func (b budget) weight(share float64) int { return b.scale.Weight(int(share * float64(b.window()))) }

// planner finds cuts for one history. It is a pure function of its fields.
type planner struct {
	*History
	budget
	current *Checkpoint // nil if there is none
}

// free is the share of the window that system messages and tools leave.
func (p planner) free() float64 { return max(1-p.load(p.fixed, 0), 0) }

// memory is the most weight that the summary and the carried parts may have. It
// leaves the recent turns room under a low target too.
func (p planner) memory() int { return p.budget.weight(p.free() * min(memoryShare, 0.6*p.Target)) }

// highest is the most load that keeping recent turns may come to: Warn, unless
// system messages and tools leave too little below that.
func (p planner) highest() float64 {
	fixed := 1 - p.free()
	return max(p.Warn, min(fixed+0.7*(p.Danger-fixed), p.Danger-minGain))
}

// lands is the load after a cut, if the memory takes all the room it may.
func (p planner) lands(cut int) float64 {
	memory := min(p.memory(), p.History.weight(0, cut)+framingWeight)
	return p.load(p.weightFrom(cut)+memory, p.messagesFrom(cut))
}

func (h *History) messagesFrom(cut int) int {
	if cut == 0 {
		return len(h.system) + len(h.turns)
	}
	count := 1 + len(h.turns) - cut
	if h.opener(cut) != cut {
		count++
	}
	return count
}

// firstCut is the first cut after the current one that lands at or below load,
// or else the last there is.
func (p planner) firstCut(load float64) int {
	last := max(p.lastCut(), p.current.cut())
	for cut := p.current.cut() + 1; cut < last; cut++ {
		if p.cuttable(cut) && p.lands(cut) <= load {
			return cut
		}
	}
	return last
}

// recentCut is the last cut that keeps KeepRecent messages, or else the current one.
func (p planner) recentCut() int {
	for cut := min(len(p.turns)-p.KeepRecent, p.lastCut()); cut > p.current.cut(); cut-- {
		if p.cuttable(cut) {
			return cut
		}
	}
	return p.current.cut()
}

// cut plans to land near load. It keeps the recent messages if they leave room
// below Warn, and a good part of them if not.
func (p planner) cut(load float64) int {
	deep, recent := p.firstCut(load), p.recentCut()
	switch {
	case deep <= recent:
		return deep
	case recent > p.current.cut() && p.lands(recent) < p.highest():
		return recent
	}
	bare := p.lands(p.lastCut()) - p.load(p.History.weight(p.lastCut(), len(p.turns)), 0)
	return p.firstCut(min(max(load, bare+minTail), p.highest()))
}

// draftSpan is how far a summary made at the given load must reach, for the cut
// at Danger to land near Target.
func (p planner) draftSpan(load float64) int {
	growth := max(p.Danger-load, 0)
	if p.Selector != nil {
		return p.cut(p.Target - growth)
	}
	return p.firstCut(p.Target - growth - draftMargin)
}

// trims shortens kept tool results: those trimmed before, and where the request
// would still be past Danger, the largest ones, all to one size.
func (p planner) trims(cut int) []Trim {
	kept := slices.DeleteFunc(slices.Clone(p.current.orNone().Trims), func(t Trim) bool { return t.Turn < cut })
	memory := min(p.memory()/2, p.History.weight(0, cut))
	loadWith := func(trims []Trim) float64 {
		return p.load((&Checkpoint{Cut: cut, Trims: trims, Weight: memory}).size(p.History).Weight, 0)
	}
	if loadWith(kept) <= p.Danger {
		return kept
	}
	// Leave room for a few more rounds, but not at the price of the whole result.
	floor := loadWith(p.trimsTo(cut, minTrimmed))
	goal := max((p.Target+p.Warn)/2, (floor+p.Danger)/2)
	if floor > p.Danger {
		goal = brim
	}
	low, high := minTrimmed, p.budget.weight(1)
	for low < high {
		if mid := (low + high + 1) / 2; loadWith(p.trimsTo(cut, mid)) <= goal {
			low = mid
		} else {
			high = mid - 1
		}
	}
	return p.trimsTo(cut, low)
}

func (p planner) trimsTo(cut, weight int) (trims []Trim) {
	for i := cut; i < len(p.turns); i++ {
		if p.turns[i].role == roleTool && p.History.weight(i, i+1) > messageWeight+weight {
			trims = append(trims, Trim{i, weight})
		}
	}
	return trims
}

// memoryBeside is the weight that the memory may have beside the kept turns. It
// gives way to a long newest message, down to nothing.
func (p planner) memoryBeside(kept int) int {
	load := p.load(kept, 0)
	room := max((p.Danger-load)*0.7, min(minGain, (brim-load)*0.7), 0)
	return min(p.memory(), p.budget.weight(room))
}

// checkpoint builds the checkpoint for a cut.
func (p planner) checkpoint(account Account, cut int) *Checkpoint {
	c := &Checkpoint{Cut: cut, Account: account, Trims: p.trims(cut), Usable: int(p.free() * float64(p.window())), Density: p.scale.Density}
	// It must be longer than the current one to be found first, and have every turn that it draws on.
	c.Span = min(max(cut, account.Span, p.current.span()+1), len(p.turns))
	if len(c.Trims) > 0 {
		c.Span = max(c.Span, c.Trims[len(c.Trims)-1].Turn+1)
	}
	c.remember(p.History, p.memoryBeside(c.size(p.History).Weight))
	return c
}
