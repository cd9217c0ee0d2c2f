package compact

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"abridge/tokens"
)

const (
	// ledgerReach is how far back mentions count, as a multiple of the ledger's weight.
	ledgerReach = 120
	// A name that the user or the assistant wrote is likelier to be needed again
	// than one that went by in a program's output.
	writtenBoost = 4
)

// mention is an identifier, and how much it has been used.
type mention struct {
	id    string
	turn  int // the last that was counted
	cost  int
	worth float64
}

// ledger lists the identifiers of the turns before cut, most used of late first,
// within weight. It leaves out those that the kept turns or shown still have.
func (h *History) ledger(cut, weight int, shown string) string {
	visible := map[string]bool{}
	show := func(text string) {
		for id := range identifiers(text) {
			for part := range partsOf(id) {
				visible[part] = true
			}
		}
	}
	show(shown)
	for c := range h.staying(cut) {
		show(c.whole())
	}

	// A longer name takes the place of those that are part of it.
	ranked, listed := h.mentions(cut, ledgerReach*weight), map[string]int{}
	for _, m := range ranked {
		if visible[m.id] {
			continue
		}
		if m.cost > weight {
			break
		}
		for part := range partsOf(m.id) {
			visible[part] = true
			weight += listed[part]
			delete(listed, part)
		}
		listed[m.id], weight = m.cost, weight-m.cost
	}
	var ids []string
	for _, m := range ranked {
		if listed[m.id] > 0 {
			ids = append(ids, m.id)
		}
	}
	return strings.Join(ids, " ")
}

// mentions ranks the identifiers within reach before cut by use, for their weight.
func (h *History) mentions(cut, reach int) (all []mention) {
	found := map[string]int{}
	var inTurn []int
	for i := cut - 1; i >= 0 && h.weight(i+1, cut) < reach; i-- {
		c := h.content(i)
		inTurn = inTurn[:0]
		for id := range identifiers(c.whole()) {
			at, ok := found[id]
			if !ok {
				at, found[id] = len(all), len(all)
				all = append(all, mention{id: id, turn: -1, cost: tokens.Estimate(id)})
			}
			if all[at].turn != i {
				all[at].turn, inTurn = i, append(inTurn, at)
			}
		}
		// Each of the many names in a long listing counts for less.
		score := 1 / float64((10+cut-i)*(10+len(inTurn)))
		if h.spoken(i) != "" || h.turns[i].role == roleAssistant {
			score *= writtenBoost
		}
		for _, at := range inTurn {
			all[at].worth += score / float64(all[at].cost)
		}
	}
	slices.SortFunc(all, func(a, b mention) int { return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(a.id, b.id)) })
	return all
}

// staying yields the messages that a cut keeps, but for the newest, which the
// client may yet rewrite.
func (h *History) staying(cut int) iter.Seq[content] {
	return func(yield func(content) bool) {
		first := cut
		if opener := h.opener(cut); opener >= 0 {
			first = opener
		}
		for i := first; i < h.newest(); i = max(i+1, cut) {
			if !yield(h.content(i)) {
				return
			}
		}
	}
}
