package eval

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/clipperhouse/uax29/v2/sentences"
	"github.com/clipperhouse/uax29/v2/words"

	"abridge/compact/wire"
)

// These figures share no code with the engine's own reading of text, so that a fault there cannot hide itself.

// wordsOf lists a text's words in lower case. In Chinese and Japanese each character is one.
func wordsOf(text string) (all []string) {
	for each := words.FromString(strings.ToLower(text)); each.Next(); {
		if strings.ContainsFunc(each.Value(), isAlphanumeric) {
			all = append(all, each.Value())
		}
	}
	return all
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// bare keeps a text's letters and digits, which no quoting changes.
func bare(text string) string {
	return strings.Map(func(r rune) rune {
		if !isAlphanumeric(r) {
			return -1
		}
		return r
	}, text)
}

// longestKey is how many characters of a long sentence must be shown.
const longestKey = 160

// keySentence is the bare sentence of a message that has the most of an answer, and then of its question.
func keySentence(message string, g Goal) (key string) {
	worth := map[string]int{}
	for _, word := range wordsOf(g.Question) {
		worth[word] = len(word)
	}
	for _, word := range wordsOf(g.Expected) {
		worth[word] = 3 * len(word)
	}
	best := -1
	for each := sentences.FromString(message); each.Next(); {
		sum := 0
		for _, word := range slices.Compact(slices.Sorted(slices.Values(wordsOf(each.Value())))) {
			sum += worth[word]
		}
		if sentence := bare(each.Value()); sentence != "" && (sum > best || sum == best && len(sentence) > len(key)) {
			best, key = sum, sentence
		}
	}
	characters := []rune(key)
	return string(characters[:min(len(characters), longestKey)])
}

// action is what a reply does: its calls, or else its last block of code, or else all that it says.
type action struct {
	// written is the action as one text, and texts has the commands and arguments in it.
	written string
	texts   []string
}

func actionOf(reply wire.Message) action {
	if calls := reply.Calls(); calls != "" {
		return action{calls, argumentsOf(reply)}
	}
	const fence = "```"
	said := strings.TrimSpace(reply.Text())
	if body, closed := strings.CutSuffix(said, "\n"+fence); closed && strings.Contains(body, fence) {
		code := said[strings.LastIndex(body, fence):]
		_, inside, _ := strings.Cut(strings.TrimSuffix(code, fence), "\n")
		return action{code, []string{inside}}
	}
	return action{written: said}
}

func argumentsOf(m wire.Message) (texts []string) {
	for _, part := range m.Parts {
		if part.Kind == wire.Call {
			texts = slices.AppendSeq(texts, part.Arguments())
		}
	}
	return texts
}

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
	read    int                 // messages
}

type reading struct {
	bare   string
	blocks map[uint64]bool
}

func readMessage(raw string) *reading {
	m := wire.Decode(wire.Chat, raw)
	texts := append(argumentsOf(m), m.Text())
	return &reading{bare(strings.Join(texts, "")), blocksOf(texts)}
}

// advance takes in the history, which only grows.
func (f *finder) advance(history []string) {
	if f.history == nil {
		f.history, f.blocks = map[string]*reading{}, map[uint64]bool{}
	}
	for ; f.read < len(history); f.read++ {
		r := readMessage(history[f.read])
		f.history[history[f.read]] = r
		maps.Copy(f.blocks, r.blocks)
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

func (r *reading) hasBlock(block uint64) bool { return r.blocks[block] }
