package plan

import (
	"slices"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/tuning"
)

// Spare is the weight that may be added to the request before it is past Danger.
func (p Planner) Spare() int {
	if p.Usable == 0 {
		return p.WeightOf(1)
	}
	return p.WeightOf(p.Danger - p.Share(p.WeightUnder(p.Active)+p.Recalled))
}

// HasRoomFor reports whether the request is below Danger with enough of a new recall, which may weigh nothing.
func (p Planner) HasRoomFor(recall int) bool {
	return p.Load() <= p.Danger && float64(p.Spare()) >= tuning.ShortestRecall*float64(recall)
}

// PrefersCut reports whether room is better made by a cut than by a sweep of the old recalls. Either
// leaves the provider's cache cold, but only a cut needs a summary, which nobody should wait for.
func (p Planner) PrefersCut(hasSummary bool) bool {
	load := p.loadUnder(p.Active)
	return load > p.Danger || load-p.loadAfter(p.cutNear(p.aim())) >= tuning.CutForRecall && (hasSummary || !p.GainsBySweep())
}

// GainsBySweep reports whether the old recalls are worth a cold prompt cache, or the request may not fit with them.
func (p Planner) GainsBySweep() bool {
	whole := p.Share(p.WeightUnder(p.Active) + p.Recalled)
	return p.Recalled > 0 && (whole-p.Share(p.WeightUnder(p.Active)) >= tuning.MinFreeGain || whole > tuning.Brim)
}

// aim is the load that a cut should leave: Target, less some of the room that recalls have been taking.
func (p Planner) aim() float64 {
	if p.Usable == 0 {
		return p.Target
	}
	return p.Target - min(float64(p.Recalled)/float64(p.WeightOf(1)), tuning.RoomForRecalls)
}

// TokensBefore is the size of the request up to a kept message.
func (p Planner) TokensBefore(end int) int {
	c := &checkpoint.Checkpoint{Cut: p.Active.Cut, Carried: p.Active.Carried, Thinned: p.Active.Thinned, Weight: p.Active.Weight + p.Recalled}
	c.Trims = slices.DeleteFunc(slices.Clone(p.Active.Trims), func(t checkpoint.Trim) bool { return t.Message >= end })
	return p.Scale.Tokens(p.WeightUnder(c) - p.Weigh(end, p.History.Len()))
}

// TokensAfterCut is about the size that a cut at Danger would leave.
func (p Planner) TokensAfterCut() int {
	return int(p.loadAfter(p.cutNear(p.aim())) * float64(p.Usable))
}
