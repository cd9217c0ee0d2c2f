package recall

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
)

// A gram is the hash of four letters of a term, its two ends counted as letters.
// The forms of a word share most of theirs, as does a compound with its parts.
type gram uint32

// termGram is a gram above the ID of a term that has it. Grams lead to terms
// and not to passages, so they take room by the vocabulary and not by the text.
type termGram uint64

const (
	termGramBytes = 8
	// maxGrams is how many of a question's are scored, and maxGramTerms of how many terms, which bounds the work.
	maxGrams, maxGramTerms = 20, 40
)

// gramsOf returns none for a number, or in a script whose terms are characters already.
func gramsOf(term string) (grams []gram) {
	if first, _ := utf8.DecodeRuneInString(term); text.IsUnspaced(first) || strings.ContainsFunc(term, unicode.IsDigit) {
		return nil
	}
	letters := []rune(" " + strings.Map(fold, norm.NFKD.String(strings.ReplaceAll(term, "ß", "ss"))) + " ")
	for i := 4; i <= len(letters); i++ {
		var g gram
		for _, r := range letters[i-4 : i] {
			g = (g ^ gram(r)) * 0x9E3779B1
			g ^= g >> 15
		}
		grams = append(grams, g)
	}
	return grams
}

// fold unifies the letters that writers interchange, and drops the marks that they
// leave out. From Devanagari on, marks are vowels, but for the nukta.
func fold(r rune) rune {
	switch r {
	case 'ı':
		return 'i'
	case 'ς':
		return 'σ'
	case 'ٱ':
		return 'ا'
	case 'ى', 'ی':
		return 'ي'
	case 'ک':
		return 'ك'
	case 'ة':
		return 'ه'
	case '\u0640', '\u093C', '\u09BC', '\u200C': // tatweel, nuktas, the non-joiner
		return -1
	}
	if r >= 0x300 && r < 0x900 && unicode.IsMark(r) {
		return -1
	}
	return r
}

// gramsOfTerms lists at most limit, which only a text of nothing but new words reaches. The earliest terms get them.
func gramsOfTerms(termIDs map[string]int32, limit int) (all []termGram) {
	terms := make([]string, len(termIDs))
	for term, id := range termIDs {
		terms[id] = term
	}
	for id, term := range terms {
		grams := gramsOf(term)
		if len(all)+len(grams) > limit {
			break
		}
		for _, g := range grams {
			all = append(all, termGram(g)<<32|termGram(id))
		}
	}
	slices.Sort(all)
	return slices.Clone(slices.Compact(all))
}

// lookupGram returns a posting for each passage with a term that has g.
func (s *segment) lookupGram(g gram) (postings []posting) {
	at, _ := slices.BinarySearch(s.grams, termGram(g)<<32)
	for ; at < len(s.grams) && gram(s.grams[at]>>32) == g; at++ {
		postings = append(postings, s.postingsOf(int32(s.grams[at]))...)
	}
	slices.SortStableFunc(postings, func(a, b posting) int { return cmp.Compare(a.passage, b.passage) })
	return slices.CompactFunc(postings, func(a, b posting) bool { return a.passage == b.passage })
}

func (x *Index) hasGrams() bool {
	return slices.ContainsFunc(x.segments, func(s *segment) bool { return len(s.grams) > 0 })
}

// gramMatches returns the rarest grams of a question's terms.
func (x *Index) gramMatches(terms []string, asker int) (found []match) {
	if !x.hasGrams() {
		return nil
	}
	var grams []gram
	longestFirst := slices.SortedStableFunc(slices.Values(terms), func(a, b string) int { return len(b) - len(a) })
	for _, term := range longestFirst[:min(len(terms), maxGramTerms)] {
		grams = append(grams, gramsOf(term)...)
	}
	slices.Sort(grams)
	for _, g := range slices.Compact(grams) {
		m := x.match(func(s *segment) []posting { return s.lookupGram(g) }, asker)
		if m.holders > 0 && m.holders <= max(fewHolders, int(tuning.CommonGram*float64(len(x.passages)))) {
			m.rarity *= tuning.GramWeight
			found = append(found, m)
		}
	}
	slices.SortStableFunc(found, rarestFirst)
	return found[:min(len(found), maxGrams)]
}

// fewHolders make no word or gram common, however short the conversation.
const fewHolders = 4
