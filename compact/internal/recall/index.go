package recall

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"abridge/compact/internal/history"
	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
)

// Index finds passages in the messages before a cut. It never changes: the index
// for a later cut shares its segments and adds its own. The zero value is empty.
type Index struct {
	segments []*segment
	passages []passage
	texts    []passageText
	terms    int    // in all passages, repeats included
	volume   [4]int // the passages' weight, by role
	byUser   int    // how many of the passages are the user's
	size     int    // bytes
	memo     companionMemo
}

// segment has the terms of messages that were indexed together.
type segment struct {
	termIDs  map[string]int32
	starts   []int32    // where each term's postings start, and at the end their number
	postings []posting  // by term, then by passage
	grams    []termGram // sorted; none if the messages are all in English
}

type passage struct {
	message int32
	// fade is the share of a match's pull that reaches across the passage.
	fade   float32
	weight uint16 // as quoted, with its speaker or the mark of a gap
	role   wire.Role
	// announces is set if it says that an image or a file is gone, and lacks if a passage of its message does.
	announces, lacks bool
	wording          lexicon.Kinds // of a user's passage
}

// passageText is defused, and split from the white space after it.
type passageText struct {
	words, space quotation
	speaker      *quotation
}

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
	return s.postingsOf(id)
}

func (s *segment) postingsOf(term int32) []posting {
	return s.postings[s.starts[term]:s.starts[term+1]]
}

// source is one message to index.
type source struct {
	text    string
	message int
	speaker wire.Role
	// label and name are set for a speaker who has a name.
	label, name string
}

// minBatch is the least text, in bytes, that is worth a processor of its own.
const minBatch = 64 << 10

// Extend returns an index that also covers h's messages in [from, to). A long
// history that is new to the process is shared out, since a request waits for it.
func (x *Index) Extend(h *history.History, from, to int, toolOutput bool) *Index {
	var sources []source
	size := 0
	for i := from; i < to; i++ {
		s := source{text: h.Spoken(i), message: i, speaker: h.Speaker(i)}
		if s.text == "" && toolOutput && s.speaker == wire.User {
			s.text, s.speaker = h.Content(i).Text, wire.Tool
		} else if s.text != "" && h.Label(i) != s.speaker.String() {
			s.label, s.name = h.Label(i), text.FirstPiece(h.Content(i).Name, maxWord)
		}
		sources, size = append(sources, s), size+len(s.text)
	}
	workers := min(size/minBatch+1, runtime.GOMAXPROCS(0), 4)
	batches := slices.Collect(slices.Chunk(sources, len(sources)/workers+1))
	parts, panics := make([]*Index, len(batches)), make([]string, len(batches))
	var work sync.WaitGroup
	for i, batch := range batches {
		work.Go(func() {
			defer func() {
				if r := recover(); r != nil {
					panics[i] = fmt.Sprintf("%v\n%s", r, debug.Stack())
				}
			}()
			parts[i] = newIndex(batch)
		})
	}
	work.Wait()
	for i, part := range parts {
		if part == nil {
			panic(panics[i]) // here it ends one request, not the process
		}
		x = x.followedBy(part)
	}
	return x
}

// Bytes is about the memory that x holds.
func (x *Index) Bytes() int { return x.size }

// followedBy returns the index of x's passages and then later's, which it takes over.
func (x *Index) followedBy(later *Index) *Index {
	for _, s := range later.segments {
		for i := range s.postings {
			s.postings[i].passage += int32(len(x.passages))
		}
	}
	both := &Index{
		segments: slices.Concat(x.segments, later.segments),
		passages: slices.Concat(x.passages, later.passages),
		texts:    slices.Concat(x.texts, later.texts),
		terms:    x.terms + later.terms,
		byUser:   x.byUser + later.byUser,
		size:     x.size + later.size,
	}
	for r := range both.volume {
		both.volume[r] = x.volume[r] + later.volume[r]
	}
	return both
}
