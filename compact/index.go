package compact

import (
	"slices"
	"strings"

	"golang.org/x/sync/singleflight"

	"abridge/tokens"
)

// A passage is a sentence, or several until it has this much weight.
const minPassage = 22

// index finds passages in the turns before a cut. It never changes: the index
// for a later cut shares its segments and adds one.
type index struct {
	segments []*segment
	passages []passage
	texts    []passageText
	terms    int    // in all passages, repeats included
	volume   [4]int // the passages' weight, by role
	size     int    // bytes
}

// segment has the terms of the turns that one compaction dropped.
type segment struct {
	termIDs  map[string]int32
	starts   []int32   // where each term's postings start, and at the end their number
	postings []posting // by term, then by passage
}

type passage struct {
	turn int32
	// fade is the share of a match's pull that reaches across the passage.
	fade   float32
	weight uint16 // as quoted, with its speaker or the mark of a gap
	role   role
}

// passageText is defused, and split from the white space after it.
type passageText struct{ words, space quotation }

type posting struct {
	passage int32
	count   uint16
	terms   uint16 // in the passage
}

func (s *segment) lookup(term string) []posting {
	id, ok := s.termIDs[term]
	if !ok {
		return nil
	}
	return s.postings[s.starts[id]:s.starts[id+1]]
}

// extend returns an index that also covers h's turns in [from, to).
func (x *index) extend(h *History, from, to int, toolOutput bool) *index {
	next := *x
	next.passages, next.texts = slices.Clip(x.passages), slices.Clip(x.texts)
	// Growing these would take a fifth of the time.
	weight := min(h.weight(from, to), 1<<20)
	b := segmentBuilder{
		index: &next, segment: &segment{termIDs: make(map[string]int32, min(weight/32, 1<<13))},
		words: make(map[string][]int32, weight/16), entries: make([]entry, 0, weight/2),
	}
	for i := from; i < to; i++ {
		text, speaker := h.spoken(i), h.turns[i].role
		if text == "" && toolOutput && (speaker == roleTool || speaker == roleUser) {
			text, speaker = h.content(i).text, roleTool
		}
		b.addMessage(defused(text), i, speaker)
		next.size += 2 * len(text)
	}
	b.finish()
	next.segments = append(slices.Clip(x.segments), b.segment)
	next.size += 80*(len(next.passages)-len(x.passages)) + 8*len(b.postings) + 48*len(b.termIDs)
	return &next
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

// indexes caches the index of each cut. Any request can rebuild one.
type indexes struct {
	built    *cache[*index]
	building singleflight.Group
}

func (c *indexes) at(h *History, cut int, toolOutput bool) *index {
	k := kindIndex
	if toolOutput {
		k = kindToolIndex
	}
	key := h.key(k, cut)
	if x, ok := c.built.get(key); ok {
		return x
	}
	// The function runs on the goroutine of the request whose history it reads.
	x, _, _ := c.building.Do(string(key[:]), func() (any, error) {
		x, covered := c.built.longest(h, k, 1, cut)
		if covered == 0 {
			x = &index{}
		}
		if covered < cut {
			x = x.extend(h, covered, cut, toolOutput)
			c.built.remove(h.key(k, covered))
			c.built.put(key, x, x.size, 0)
		}
		return x, nil
	})
	return x.(*index)
}
