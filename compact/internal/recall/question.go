package recall

import (
	"abridge/compact/internal/history"
	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/text"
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

// Asks reports whether a message reads as a question, or as a request for what was said.
func Asks(message string) bool {
	message = ends(message)
	return lexicon.HasQuestionMark(message) || lexicon.Read(message).Has(lexicon.Asks)
}

// maxEnd is how much of each end of a long message is read, in bytes.
const maxEnd = 1500

func ends(message string) string {
	if len(message) <= 2*maxEnd {
		return message
	}
	return message[:text.RuneStart(message, maxEnd)] + "\n" + message[text.RuneEnd(message, len(message)-maxEnd):]
}
