package eval

import (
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
