package notes

import (
	"cmp"
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/recall"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
	"abridge/tokens"
)

// userWords is what the user wrote in the messages that are left out.
type userWords struct {
	pins      []string // defused
	sentences []userSentence
	ranked    []int32 // the sentences' numbers, the worthiest first
	index     *recall.Index
}

type userSentence struct {
	recall.Sentence
	speaker string // "User (Ada): ", for one who has a name
	place   int    // among its message's sentences
	worth   float64
	// repeated is set if its speaker says the same again later.
	isData, isPin, repeated, taken bool
}

// maxSentencesPerMessage keeps a pasted document from passing as the user's own words.
// Its first and last sentences are the likeliest to be theirs.
const maxSentencesPerMessage = 24

// collectUserWords reads the messages before cut, but for those that the model is still shown whole.
func collectUserWords(h *history.History, cut int, shown func(message int) bool) *userWords {
	words := &userWords{}
	for i := range cut {
		if h.Speaker(i) == wire.User && !shown(i) {
			words.add(h.Spoken(i), i, h.Label(i))
		}
	}
	words.rank(h, cut)
	return words
}

// add collects the pins and the sentences of a message.
func (w *userWords) add(said string, message int, label string) {
	speaker := ""
	if label != wire.User.String() {
		speaker = label + ": "
	}
	var all []userSentence
	add := func(words string, isData, isPin bool) {
		s := recall.Sentence{Text: text.Defuse(words), Message: message, Wording: lexicon.Read(words)}
		if isPin {
			s.Wording |= lexicon.Hint
		}
		all = append(all, userSentence{Sentence: s, speaker: speaker, place: len(all), isData: isData, isPin: isPin})
	}
	pins, rest := splitPins(said)
	for n, pin := range pins {
		w.pins = append(w.pins, "- "+speaker+text.Defuse(pin))
		if len(pins)-n <= maxSentencesPerMessage { // a pin can be lifted too
			add(text.FirstPiece(pin, text.MaxSentence), false, true)
		}
	}
	for sentence, isData := range sentencesOf(rest) {
		add(sentence, isData, false)
	}
	if rest = strings.TrimSpace(rest); len(all) == 0 && rest != "" && len(rest) <= maxItem { // "👍" may be a go-ahead
		add(rest, false, false)
	}
	for n, s := range all {
		if min(n, len(all)-1-n) < maxSentencesPerMessage/2 || s.Wording.Has(lexicon.Rule|lexicon.Repeal) {
			s.Weight = tokens.Estimate(s.Text)
			w.sentences = append(w.sentences, s)
		}
	}
}

// splitPins returns what was said between <pin> and </pin>, and the rest.
func splitPins(said string) (pins []string, rest string) {
	var between []string
	for {
		before, after, _ := strings.Cut(said, "<pin>")
		pin, after, closed := strings.Cut(after, "</pin>")
		if !closed {
			return pins, strings.Join(append(between, said), "\n")
		}
		if pin = strings.TrimSpace(pin); pin != "" {
			pins = append(pins, pin)
		}
		between, said = append(between, before), after
	}
}

func (w *userWords) rank(h *history.History, cut int) {
	seen := map[[2]string]bool{}
	for i := range slices.Backward(w.sentences) {
		s := &w.sentences[i]
		key := [2]string{s.speaker, s.Text}
		if s.repeated, seen[key] = seen[key], true; !s.repeated {
			w.ranked = append(w.ranked, int32(i))
		}
	}
	rate(w.sentences, h, cut)
	slices.SortStableFunc(w.ranked, func(a, b int32) int { return cmp.Compare(w.sentences[b].worth, w.sentences[a].worth) })
	plain := make([]recall.Sentence, len(w.sentences))
	for i, s := range w.sentences {
		plain[i] = s.Sentence
	}
	w.index = recall.OfSentences(plain)
}

