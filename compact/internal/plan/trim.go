package plan

import (
	"slices"
	"sort"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/notes"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
)

// minTrimmed is the least weight that leaves something of a message beside its marker.
const minTrimmed = 60

// leastSaid is the share of the window below which a user's own words are never trimmed.
const leastSaid = 0.1

// depth is how far trims may go: down to a weight, and with all, into calls and
// into output that came as a user's message, besides tool results.
type depth struct {
	least int
	all   bool
}

// depths has each that is tried, if the request could not be sent with the one before.
var depths = []depth{{minTrimmed, false}, {minTrimmed, true}, {wire.StubWeight, false}, {wire.StubWeight, true}}

// trims shortens kept tool results: those trimmed before, and where the request
// would still be too full, the largest ones, all to the greatest size that fits.
func (p Planner) trims(cut int) []checkpoint.Trim {
	h := p.History
	earlier := slices.DeleteFunc(slices.Clone(p.Active.Trims), func(t checkpoint.Trim) bool { return t.Message < cut && t.Message != h.Opener(cut) })
	recap := 0
	if cut > 0 {
		recap = min(max(p.fullRecap(), notes.Least), max(p.WeightOf(tuning.ScantRecap), notes.Framing+notes.LeastTask), p.Weigh(0, cut)+notes.Framing)
	}
	d := p.depthNeeded(cut, recap)
	floor := p.shareWith(cut, p.trimsTo(cut, d.least, d.all), recap)
	ceiling := p.ceiling(floor)
	if p.shareWith(cut, earlier, recap) <= ceiling {
		return earlier
	}
	goal := ceiling - tuning.TrimSlack*(ceiling-floor)
	level := d.least + sort.Search(p.WeightOf(1), func(more int) bool { return p.shareWith(cut, p.trimsTo(cut, d.least+more+1, d.all), recap) > goal })
	trims := p.trimsTo(cut, level, d.all)
	for i, trim := range trims {
		// A message of very many calls has a least size, and one that loses its images may fall far short.
		if _, left := wire.Shorten(h.Format(), h.Raw(trim.Message, trim.Message+1), trim.Weight); left > trim.Weight || h.Trimmable(trim.Message).Unsure > 0 {
			trims[i].Weight = max(left, d.least)
		}
	}
	return trims
}

// shareWith is how much of the window the request fills with a cut, trims and a recap of this weight.
func (p Planner) shareWith(cut int, trims []checkpoint.Trim, recap int) float64 {
	return p.Share(p.WeightUnder(&checkpoint.Checkpoint{Cut: cut, Trims: trims, Weight: recap + p.carriedWeight(cut)}))
}

// depthNeeded is the least with which the request fits beside a recap, or else without one.
func (p Planner) depthNeeded(cut, recap int) depth {
	for _, weight := range []int{recap, 0} {
		for _, d := range depths {
			if p.shareWith(cut, p.trimsTo(cut, d.least, d.all), weight) <= tuning.Brim {
				return d
			}
		}
	}
	return depths[0]
}

// trimsTo shortens to weight each kept tool result that is heavier, and with all, each message that may be.
func (p Planner) trimsTo(cut, weight int, all bool) (trims []checkpoint.Trim) {
	h := p.History
	for i := range h.Kept(cut) {
		if p.Scale.Weigh(h.Trimmable(i)) > weight && (h.Role(i) == wire.Tool || all && (h.Role(i) == wire.Assistant || h.DeclaresOutput(i))) {
			trims = append(trims, checkpoint.Trim{Message: i, Weight: weight})
		} else if least := max(weight, p.WeightOf(leastSaid)); p.mayTrimWords(i) && h.Trimmable(i).Sure() > least {
			trims = append(trims, checkpoint.Trim{Message: i, Weight: least})
		}
	}
	return trims
}

// mayTrimWords reports whether a message that a user wrote may lose its middle: as a last resort, and from then on.
func (p Planner) mayTrimWords(i int) bool {
	trimmed := func(t checkpoint.Trim) bool { return t.Message == i }
	return p.History.Role(i) == wire.User && !p.History.DeclaresOutput(i) && (p.LastResort || slices.ContainsFunc(p.Active.Trims, trimmed))
}
