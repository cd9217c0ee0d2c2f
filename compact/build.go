package compact

import "slices"

// checkpoint builds the checkpoint for a cut.
func (p planner) checkpoint(account Account, cut int) *Checkpoint {
	c := &Checkpoint{Cut: cut, Account: account, Trims: p.trims(cut), Usable: int(p.free() * float64(p.window())), Density: p.scale.Density}
	// It must be longer than the current one to be found first, and have every turn that it draws on.
	c.Span = min(max(p.shapedBy(cut), account.Span, p.current.span()+1), len(p.turns))
	if len(c.Trims) > 0 {
		c.Span = max(c.Span, c.Trims[len(c.Trims)-1].Turn+1)
	}
	c.remember(p.History, p.memoryBeside(c.size(p.History).Weight))
	return c
}

// shapedBy is the number of turns that decide what a cut carries. A history that
// differs in them is better served by a checkpoint of its own.
func (p planner) shapedBy(cut int) int {
	switch {
	case cut == p.lastCut() && p.lands(cut) > p.Warn:
		return p.newest() + 1 // the memory gave way to an exchange that the user may take back
	case cut > 0 && p.opener(cut) != cut:
		return cut + 1 // a loop's request is not carried, as it is shown while the loop goes on
	}
	return cut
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
