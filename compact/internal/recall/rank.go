package recall

import (
	"cmp"
	"math"
	"slices"

	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
)

const (
	// pullReach is the weight after which a term pulls a third as much.
	pullReach = 250
	// Only the rarest terms of a question pull, which bounds the work.
	maxPulling = 10
)

// match is one of a question's terms or grams in an index.
type match struct {
	postings [][]posting // by segment
	holders  int
	rarity   float32
}

// matches returns the question's terms and grams that occur, the weightiest first, and the weight of them
// and of its other terms. Message asker, which is before the cut in a long tool loop, is no match for itself.
func (x *Index) matches(question string, asker int) (found []match, whole float32) {
	var terms []string
	foreignness := 0
	eachWord(question, func(word string, _ bool) {
		terms, foreignness = append(terms, termsOf(word)...), foreignness+lexicon.Foreignness(lower(word))
	})
	slices.Sort(terms)
	terms = slices.Compact(terms)
	for _, term := range terms {
		if m := x.match(func(s *segment) []posting { return s.lookup(term) }, asker); m.holders > 0 {
			found = append(found, m)
		} else {
			whole += m.rarity * tuning.UnknownTerm
		}
	}
	if foreignness >= 0 {
		found = append(found, x.gramMatches(terms, asker)...)
	}
	for _, m := range found {
		whole += m.rarity
	}
	slices.SortStableFunc(found, rarestFirst)
	return found, whole
}

func rarestFirst(a, b match) int { return cmp.Compare(b.rarity, a.rarity) }

// match gathers what lookup finds in each segment, but for message asker.
func (x *Index) match(lookup func(*segment) []posting, asker int) (m match) {
	isAskers := func(p posting) bool { return int(x.passages[p.passage].message) == asker }
	for _, s := range x.segments {
		postings := lookup(s)
		if n := len(postings); n > 0 && int(x.passages[postings[n-1].passage].message) >= asker {
			postings = slices.DeleteFunc(slices.Clone(postings), isAskers)
		}
		if len(postings) > 0 {
			m.postings, m.holders = append(m.postings, postings), m.holders+len(postings)
		}
	}
	m.rarity = float32(math.Log(1 + (float64(len(x.passages)-m.holders)+0.5)/(float64(max(m.holders, 1))+0.5)))
	return m
}

// strongest is the most weight of terms that any one passage holds. It clears scratch after use.
func strongest(found []match, scratch []float32) (best float32) {
	for _, m := range found {
		for _, postings := range m.postings {
			for _, p := range postings {
				scratch[p.passage] += m.rarity
				if scratch[p.passage] > best {
					best = scratch[p.passage]
				}
			}
		}
	}
	clear(scratch)
	return best
}

// score adds each passage's BM25 score, and the pull of the terms near it, to scores.
func (x *Index) score(found []match, scores []float32) {
	perTerm := tuning.Saturation * tuning.LengthBias * float32(len(x.passages)) / float32(x.terms)
	for rank, m := range found {
		holders := slices.Concat(m.postings...)
		for _, p := range holders {
			count := float32(p.count)
			scores[p.passage] += m.rarity * count / (count + tuning.Saturation*(1-tuning.LengthBias) + perTerm*float32(p.terms))
		}
		if rank < maxPulling {
			x.pull(holders, m.rarity*m.rarity, scores)
		}
	}
}

// pull gives each passage the pull of the nearest holder on either side, so that
// a term which is repeated counts no more than one which is not.
func (x *Index) pull(holders []posting, strength float32, scores []float32) {
	for n, p := range holders {
		previous, at, next := -1, int(p.passage), len(scores)
		if n > 0 {
			previous = int(holders[n-1].passage)
		}
		if n+1 < len(holders) {
			next = int(holders[n+1].passage)
		}
		for i, left := at, float32(1); i < next && left > tuning.FaintestPull; i++ {
			scores[i] += strength * tuning.PullAfter * left
			left *= x.passages[i].fade
		}
		for i, left := at-1, float32(1); i > previous && left > tuning.FaintestPullBack; i-- {
			left *= x.passages[i].fade
			scores[i] += strength * tuning.PullBack * left
		}
	}
}

// choose returns the numbers of the best passages that fit in weight, in order.
// It leaves out message shown. Scores are put in grades, which saves sorting them.
func (x *Index) choose(scores []float32, weight, shown int) []int32 {
	// Where the assistant writes far more than the user, the user's words say more:
	// favouring them is worth four points of recall on BEAM.
	userBoost := float32(math.Sqrt(max(1, float64(x.volume[wire.Assistant])/float64(x.volume[wire.User]+1))))
	var best float32
	for i, p := range x.passages {
		switch {
		case int(p.message) == shown:
			scores[i] = 0
		case p.role == wire.User:
			scores[i] *= min(userBoost, tuning.MaxUserBoost)
		}
		if scores[i] > best {
			best = scores[i]
		}
	}
	if best == 0 {
		return nil
	}
	const grades = 1024
	var weights [grades]int
	toGrade := (grades - 1) / best
	for i, p := range x.passages {
		weights[int(scores[i]*toGrade)] += int(p.weight)
	}
	// All above the edge grade are taken, and the newest of those in it.
	edge, lowestGrade := grades-1, int(math.Floor(tuning.WeakestMatch*grades))
	for ; edge > lowestGrade && weights[edge] <= weight; edge-- {
		weight -= weights[edge]
	}
	chosen := make([]int32, 0, 256)
	for i := len(scores) - 1; i >= 0; i-- {
		grade := int(scores[i] * toGrade)
		if grade == edge && int(x.passages[i].weight) <= weight {
			grade, weight = grade+1, weight-int(x.passages[i].weight)
		}
		if grade > edge {
			chosen = append(chosen, int32(i))
		}
	}
	slices.Reverse(chosen)
	return chosen
}
