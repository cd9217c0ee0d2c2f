package recall

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
)

// Sentence is one that a user wrote.
type Sentence struct {
	Text            string
	Message, Weight int
	Wording         lexicon.Kinds
}

// OfSentences returns an index whose passages are these sentences, for Companions alone.
func OfSentences(sentences []Sentence) *Index {
	size := 0
	for _, s := range sentences {
		size += len(s.Text)
	}
	b, first := newBuilder(size), 0
	for i, s := range sentences {
		p := passage{message: int32(s.Message), weight: uint16(s.Weight), role: wire.User, wording: s.Wording}
		b.addPassage(p, passageText{words: quotation{text: s.Text}}, "")
		if i+1 == len(sentences) || sentences[i+1].Message != s.Message {
			b.endMessage(first)
			first = i + 1
		}
	}
	return b.finish()
}

// maxCompanions bounds a chain of rules that each amend the one before.
const maxCompanions = 12

// Companions returns the passages without which passage i may mislead: those of the user's that may
// have lifted or corrected it, or them in turn, and those that say that its message had an image or a file.
func (x *Index) Companions(i int32) []int32 {
	all := x.amendments(i)
	for n := 0; n < len(all) && len(all) < maxCompanions; n++ {
		if wording := x.passages[all[n]].wording; wording.Has(lexicon.MaybeRule) || wording.Has(lexicon.Change) && x.passages[i].wording.Has(lexicon.MaybeRule) {
			all = appendNew(all, x.amendments(all[n])...)
		}
	}
	for _, quoted := range append(slices.Clone(all), i) {
		all = appendNew(all, x.announcements(quoted)...)
	}
	return slices.DeleteFunc(all, func(other int32) bool { return other == i })
}

// companionMemo keeps the companions of rules that were quoted, which cost far more to find than a search does.
type companionMemo struct {
	sync.Mutex
	of map[int32][]int32
}

// maxMemo bounds what an index grows by, to some tens of kilobytes.
const maxMemo = 512

// knownCompanions is Companions, whose result must not be changed.
func (x *Index) knownCompanions(i int32) []int32 {
	x.memo.Lock()
	defer x.memo.Unlock()
	companions, known := x.memo.of[i]
	if !known {
		if x.memo.of == nil || len(x.memo.of) == maxMemo {
			x.memo.of = map[int32][]int32{}
		}
		companions = x.Companions(i)
		x.memo.of[i] = companions
	}
	return companions
}

func appendNew(all []int32, more ...int32) []int32 {
	for _, i := range more {
		if !slices.Contains(all, i) {
			all = append(all, i)
		}
	}
	return all
}

