package recall

import (
	"slices"
	"strings"

	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
	"abridge/tokens"
)

// A passage is a sentence, or several until it has this much weight.
const minPassage = 22

// newIndex splits messages into passages, and indexes those in one segment.
func newIndex(sources []source) *Index {
	size := 0
	for _, s := range sources {
		size += len(s.text)
	}
	b := newBuilder(size)
	for _, s := range sources {
		b.addMessage(s)
	}
	return b.finish()
}

type segmentBuilder struct {
	index   *Index
	segment *segment
	words   map[string]knownWord // so that each is stemmed once
	one     [1]int32
	entries []entry
	latest  []int32 // for each term, its last entry
	// foreignness is that of the message so far, and foreign is set once a whole one was not English.
	foreignness int
	foreign     bool
}

type knownWord struct {
	terms       []int32
	foreignness int
}

type entry struct {
	term int32
	posting
}

// newBuilder is for text of size bytes.
func newBuilder(size int) *segmentBuilder {
	// Growing these would take a fifth of the time.
	room := min(size, 4<<20)
	return &segmentBuilder{
		index: &Index{size: 2 * size}, segment: &segment{termIDs: make(map[string]int32, min(room/128, 1<<13))},
		words: make(map[string]knownWord, room/64), entries: make([]entry, 0, room/8),
	}
}

// addMessage must split a message as it always has: stored overlays name passages by number.
func (b *segmentBuilder) addMessage(s source) {
	said, speaker, first := text.Defuse(s.text), &speakerMarks[s.speaker], len(b.index.passages)
	start, end, weight, label, named := 0, 0, 0, 3, 0
	if s.label != "" {
		speaker, named = new(quoted("\n"+s.label+": ")), tokens.Estimate(s.label)
	}
	var wording lexicon.Kinds
	add := func() {
		if words := strings.TrimRight(said[start:end], " \t\r\n"); words != "" {
			b.addPassage(
				passage{message: int32(s.message), fade: pullReach / (pullReach + float32(weight)), weight: uint16(weight + label + named), role: s.speaker, wording: wording},
				passageText{quoted(words), quoted(said[start+len(words) : end]), speaker}, s.name)
			b.index.volume[s.speaker] += weight
		}
		start, weight, label, wording = end, 0, 1, 0
	}
	for sentence := range text.Sentences(said) {
		if weight >= minPassage && strings.TrimSpace(sentence) != "" || end-start > text.MaxSentence {
			add()
		}
		end, weight = end+len(sentence), weight+tokens.Estimate(strings.TrimSuffix(sentence, " "))
		if s.speaker == wire.User {
			wording |= lexicon.Read(sentence)
		}
	}
	add()
	b.endMessage(first)
}

// addPassage indexes the next passage, with its speaker's name among its terms.
func (b *segmentBuilder) addPassage(p passage, t passageText, name string) {
	first, terms := int32(len(b.entries)), 0
	add := func(word string, unspaced bool) {
		for _, term := range b.termsOf(word, unspaced) {
			terms++
			if last := b.latest[term]; last >= first {
				b.entries[last].count++
				continue
			}
			b.latest[term] = int32(len(b.entries))
			b.entries = append(b.entries, entry{term, posting{passage: int32(len(b.index.passages)), count: 1}})
		}
	}
	eachWord(t.words.text, add)
	if name != "" {
		eachWord(name, add)
	}
	for i := range b.entries[first:] {
		b.entries[int(first)+i].terms = uint16(terms)
	}
	if p.role == wire.User {
		p.announces = strings.Contains(t.words.text, goneEnding)
		b.index.byUser++
	}
	b.index.terms += terms
	b.index.passages, b.index.texts = append(b.index.passages, p), append(b.index.texts, t)
}

// goneEnding ends what stands for an image or a file in a message's words.
var goneEnding = strings.TrimPrefix(new(wire.Part).Gone(), "[")

// endMessage closes the message whose passages start at first.
func (b *segmentBuilder) endMessage(first int) {
	passages := b.index.passages[first:]
	if slices.ContainsFunc(passages, func(p passage) bool { return p.announces }) {
		for i := range passages {
			passages[i].lacks = true
		}
	}
	b.foreign, b.foreignness = b.foreign || b.foreignness > 0, 0
}

// termsOf returns a word's term IDs, which hold until the next call.
func (b *segmentBuilder) termsOf(word string, unspaced bool) []int32 {
	if unspaced { // it is its own term
		b.one[0] = b.id(word)
		return b.one[:]
	}
	known, ok := b.words[word]
	if !ok {
		for _, term := range termsOf(word) {
			known.terms = append(known.terms, b.id(term))
		}
		known.foreignness = lexicon.Foreignness(lower(word))
		b.words[word] = known
	}
	b.foreignness += known.foreignness
	return known.terms
}

func (b *segmentBuilder) id(term string) int32 {
	id, ok := b.segment.termIDs[term]
	if !ok {
		id = int32(len(b.latest))
		b.segment.termIDs[term], b.latest = id, append(b.latest, -1)
	}
	return id
}

func (b *segmentBuilder) finish() *Index {
	x, s := b.index, b.segment
	b.sortEntries()
	x.segments = []*segment{s}
	x.size += 88*len(x.passages) + 8*len(s.postings) + 48*len(s.termIDs)
	if b.foreign {
		s.grams = gramsOfTerms(s.termIDs, x.size/2/termGramBytes)
		x.size += termGramBytes * len(s.grams)
	}
	return x
}

// sortEntries sorts them by term, by counting.
func (b *segmentBuilder) sortEntries() {
	b.segment.starts = make([]int32, len(b.latest)+2)
	for _, e := range b.entries {
		b.segment.starts[e.term+2]++
	}
	for i := 2; i < len(b.segment.starts); i++ {
		b.segment.starts[i] += b.segment.starts[i-1]
	}
	b.segment.postings = make([]posting, len(b.entries))
	for _, e := range b.entries {
		b.segment.postings[b.segment.starts[e.term+1]] = e.posting
		b.segment.starts[e.term+1]++
	}
}
