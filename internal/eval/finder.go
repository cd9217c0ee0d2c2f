package eval

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"abridge/compact/wire"
)

// A block is a run of blockLines lines and at least blockBytes, without blank lines, indentation and line numbers.
const blockLines, blockBytes = 3, 60

var seed = maphash.MakeSeed()

// blocksOf returns the hashes of the blocks in texts.
func blocksOf(texts []string) map[uint64]bool {
	blocks := map[uint64]bool{}
	for _, text := range texts {
		var lines []string
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(strings.TrimLeft(line, " \t0123456789:|→")); line == "" {
				continue
			}
			lines = append(lines, line)
			if block := strings.Join(lines[max(len(lines)-blockLines, 0):], "\n"); len(lines) >= blockLines && len(block) >= blockBytes {
				blocks[maphash.String(seed, block)] = true
			}
		}
	}
	return blocks
}

// finder looks for sentences and blocks in messages. It reads each of the history's only once.
type finder struct {
	history map[string]*reading // by a message's JSON
	blocks  map[uint64]bool     // of all its messages
	words   map[string]bool     // likewise
	read    int                 // messages
}

type reading struct {
	text, bare string
	blocks     map[uint64]bool
}

func readMessage(raw string) *reading {
	m := wire.Decode(wire.Chat, raw)
	texts := append(argumentsOf(m), m.Text())
	text := strings.Join(texts, "\n")
	return &reading{text, bare(text), blocksOf(texts)}
}

// advance takes in the history, which only grows.
func (f *finder) advance(history []string) {
	if f.history == nil {
		f.history, f.blocks, f.words = map[string]*reading{}, map[uint64]bool{}, map[string]bool{}
	}
	for ; f.read < len(history); f.read++ {
		r := readMessage(history[f.read])
		f.history[history[f.read]] = r
		maps.Copy(f.blocks, r.blocks)
		for _, word := range longWords(r.text) {
			f.words[word] = true
		}
	}
}

func (f *finder) reading(raw string) *reading {
	if r, ok := f.history[raw]; ok {
		return r
	}
	return readMessage(raw)
}

// repeated returns the blocks of texts that the history has.
func (f *finder) repeated(texts []string) (blocks []uint64) {
	for block := range blocksOf(texts) {
		if f.blocks[block] {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// drawsOnThePast reports whether the start of an action has a long word from the history that the recent messages lack.
func (f *finder) drawsOnThePast(action string, recent []string) bool {
	const start = 200 // bytes
	known := slices.DeleteFunc(longWords(action[:min(len(action), start)]), func(word string) bool { return !f.words[word] })
	return len(known) > 0 && shareFound(f, known, recent, (*reading).hasWord) < 1
}

// longWords are those of a text that are seldom guessed, names among them.
func longWords(text string) []string {
	const least = 8 // bytes
	all := strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !isAlphanumeric(r) })
	return slices.DeleteFunc(all, func(word string) bool { return len(word) < least })
}

// shareFound is the share of the things wanted that one of the messages has.
func shareFound[T any](f *finder, wanted []T, messages []string, has func(*reading, T) bool) float64 {
	missing := slices.Clone(wanted)
	for i := len(messages) - 1; i >= 0 && len(missing) > 0; i-- {
		r := f.reading(messages[i])
		missing = slices.DeleteFunc(missing, func(thing T) bool { return has(r, thing) })
	}
	return 1 - float64(len(missing))/float64(len(wanted))
}

func (r *reading) hasSentence(sentence string) bool { return strings.Contains(r.bare, sentence) }

func (r *reading) hasWord(word string) bool { return strings.Contains(r.text, word) }

func (r *reading) hasBlock(block uint64) bool { return r.blocks[block] }
