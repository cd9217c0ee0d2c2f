package compact

import (
	"strings"

	"abridge/tokens"
)

// A passage is a sentence, or several until it has this much weight.
const minPassage = 22

// newIndex splits messages into passages, and indexes those in one segment.
func newIndex(sources []source) *index {
	size := 0
	for _, s := range sources {
		size += len(s.text)
	}
	// Growing these would take a fifth of the time.
	room := min(size, 4<<20)
	b := segmentBuilder{
		index: &index{}, segment: &segment{termIDs: make(map[string]int32, min(room/128, 1<<13))},
		words: make(map[string][]int32, room/64), entries: make([]entry, 0, room/8),
	}
	for _, s := range sources {
		b.addMessage(defused(s.text), s.turn, s.speaker)
	}
	b.finish()
	b.segments = []*segment{b.segment}
	b.size = 2*size + 80*len(b.passages) + 8*len(b.postings) + 48*len(b.termIDs)
	return b.index
}

type segmentBuilder struct {
	*index
	*segment
	words   map[string][]int32 // each word's term IDs, so that it is stemmed once
	one     [1]int32
	entries []entry
	latest  []int32 // for each term, its last entry
}

type entry struct {
	term int32
	posting
}

func (b *segmentBuilder) addMessage(text string, turn int, speaker role) {
	start, end, weight, label := 0, 0, 0, 3
	add := func() {
		if words := strings.TrimRight(text[start:end], " \t\r\n"); words != "" {
			b.addTerms(words)
			b.texts = append(b.texts, passageText{quoted(words), quoted(text[start+len(words) : end])})
			b.passages = append(b.passages, passage{int32(turn), reach / (reach + float32(weight)), uint16(weight + label), speaker})
			b.volume[speaker] += weight
		}
		start, weight, label = end, 0, 1
	}
	for sentence := range sentencesOf(text) {
		if weight >= minPassage && strings.TrimSpace(sentence) != "" || end-start > maxSentence {
			add()
		}
		end, weight = end+len(sentence), weight+tokens.Estimate(strings.TrimSuffix(sentence, " "))
	}
	add()
}

// addTerms indexes the text of the next passage.
func (b *segmentBuilder) addTerms(text string) {
	first, terms := int32(len(b.entries)), 0
	eachWord(text, func(word string, unspaced bool) {
		for _, term := range b.termsOf(word, unspaced) {
			terms++
			if last := b.latest[term]; last >= first {
				b.entries[last].count++
				continue
			}
			b.latest[term] = int32(len(b.entries))
			b.entries = append(b.entries, entry{term, posting{passage: int32(len(b.passages)), count: 1}})
		}
	})
	for i := range b.entries[first:] {
		b.entries[int(first)+i].terms = uint16(terms)
	}
	b.terms += terms
}

// termsOf returns a word's term IDs, which hold until the next call.
func (b *segmentBuilder) termsOf(word string, unspaced bool) []int32 {
	if unspaced { // it is its own term
		b.one[0] = b.id(word)
		return b.one[:]
	}
	ids, ok := b.words[word]
	if !ok {
		for _, term := range termsOf(word) {
			ids = append(ids, b.id(term))
		}
		b.words[word] = ids
	}
	return ids
}

func (b *segmentBuilder) id(term string) int32 {
	id, ok := b.termIDs[term]
	if !ok {
		id = int32(len(b.latest))
		b.termIDs[term], b.latest = id, append(b.latest, -1)
	}
	return id
}

// finish sorts the entries by term, by counting.
func (b *segmentBuilder) finish() {
	b.starts = make([]int32, len(b.latest)+2)
	for _, e := range b.entries {
		b.starts[e.term+2]++
	}
	for i := 2; i < len(b.starts); i++ {
		b.starts[i] += b.starts[i-1]
	}
	b.postings = make([]posting, len(b.entries))
	for _, e := range b.entries {
		b.postings[b.starts[e.term+1]] = e.posting
		b.starts[e.term+1]++
	}
}
