package notes

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
	"abridge/tokens"
)

// reach is how far back names are looked for, as a multiple of
// the weight that they may take. It bounds the work on a long history.
const reach = 120

// mostNames is the weight past which a list of names misleads more than it helps.
const mostNames = 2000

// mention is an identifier, and how much it has been used.
type mention struct {
	id      string
	message int // the last that was counted
	cost    int
	worth   float64
}

// names lists the identifiers of the messages before cut, most used of late first,
// within weight. It leaves out those that the kept messages or shown still have.
func names(h *history.History, cut, weight int, shown string) string {
	visible := map[string]bool{}
	show := func(words string) {
		for id := range identifiers(words) {
			for part := range partsOf(id) {
				visible[part] = true
			}
		}
	}
	show(shown)
	for i := range staying(h, cut) {
		show(h.Content(i).Whole())
	}

	// A longer name takes the place of those that are part of it.
	ranked, listed := mentions(h, cut, reach*weight), map[string]int{}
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

// mentions ranks the identifiers within some weight before cut by use, for their weight.
func mentions(h *history.History, cut, within int) (all []mention) {
	found := map[string]int{}
	var inMessage []int
	for i := cut - 1; i >= 0 && h.Size(i+1, cut).Weight < within; i-- {
		if h.Role(i) == wire.System { // it is carried, and names much that has nothing to do with the work
			continue
		}
		c := h.Content(i)
		if c.Blocks != nil && h.Role(i) == wire.User || h.Role(i) == wire.Assistant {
			c.Text = c.Said
		}
		inMessage = inMessage[:0]
		for id := range identifiers(c.Whole()) {
			at, ok := found[id]
			if !ok {
				at, found[id] = len(all), len(all)
				all = append(all, mention{id: id, message: -1, cost: tokens.Estimate(id)})
			}
			if all[at].message != i {
				all[at].message, inMessage = i, append(inMessage, at)
			}
		}
		score := 1 / float64((tuning.NameAge+cut-i)*(tuning.NameCrowd+len(inMessage)))
		for _, at := range inMessage {
			all[at].worth += score / float64(all[at].cost)
		}
	}
	slices.SortFunc(all, func(a, b mention) int { return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(a.id, b.id)) })
	return all
}

// staying yields the numbers of the messages that a cut keeps, but for the
// newest, which the client may yet rewrite.
func staying(h *history.History, cut int) iter.Seq[int] {
	return func(yield func(int) bool) {
		newest := h.Newest()
		for i := range h.Kept(cut) {
			if i >= newest || !yield(i) {
				return
			}
		}
	}
}
