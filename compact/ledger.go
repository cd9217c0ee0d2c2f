package compact

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"abridge/tokens"
)

const (
	minIdentifier, maxIdentifier = 5, 160 // bytes
	// ledgerReach is how far back mentions count, as a multiple of the ledger's weight.
	ledgerReach = 120
	// A name that the user or the assistant wrote is likelier to be needed again
	// than one that went by in a program's output.
	writtenBoost = 4
)

// ledger lists the identifiers of the turns before cut, most used of late first,
// within weight. It leaves out those that the kept turns or shown still have.
func (h *History) ledger(cut, weight int, shown string) string {
	scores := map[string]float64{}
	for i := cut - 1; i >= 0 && h.weight(i+1, cut) < ledgerReach*weight; i-- {
		c := h.content(i)
		mentioned := map[string]bool{}
		for id := range identifiers(c.whole()) {
			mentioned[id] = true
		}
		// Each of the many names in a long listing counts for less.
		score := 1 / float64((10+cut-i)*(10+len(mentioned)))
		if r := h.turns[i].role; r == roleAssistant || r == roleUser && !isOutput(c.text) {
			score *= writtenBoost
		}
		for id := range mentioned {
			scores[id] += score
		}
	}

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

	type entry struct {
		id    string
		cost  int
		worth float64
	}
	var ranked []entry
	for id, score := range scores {
		if !visible[id] {
			cost := tokens.Estimate(id)
			ranked = append(ranked, entry{id, cost, score / float64(cost)})
		}
	}
	slices.SortFunc(ranked, func(a, b entry) int { return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(a.id, b.id)) })

	// A longer name takes the place of those that are part of it.
	listed := map[string]int{}
	for _, e := range ranked {
		if visible[e.id] {
			continue
		}
		if e.cost > weight {
			break
		}
		for part := range partsOf(e.id) {
			visible[part] = true
			weight += listed[part]
			delete(listed, part)
		}
		listed[e.id], weight = e.cost, weight-e.cost
	}
	var ids []string
	for _, e := range ranked {
		if listed[e.id] > 0 {
			ids = append(ids, e.id)
		}
	}
	return strings.Join(ids, " ")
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

// partsOf yields id and each run of its segments, such as b/c.go of a/b/c.go.
func partsOf(id string) iter.Seq[string] {
	return func(yield func(string) bool) {
		const maxSegments = 12
		edges := append(make([]int, 0, maxSegments+1), -1)
		for i := range len(id) {
			if (id[i] == '/' || id[i] == '.') && len(edges) < maxSegments {
				edges = append(edges, i)
			}
		}
		edges = append(edges, len(id))
		for i, start := range edges {
			for _, end := range edges[i+1:] {
				if !yield(id[start+1 : end]) {
					return
				}
			}
		}
	}
}

// identifiers yields the words of text that a model could not guess: paths,
// symbols, addresses, codes and long numbers.
func identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(text); i++ {
			if text[i] == '\\' && i+1 < len(text) && strings.IndexByte("nrt", text[i+1]) >= 0 {
				i++ // an escape, as in a tool call's arguments
				continue
			}
			start := i
			for i < len(text) && inIdentifier[text[i]] {
				i++
			}
			if i == start {
				continue
			}
			if i-start >= minIdentifier {
				word := strings.TrimLeft(strings.TrimRight(text[start:i], "./-@"), "-@")
				if len(word) >= minIdentifier && len(word) <= maxIdentifier && unguessable(word) && !yield(word) {
					return
				}
			}
			i--
		}
	}
}

var inIdentifier = func() (set [256]bool) {
	for c := range byte(128) {
		set[c] = isLetter(c) || isDigit(c) || strings.IndexByte("_./-@", c) >= 0
	}
	return set
}()

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

func unguessable(word string) bool {
	letters, digits, marked := 0, 0, false
	for i := range len(word) {
		switch c := word[i]; {
		case isLetter(c):
			letters++
			marked = marked || i > 0 && (word[i-1] == '.' && !strings.Contains(word, "...") || c <= 'Z' && word[i-1] >= 'a')
		case isDigit(c):
			digits++
		default:
			marked = marked || c == '_' || c == '/' || c == '@'
		}
	}
	// A number with one letter after it is a unit, or a line in an editor's command.
	return letters > 0 && (marked || digits > 0 && (letters > 1 || isLetter(word[0]))) || digits >= 6 && !strings.Contains(word, ".")
}
