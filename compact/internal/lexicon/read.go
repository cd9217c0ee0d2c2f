package lexicon

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Read returns the kinds of wording in a sentence, or of those that a longer text has
// anywhere. One that ends in a question mark is no rule, unless it is a plea.
func Read(sentence string) Kinds {
	l := loaded()
	var buffer [512]byte
	spelled, foreignness := l.spell(buffer[:0], sentence)
	var kinds Kinds
	for i := 0; i+filedBytes <= len(spelled); i++ {
		candidates := l.wordings[fileOf(string(spelled[i:i+filedBytes]))]
		var here Kinds
		for n := range candidates {
			w := &candidates[n]
			if end := i + len(w.pattern); end <= len(spelled) && string(spelled[i:end]) == w.pattern && foreignness >= w.leastForeignness {
				here |= w.kind
			}
		}
		if here.Has(idiom) {
			here &^= MaybeRule
		}
		kinds |= here
	}
	if IsQuestion(sentence) {
		kinds = kinds&^MaybeRule | Asks
	}
	if kinds.Has(plea) {
		kinds |= Order
	}
	return kinds
}

// IsQuestion reports whether a sentence ends in a question mark.
func IsQuestion(sentence string) bool {
	sentence = strings.TrimSpace(sentence)
	last, _ := utf8.DecodeLastRuneInString(sentence)
	return strings.ContainsRune(questionMarks, last) || last == ';' && isGreek(sentence)
}

// HasQuestionMark reports whether any sentence of a text does.
func HasQuestionMark(text string) bool {
	end := strings.LastIndexByte(text, ';')
	return strings.ContainsAny(text, questionMarks) || end > 0 && isGreek(text[:end])
}

// questionMarks lack the semicolon, which is one only in Greek.
const questionMarks = "?？؟\u037E"

// isGreek goes by the end of a text, and takes no lone letter of a formula for a word.
func isGreek(text string) bool {
	run := 0
	for _, r := range text[max(0, len(text)-80):] {
		if run++; !unicode.Is(unicode.Greek, r) {
			run = 0
		} else if run == 3 {
			return true
		}
	}
	return false
}

// spell appends text in lower case, with a space around each word and a bar around each
// clause: "^| no | not yet | ". It also sums the words' Foreignness.
func (l *lists) spell(spelled []byte, text string) (_ []byte, foreignness int) {
	spelled = append(spelled, "^| "...)
	start, ascii := len(spelled), true
	endWord := func(endsClause bool) {
		if word := spelled[start:]; len(word) > 0 {
			kinds := l.words[string(word)]
			foreignness += signOf(kinds, ascii)
			spelled, endsClause = append(spelled, ' '), endsClause || kinds.Has(courtesy)
		}
		if endsClause && spelled[len(spelled)-2] != '|' {
			spelled = append(spelled, "| "...)
		}
		start, ascii = len(spelled), true
	}
	for i, r := range text {
		switch {
		case r >= 'a' && r <= 'z':
			spelled = append(spelled, byte(r))
		case r == ' ':
			endWord(false)
		case (r == '\'' || r == '’') && len(spelled) > start:
			spelled = append(spelled, '\'')
		case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			spelled, ascii = utf8.AppendRune(spelled, unicode.ToLower(r)), ascii && r < utf8.RuneSelf
		case r == '.': // not that of a file's name
			endWord(i+1 == len(text) || text[i+1] <= ' ')
		default:
			endWord(strings.ContainsRune("\n(—¿¡", r) || unicode.Is(unicode.Terminal_Punctuation, r))
		}
	}
	endWord(true)
	return spelled, foreignness
}
