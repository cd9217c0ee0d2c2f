// Package lexicon knows the wordings of rules, questions and refusals in many
// languages. All its lists are in lexicon.txt, which says what each kind is.
package lexicon

import (
	_ "embed"
	"math"
	"strings"
	"sync"
	"unicode/utf8"

	"abridge/compact/internal/text"
)

//go:embed lexicon.txt
var source string

// Kinds is a set of the kinds of entry.
type Kinds uint16

// The kinds of wording, and then those of single words.
const (
	Lasting Kinds = 1 << iota
	Order
	plea
	Hint
	idiom
	Change
	Repeal
	Asks
	Label
	Refusal
	courtesy
	stop
	common

	// Rule is what plainly reads as one, and MaybeRule also what might.
	Rule      = Lasting | Order
	MaybeRule = Rule | Hint
)

var kindNames = map[string]Kinds{
	"lasting": Lasting, "order": Order, "plea": plea, "hint": Hint, "idiom": idiom, "change": Change, "repeal": Repeal,
	"asks": Asks, "label": Label, "refusal": Refusal, "courtesy": courtesy, "stop": stop, "common": common,
}

// Has reports whether k has any of these kinds.
func (k Kinds) Has(kinds Kinds) bool { return k&kinds != 0 }

type wording struct {
	pattern string // as it occurs in spelled text
	kind    Kinds
	// leastForeignness keeps one of another language from being found in English text by chance.
	leastForeignness int
}

type lists struct {
	words map[string]Kinds
	// wordings are filed by their first bytes, so that a text is read once for them all.
	wordings [1 << 12][]wording
}

const filedBytes = 3

func fileOf(s string) uint32 {
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16) * 0x9E3779B1 >> 20
}

var loaded = sync.OnceValue(func() *lists {
	l, language := &lists{words: map[string]Kinds{}}, ""
	for line := range strings.Lines(source) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if line[0] == '[' {
			language = line
			continue
		}
		name, entries, _ := strings.Cut(line, ": ")
		kind, ok := kindNames[name]
		if !ok {
			panic("lexicon.txt has no kind " + name)
		}
		for entry := range strings.SplitSeq(entries, ", ") {
			if kind >= courtesy {
				l.words[entry] |= kind
				continue
			}
			w := wording{patternOf(entry), kind, math.MinInt}
			if language != "[en]" && isASCII(entry) {
				if w.leastForeignness = 0; l.words[strings.Trim(entry, "^|*")].Has(stop) { // Spanish "no"
					w.leastForeignness = 1
				}
			}
			l.wordings[fileOf(w.pattern)] = append(l.wordings[fileOf(w.pattern)], w)
		}
	}
	return l
})

// patternOf writes an entry as spell writes text.
func patternOf(entry string) string {
	words := strings.Trim(entry, "^|*")
	first, _ := utf8.DecodeRuneInString(words)
	last, _ := utf8.DecodeLastRuneInString(words)
	switch {
	case entry[0] == '^':
		words = "^| " + words
	case entry[0] == '|':
		words = "| " + words
	case entry[0] != '*' && !text.IsUnspaced(first):
		words = " " + words
	}
	switch end := entry[len(entry)-1]; {
	case end == '|':
		words += " |"
	case end != '*' && !text.IsUnspaced(last):
		words += " "
	}
	return words
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// IsStopWord reports whether a word in lower case carries a question's form and not its subject.
func IsStopWord(word string) bool { return loaded().words[word].Has(stop) }

// Foreignness is 1 for a word in lower case that is a sign of another language than
// English, -1 for a sign of English, and otherwise 0. A text goes by the sum.
func Foreignness(word string) int { return signOf(loaded().words[word], isASCII(word)) }

func signOf(kinds Kinds, ascii bool) int {
	switch {
	case !ascii || kinds&(common|stop) == common:
		return 1
	case kinds&(common|stop) == stop:
		return -1
	}
	return 0
}
