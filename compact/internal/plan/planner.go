package plan

import (
	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/notes"
	"abridge/compact/internal/tuning"
)

// Planner is all that a plan depends on.
type Planner struct {
	Budget
	History *history.History
	Active  *checkpoint.Checkpoint // checkpoint.None if there is none
	// Recalled is the weight of the passages that the request quotes. They all go at a cut.
	Recalled int
	// Unsettled is set if the history does not go on from one that was seen, so that its last messages may be ones that move.
	Unsettled bool
	// Outgrown is the span of a longer checkpoint that was given up, or zero.
	Outgrown int
	// LastResort is set once the provider is known not to take the request with the user's words whole.
	LastResort bool

	required int // the weight that must outlast the cut, once that is chosen
}

// Load is how full the request is as it stands.
func (p Planner) Load() float64 {
	return p.load(p.WeightUnder(p.Active)+p.Recalled, p.History.CountFrom(p.Active.Cut))
}

// loadUnder is how full the request is under a checkpoint, without recall.
func (p Planner) loadUnder(c *checkpoint.Checkpoint) float64 {
	return p.load(p.WeightUnder(c), p.History.CountFrom(c.Cut))
}

// WeightUnder is the weight of the request under a checkpoint, as this conversation's provider counts.
func (p Planner) WeightUnder(c *checkpoint.Checkpoint) int { return p.Scale.Weigh(c.Size(p.History)) }

// Weigh is the weight of the messages in [from, to), as this conversation's provider counts.
func (p Planner) Weigh(from, to int) int { return p.Scale.Weigh(p.History.Size(from, to)) }

// weightFrom is the weight of the request with a cut and no recap.
func (p Planner) weightFrom(cut int) int {
	return p.Scale.Weigh(p.History.SizeFrom(cut)) + p.carriedWeight(cut)
}

// free is the share of the window that system messages and tools leave.
func (p Planner) free() float64 { return max(1-p.Share(p.History.Fixed()), 0) }

// highestLoad is the most that a cut may leave, to keep recent messages: Warn, unless
// system messages and tools leave too little below that.
func (p Planner) highestLoad() float64 {
	fixed := 1 - p.free()
	return max(p.Warn, min(fixed+tuning.HighestCut*(p.Danger-fixed), p.Danger-tuning.MinGain))
}

// loadAfter is the load after a cut, if the recap takes all the room it may.
func (p Planner) loadAfter(cut int) float64 {
	kept := p.weightFrom(cut)
	recap := min(p.recapBeside(kept), p.Weigh(0, cut)+notes.Framing)
	return p.load(kept+recap, p.History.CountFrom(cut))
}

// fullRecap is the most weight that the recap may have.
func (p Planner) fullRecap() int {
	return p.WeightOf(p.free() * min(tuning.Recap, tuning.RecapOfTarget*p.Target))
}

// leastRecap is the weight that the recap keeps beside long recent messages.
func (p Planner) leastRecap() int { return int(tuning.LeastRecap * float64(p.fullRecap())) }

// recapBeside is the weight that the recap may have beside the kept messages. It
// shrinks a little for long recent messages, and for a long newest one down to the
// task alone, which gives way only at the brim.
func (p Planner) recapBeside(kept int) int {
	filled := p.Share(kept)
	roomy := min(max(p.WeightOf(p.highestLoad()-tuning.Headroom-filled), p.leastRecap()), p.fullRecap())
	room := (p.Danger - filled) * tuning.RecapBelowDanger
	if filled > p.Danger-tuning.LeastBelowDanger { // Danger cannot be kept to
		room = max(min(tuning.RecapPastDanger, (tuning.Brim-filled)*tuning.RecapBelowBrim), 0)
	}
	return max(min(roomy, p.WeightOf(room)), min(notes.Least, p.WeightOf(tuning.Brim-filled)))
}

// SummaryWeight is the weight that a summary should keep to.
func (p Planner) SummaryWeight() int {
	return int(tuning.Summary * float64(p.fullRecap()-notes.Framing))
}