// maxMisfits bounds the search for a sentence that fits together with its companions.
const maxMisfits = 32

// take chooses the worthiest sentences that fit in weight and that are neither taken nor in shown: only those
// that may be rules, or any. A sentence is taken with all that may have lifted it, or not at all, and what may have
// lifted a rule in shown comes first. The result is for weighing; list has all that was taken, in order.
func (w *userWords) take(weight int, rulesOnly bool, shown string) string {
	var chosen []int32
	takeAll := func(group []int32) bool {
		group = slices.DeleteFunc(group, func(i int32) bool { return w.sentences[i].taken })
		cost := 0
		for _, i := range group {
			cost += w.sentences[i].cost()
		}
		if cost > weight {
			return false
		}
		for _, i := range group {
			w.sentences[i].taken = true
		}
		weight, chosen = weight-cost, append(chosen, group...)
		return true
	}
	isShown := func(i int32) bool { return strings.Contains(shown, w.sentences[i].Text) }
	for _, i := range w.shownRules(isShown) {
		for _, other := range w.index.Companions(i) {
			if w.sentences[other].Message != w.sentences[i].Message && !isShown(other) {
				takeAll(append(w.index.Companions(other), other))
			}
		}
	}
	misfits := 0
	for _, i := range w.ranked {
		if weight < text.MinMeaningful || misfits == maxMisfits {
			break
		}
		s := &w.sentences[i]
		mayBeRule := s.Wording.Has(lexicon.MaybeRule)
		if s.taken || s.isPin || s.cost() > weight || !mayBeRule && (rulesOnly || s.Weight < text.MinMeaningful) || isShown(i) {
			continue
		}
		if !takeAll(w.withContext(i)) {
			misfits++
		}
	}
	slices.Sort(chosen)
	return w.write(chosen)
}

func (s *userSentence) cost() int { return s.Weight + tokens.Estimate(s.speaker) + 2 }

// maxRulesSought bounds how many of the worthiest rules are looked for in the other parts of the recap.
const maxRulesSought = 512

func (w *userWords) shownRules(isShown func(int32) bool) (rules []int32) {
	sought := 0
	for _, i := range w.ranked {
		if sought < maxRulesSought && w.sentences[i].Wording.Has(lexicon.MaybeRule) {
			if sought++; isShown(i) {
				rules = append(rules, i)
			}
		}
	}
	return rules
}

// withContext is sentence i and its companions. An order that may be for one step
// also brings the sentence before it in its message, which tells what step that was.
func (w *userWords) withContext(i int32) []int32 {
	group, s := append(w.index.Companions(i), i), &w.sentences[i]
	if s.Wording&lexicon.Rule == lexicon.Order && w.follows(i, i-1) {
		if before := &w.sentences[i-1]; !before.isPin && !before.Wording.Has(lexicon.MaybeRule) && before.Weight <= shortMessage {
			group = append(group, i-1)
		}
	}
	return group
}

// follows reports whether sentence i came right after sentence earlier, in one message.
func (w *userWords) follows(i, earlier int32) bool {
	return earlier >= 0 && w.sentences[earlier].Message == w.sentences[i].Message && w.sentences[earlier].place+1 == w.sentences[i].place
}

// list has all the sentences that were taken, oldest first.
func (w *userWords) list() string {
	var taken []int32
	for i := range w.sentences {
		if w.sentences[i].taken {
			taken = append(taken, int32(i))
		}
	}
	return w.write(taken)
}

func (w *userWords) write(sentences []int32) string {
	var list strings.Builder
	for n, i := range sentences {
		s := &w.sentences[i]
		if n > 0 && w.follows(i, sentences[n-1]) && !w.sentences[i-1].isData {
			list.WriteString(" " + s.Text)
		} else {
			list.WriteString("\n- " + s.speaker + s.Text)
		}
	}
	return text.Defuse(strings.TrimPrefix(list.String(), "\n"))
}
