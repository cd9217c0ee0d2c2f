package summary

import (
	"errors"
	"iter"
	"maps"
	"strings"
	"unicode"

	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
	"abridge/tokens"
)

var (
	errTooShort = errors.New("the answer is too short to be a summary")
	errEcho     = errors.New("the answer repeats the instruction, and tells nothing of the conversation")
)

// An answer below this weight is a refusal, or nothing.
const minSummary = 16

// clean returns the summary in a model's answer. It was asked with a notice, about texts of some weight.
func (w *writer) clean(answer, notice string, weight int, texts iter.Seq[string]) (string, error) {
	answer = strings.TrimSpace(text.WithoutReasoning(answer))
	if own := tokens.Estimate(answer); own < min(minSummary, weight/4+1) || own < 4*minSummary && lexicon.Read(answer).Has(lexicon.Refusal) {
		return "", errTooShort
	}
	if answer = text.Clip(answer, tuning.Overrun*w.room); isEcho(answer, notice+" "+w.closing(), texts) {
		return "", errEcho
	}
	return strings.Clone(answer), nil
}

// isEcho reports whether an answer draws on the instruction rather than on the texts, as in "The open tasks
// are to be carried out". It would replace a summary that says something, and displace the excerpts.
func isEcho(answer, instruction string, texts iter.Seq[string]) bool {
	own, asked := wordsOf(answer), wordsOf(instruction)
	all := len(own)
	maps.DeleteFunc(own, func(word string, _ bool) bool { return asked[word] })
	echoed := all - len(own)
	if echoed == 0 || float64(echoed) < tuning.Echo*float64(all) {
		return false
	}
	unseen := len(own)
	for read := range texts {
		for word := range wordsOf(read) {
			delete(own, word)
		}
		if told := unseen - len(own); 2*told >= echoed {
			return false
		}
	}
	return true
}

// wordsOf has a text's words in lower case, stop words aside. A script without spaces has none, so no answer in one is an echo.
func wordsOf(words string) map[string]bool {
	all := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(words), func(r rune) bool { return text.IsUnspaced(r) || !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > 1 && !lexicon.IsStopWord(word) {
			all[word] = true
		}
	}
	return all
}