// withCompanions adds those of the chosen rules, and of passages beside a lost image, but for message asker's.
// A companion is scored above what it goes with, so that a shortened recall never has the one without the other.
func (x *Index) withCompanions(chosen []int32, scores []float32, asker int) []int32 {
	// Amendments come later, so going in order passes a score on from each to the next.
	all := slices.Clone(chosen)
	for _, i := range chosen {
		companions := x.announcements(i)
		if x.passages[i].wording.Has(lexicon.MaybeRule) {
			companions = x.knownCompanions(i)
		}
		for _, other := range companions {
			if int(x.passages[other].message) != asker {
				all, scores[other] = append(all, other), max(scores[other], math.Nextafter32(scores[i], math.MaxFloat32))
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// announcements returns the first passage of i's message that says that an image or a file is gone, if there is one.
func (x *Index) announcements(i int32) []int32 {
	p := x.passages[i]
	if !p.lacks || p.announces {
		return nil
	}
	first, _ := slices.BinarySearchFunc(x.passages, p.message, func(p passage, message int32) int { return cmp.Compare(p.message, message) })
	return []int32{int32(first + slices.IndexFunc(x.passages[first:], func(p passage) bool { return p.announces }))}
}

// amendments returns the later passages of the user's that may have lifted or corrected passage i.
func (x *Index) amendments(i int32) []int32 {
	switch wording := x.passages[i].wording; {
	case wording.Has(lexicon.Rule):
		return appendNew(x.sameSubject(i, tuning.RuleTie, 2), x.sequels(i)...)
	case wording.Has(lexicon.Hint):
		return appendNew(x.sameSubject(i, tuning.HintTie, 1), x.sequels(i)...)
	}
	return x.sameSubject(i, tuning.StatementTie, 1)
}

const (
	// goAhead is the most that a message such as "OK, do it." weighs, and nextMessage what is taken of a longer one.
	goAhead, nextMessage = 14, 40
	// stepMessages is how many of the user's messages a rule for one step may wait for its go-ahead.
	stepMessages = 4
)

// sequels returns what may have lifted rule i without naming its subject: the user's next message, if that is short, is
// worded as a change, or follows an order for one step; such an order's first go-ahead; and the first repeal.
func (x *Index) sequels(i int32) (found []int32) {
	wording := x.passages[i].wording
	forOneStep := wording.Has(lexicon.Order) && !wording.Has(lexicon.Lasting)
	from, isNext := x.endOfMessage(i), true
	for range stepMessages {
		for int(from) < len(x.passages) && x.passages[from].role != wire.User {
			from++
		}
		if int(from) == len(x.passages) {
			break
		}
		to, first := x.endOfMessage(from), x.passages[from]
		if first.wording.Has(lexicon.Rule) && !first.wording.Has(lexicon.Change) { // one more rule lifts none
			from = to
			continue
		}
		taken, weight := from, 0
		for ; taken < to && (taken == from || weight+int(x.passages[taken].weight) <= nextMessage); taken++ {
			weight += int(x.passages[taken].weight)
		}
		isGoAhead := taken == to && weight <= goAhead && !lexicon.IsQuestion(x.texts[to-1].words.text)
		if isGoAhead || isNext && (forOneStep || first.wording.Has(lexicon.Change)) {
			for ; from < taken; from++ {
				found = append(found, from)
			}
		}
		if from, isNext = to, false; isGoAhead || !forOneStep {
			break
		}
	}
	if next := slices.IndexFunc(x.passages[i+1:], func(p passage) bool { return p.wording.Has(lexicon.Repeal) }); next >= 0 {
		found = append(found, i+1+int32(next))
	}
	return found
}

func (x *Index) endOfMessage(i int32) int32 {
	for message := x.passages[i].message; int(i) < len(x.passages) && x.passages[i].message == message; {
		i++
	}
	return i
}

// sameSubject returns at most limit of the user's later passages that rare words tie
// to passage i by least, and each further one by that much more: the closest, and of equals the newest.
func (x *Index) sameSubject(i int32, least float32, limit int) []int32 {
	ties, ofWord, seen, hasGrams := map[int32]float32{}, map[int32]float32{}, map[string]bool{}, x.hasGrams()
	eachWord(x.texts[i].words.text, func(word string, unspaced bool) {
		for _, term := range termsOf(word) {
			if seen[term] {
				continue
			}
			seen[term] = true
			clear(ofWord)
			if hasGrams {
				grams := gramsOf(term)
				for _, g := range grams {
					x.tie(i, func(s *segment) []posting { return s.lookupGram(g) }, func(other int32, tie float32) {
						ofWord[other] += tie * tuning.GramTie / float32(len(grams))
					})
				}
			}
			x.tie(i, func(s *segment) []posting { return s.lookup(term) }, func(other int32, tie float32) {
				if ofWord[other] = tie; unspaced {
					ofWord[other] *= tuning.UnspacedTie
				}
			})
			for other, tie := range ofWord {
				ties[other] += min(tie, 1)
			}
		}
	})
	for other := range ties {
		if x.passages[other].wording.Has(lexicon.Change | lexicon.Repeal | lexicon.Rule) {
			ties[other] *= tuning.ChangeTie
		}
	}
	maps.DeleteFunc(ties, func(_ int32, tie float32) bool { return tie < least })
	closest := slices.SortedFunc(maps.Keys(ties), func(a, b int32) int { return cmp.Or(cmp.Compare(ties[b], ties[a]), cmp.Compare(b, a)) })
	for n, other := range closest {
		if n == limit || ties[other] < float32(n+1)*least {
			return closest[:n]
		}
	}
	return closest
}

// maxHolders bounds the work for one word.
const maxHolders = 256

// tie visits the user's passages after i that lookup finds, with how rare that is among the user's: 1 if only two have it.
func (x *Index) tie(i int32, lookup func(*segment) []posting, visit func(other int32, tie float32)) {
	most := min(max(2*fewHolders, x.byUser/4), maxHolders)
	var buffer [maxHolders]int32
	holders := buffer[:0]
	for _, s := range x.segments {
		for _, p := range lookup(s) {
			if x.passages[p.passage].role != wire.User {
				continue
			}
			if len(holders) == most {
				return
			}
			holders = append(holders, p.passage)
		}
	}
	all := float64(x.byUser + 4*fewHolders)
	rarity := float32(math.Log(all/float64(max(len(holders), 2))) / math.Log(all/2))
	for _, other := range holders {
		if other > i {
			visit(other, rarity*rarity)
		}
	}
}
