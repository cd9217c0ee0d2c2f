package recall

import (
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/wire"
)

// Question is what to recall for: the user's words in message i, or in one of the
// user messages just before it if that asks something and message i does not.
func Question(h *history.History, i int) (question string) {
	for n := i; n > i-4 && n >= 0 && h.Role(n) == wire.User; n-- {
		if spoken := h.Spoken(n); question == "" || Asks(spoken) && !Asks(question) {
			question = spoken
		}
	}
	return question
}

// Signs of a question without its mark, in lower case.
var (
	askingOpenings = strings.Fields(`what what's whats who whom whose when where which why how did do does is are was were can could
		tell remind recall list repeat quote summarize summarise recap give show find name`)
	askingPhrases = []string{
		"?", "？", "؟", "remind me", "tell me", "earlier", "i mentioned", "i told you", "i said", "you said", "we discussed", "we agreed", "we decided",
		"吗", "什么", "多少", "告诉我", "提醒", "ですか", "教えて", "알려", "напомни",
	}
)

// Asks reports whether a message reads as a question, or as a request for what was said.
func Asks(message string) bool {
	message = strings.ToLower(strings.TrimSpace(message))
	first, _, _ := strings.Cut(message, " ")
	return slices.Contains(askingOpenings, first) || slices.ContainsFunc(askingPhrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}
