package plan

import (
	"slices"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/notes"
	"abridge/compact/internal/summary"
	"abridge/compact/internal/tuning"
)

// Trigger says why a compaction began.
type Trigger string

// The triggers.
const (
	AtWarn    Trigger = "warn"
	AtDanger  Trigger = "danger"
	OnRequest Trigger = "request"
)

// Cut is where a compaction would cut.
type Cut struct {
	At int
	// WantsSummary is set if the cut is worth a summary, and the best there is does not reach it.
	WantsSummary bool
}

// ChooseCut returns the cut to make, given the best summary there is, unless no
// compaction is worth making. A summary is paid for only if the cut gains enough;
// a trim, or a request past the brim, makes do without.
func (p Planner) ChooseCut(trigger Trigger, best summary.Summary) (Cut, bool) {
	var wanted int
	if trigger == OnRequest {
		if wanted = p.cutOnRequest(); wanted <= p.Active.Cut {
			return Cut{}, false
		}
	} else {
		wanted = p.cutNear(p.aim())
		if load := p.loadUnder(p.Active); load-p.loadAfter(wanted) < tuning.MinGain {
			return Cut{At: wanted}, load > tuning.Brim || p.Share(p.weightFrom(wanted)) > p.Danger-tuning.MinGain
		}
	}
	at, covered := p.cutFor(best, wanted, trigger)
	return Cut{at, !covered}, true
}

// Plan is all of a compaction but the text of its recap.
type Plan struct {
	Cut     int
	Trims   []checkpoint.Trim
	Carried Carried
	Summary summary.Summary
	// RecapWeight is the room for the summary and the notes.
	RecapWeight int
	// Spare is the room that the cut leaves beside the recap, for a long task or an agent's old steps.
	Spare int
	// Kept is the weight of the request without its recap.
	Kept int
	// Span is the number of messages that the plan depends on.
	Span int
}

// Choose returns the plan for a cut and a summary.
func (p Planner) Choose(cut int, best summary.Summary) Plan {
	standing := p.History.Standing(cut)
	p.required = max(weightOf(standing, history.Required), min(weightOf(standing, history.Remark), p.WeightOf(tuning.Standing*p.free())))
	plan := Plan{Cut: cut, Trims: p.trims(cut), Summary: best}
	kept := p.WeightUnder(&checkpoint.Checkpoint{Cut: cut, Trims: plan.Trims})
	plan.Carried = carry(standing, min(p.WeightOf(tuning.Standing*p.free()), p.WeightOf(tuning.Brim-p.Share(kept))-notes.Least))
	plan.Trims = slices.SortedFunc(slices.Values(slices.Concat(plan.Carried.Trims, plan.Trims)), func(a, b checkpoint.Trim) int { return a.Message - b.Message })
	// The new checkpoint must be the longest, to be found first.
	plan.Span = min(max(p.shapedBy(cut), best.Span, p.LongestSpan()+1), p.History.Len())
	if len(plan.Trims) > 0 {
		plan.Span = max(plan.Span, plan.Trims[len(plan.Trims)-1].Message+1)
	}
	plan.Kept = kept + plan.Carried.Weight
	plan.RecapWeight = p.recapBeside(plan.Kept)
	plan.Spare = max(p.WeightOf(p.highestLoad()-tuning.MinFreeGain-p.Share(plan.Kept+plan.RecapWeight)), 0)
	return plan
}

// LongestSpan is that of the longest checkpoint that the history has.
func (p Planner) LongestSpan() int { return max(p.Active.Span, p.Outgrown) }

// shapedBy is the number of messages that decide a cut's recap. A history that
// differs in them is better served by a checkpoint of its own.
func (p Planner) shapedBy(cut int) int {
	switch h := p.History; {
	case cut >= h.UnseenCut() && p.loadAfter(cut) > p.Warn:
		return h.Newest() + 1 // the recap shrank for an exchange that the user may take back
	case cut > 0 && h.Opener(cut) != cut:
		return cut + 1 // a loop's request is not in the notes, as it is shown while the loop goes on
	}
	return cut
}

// Gains reports whether next frees enough to be worth a cold prompt cache. Where the window
// is sure, any gain may save a request past the brim, unless system messages and tools alone are too much.
func (p Planner) Gains(next *checkpoint.Checkpoint, sureOfWindow bool) bool {
	gain := p.loadUnder(p.Active) - p.loadUnder(next)
	urgent := sureOfWindow && p.Share(p.WeightUnder(p.Active)) > tuning.Brim && p.free() > 0
	return gain >= tuning.MinFreeGain || gain > 0 && urgent
}
