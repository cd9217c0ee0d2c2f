package compact

import (
	"strings"

	"golang.org/x/sync/singleflight"

	"abridge/tokens"
)

// A passage is a sentence, or several until it has this much weight.
var minPassage = int(tune("MINP", 12))

// index finds passages in the turns before a cut. It never changes: the index
// for a later cut shares its segments and adds one.
type index struct {
	segments []*segment
	passages int
	terms    int // in all passages, repeats included
	size     int // bytes
}

// segment indexes the turns that one compaction dropped.
type segment struct {
	first    int // the number of passages in earlier segments
	passages []passage
	termIDs  map[string]int32
	starts   []int32   // where each term's postings start, and at the end their number
	postings []posting // by term, then by passage
}

type passage struct {
	text   string // defused
	turn   int32
	weight uint16
	terms  uint16
	role   role
}

type posting struct {
	passage int32
	count   uint16
	terms   uint16 // the passage's, to save a look-up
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
	b := segmentBuilder{segment: &segment{first: x.passages, termIDs: map[string]int32{}}, words: map[string][]int32{}}
	next := *x
	for i := from; i < to; i++ {
		text, speaker := h.spoken(i), h.turns[i].role
		if text == "" && toolOutput && (speaker == roleTool || speaker == roleUser) {
			text, speaker = h.content(i).text, roleTool
		}
		b.addMessage(defused(text), i, speaker)
		next.size += len(text)
	}
	b.finish()
	next.segments = append(x.segments[:len(x.segments):len(x.segments)], b.segment)
	next.passages += len(b.passages)
	next.terms += b.terms
	next.size += 32*len(b.passages) + 8*len(b.postings) + 48*len(b.termIDs)
	return &next
}

type segmentBuilder struct {
	*segment
	words   map[string][]int32 // each word's term IDs, so that it is stemmed once
	entries []entry
	latest  []int32 // for each term, its last entry
	terms   int
}

type entry struct {
	term int32
	posting
}

func (b *segmentBuilder) addMessage(text string, turn int, speaker role) {
	start, end, weight := 0, 0, 0
	for sentence := range sentencesOf(text) {
		if weight >= minPassage && strings.TrimSpace(sentence) != "" || end-start > maxSentence {
			b.addPassage(passage{text: text[start:end], turn: int32(turn), weight: uint16(weight), role: speaker})
			start, weight = end, 0
		}
		end, weight = end+len(sentence), weight+tokens.Estimate(sentence)
	}
	b.addPassage(passage{text: text[start:end], turn: int32(turn), weight: uint16(weight), role: speaker})
}

func (b *segmentBuilder) addPassage(p passage) {
	if strings.TrimSpace(p.text) == "" {
		return
	}
	first := int32(len(b.entries))
	eachWord(p.text, func(word string) {
		for _, term := range b.termsOf(word) {
			p.terms++
			if last := b.latest[term]; last >= first {
				b.entries[last].count++
				continue
			}
			b.latest[term] = int32(len(b.entries))
			b.entries = append(b.entries, entry{term, posting{passage: int32(b.first + len(b.passages)), count: 1}})
		}
	})
	for i := range b.entries[first:] {
		b.entries[int(first)+i].terms = p.terms
	}
	b.terms += int(p.terms)
	b.passages = append(b.passages, p)
}

func (b *segmentBuilder) termsOf(word string) []int32 {
	ids, ok := b.words[word]
	if ok {
		return ids
	}
	for _, term := range termsOf(word) {
		id, ok := b.termIDs[term]
		if !ok {
			id = int32(len(b.latest))
			b.termIDs[term], b.latest = id, append(b.latest, -1)
		}
		ids = append(ids, id)
	}
	b.words[word] = ids
	return ids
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
