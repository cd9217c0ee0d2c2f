package recall

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/clipperhouse/uax29/v2/words"

	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/text"
)

// maxWord leaves out encoded data, which nobody asks about.
const maxWord = 64

// eachWord calls visit with the words of a passage as written. In scripts without
// spaces those are each character, and each pair of neighbours.
func eachWord(passage string, visit func(word string, unspaced bool)) {
	previous := -1 // where the last character started, if it can pair with the next
	for segments := words.FromString(passage); segments.Next(); {
		word := segments.Value()
		first, _ := utf8.DecodeRuneInString(word)
		if !text.IsUnspaced(first) {
			previous = -1
			if len(word) <= maxWord && (unicode.IsLetter(first) || unicode.IsDigit(first) || first == '_') {
				visit(word, false)
			}
			continue
		}
		for offset, r := range word {
			start := segments.Start() + offset
			end := min(start+utf8.RuneLen(r), len(passage))
			visit(passage[start:end], true)
			if previous >= 0 {
				visit(passage[previous:end], true)
			}
			previous = start
		}
	}
}

// termsOf returns what a word is indexed and searched by: its stem, and for a
// compound such as user_id or app.py, those of its parts too.
func termsOf(word string) []string {
	word = lower(word)
	if lexicon.IsStopWord(word) {
		return nil
	}
	terms := []string{stem(word)}
	if strings.ContainsAny(word, "_.:") && strings.ContainsFunc(word, unicode.IsLetter) {
		for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == '_' || r == '.' || r == ':' }) {
			if !lexicon.IsStopWord(part) {
				terms = append(terms, stem(part))
			}
		}
	}
	return terms
}

func lower(word string) string { return strings.ReplaceAll(strings.ToLower(word), "’", "'") }

func stem(word string) string {
	first, _ := utf8.DecodeRuneInString(word)
	switch {
	case len(word) < 4:
		return word
	case first >= 'a' && first <= 'z':
		env := snowballstem.NewEnv(word)
		english.Stem(env)
		return env.Current()
	case unicode.Is(unicode.Cyrillic, first):
		env := snowballstem.NewEnv(word)
		russian.Stem(env)
		return env.Current()
	}
	return word
}
