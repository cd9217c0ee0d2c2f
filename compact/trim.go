package compact

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/tokens"
)

// minTrimmed is left of a message, its marker included.
const minTrimmed = 60

// Trim shortens one kept message to about Weight.
type Trim struct {
	Turn   int `json:"turn"`
	Weight int `json:"weight"`
}

// trims shortens kept tool results: those trimmed before, and where the request
// would still be past Danger, the largest ones, all to one size. The calls
// themselves are shortened only if the request could not be sent otherwise.
func (p planner) trims(cut int) []Trim {
	kept := slices.DeleteFunc(slices.Clone(p.current.orNone().Trims), func(t Trim) bool { return t.Turn < cut })
	memory := min(p.memory(), p.budget.weight(scantMemory), p.History.weight(0, cut))
	loadWith := func(trims []Trim) float64 {
		return p.load((&Checkpoint{Cut: cut, Trims: trims, Weight: memory}).size(p.History).Weight, 0)
	}
	if loadWith(kept) <= p.Danger {
		return kept
	}
	calls := loadWith(p.trimsTo(cut, minTrimmed, false)) > brim && loadWith(p.trimsTo(cut, minTrimmed, true)) <= brim
	memory = min(p.leastMemory(), p.History.weight(0, cut))
	// Leave room for a few more rounds, but not at the price of the whole result.
	floor := loadWith(p.trimsTo(cut, minTrimmed, calls))
	goal := max((p.Target+p.Warn)/2, (floor+p.Danger)/2)
	if floor > p.Danger {
		goal = brim
	}
	low, high := minTrimmed, p.budget.weight(1)
	for low < high {
		if mid := (low + high + 1) / 2; loadWith(p.trimsTo(cut, mid, calls)) <= goal {
			low = mid
		} else {
			high = mid - 1
		}
	}
	return p.trimsTo(cut, low, calls)
}

func (p planner) trimsTo(cut, weight int, calls bool) (trims []Trim) {
	for i := cut; i < len(p.turns); i++ {
		if r := p.turns[i].role; (r == roleTool || r == roleAssistant && calls) && p.trimmable(i).Weight > weight {
			trims = append(trims, Trim{i, weight})
		}
	}
	return trims
}

// trimmable is the part of turn i that a Trim replaces. An assistant's reasoning must return as it was.
func (h *History) trimmable(i int) tokens.Size {
	weight, unsure := h.weight(i, i+1)-messageWeight, int(h.turns[i].unsure-h.through(i).unsure)
	if h.turns[i].role == roleAssistant {
		return tokens.Size{Weight: weight - unsure}
	}
	return tokens.Size{Weight: weight, Unsure: unsure}
}

// trimmed returns a message without the middle of its text and of its calls'
// arguments. Those stay a JSON object, since providers parse them.
func (h *History) trimmed(trim Trim) string {
	raw, text := h.raw(trim.Turn, trim.Turn+1), h.content(trim.Turn).text
	calls := gjson.Get(raw, "tool_calls").Array()
	share := trim.Weight / (1 + len(calls))
	// The paths are sound, so sjson has no error to give.
	if text != "" {
		raw, _ = sjson.Set(raw, "content", clip(text, share))
	}
	for i, call := range calls {
		if arguments := call.Get("function.arguments").Str; tokens.Estimate(arguments) > share {
			// Quoting JSON in JSON makes it heavier.
			arguments, _ = sjson.Set("{}", "shortened", clip(arguments, share*2/3))
			raw, _ = sjson.Set(raw, "tool_calls."+strconv.Itoa(i)+".function.arguments", arguments)
		}
	}
	return strings.Clone(raw)
}
