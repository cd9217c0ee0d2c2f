package history

import (
	"cmp"
	"slices"
	"strings"

	"abridge/compact/internal/text"
	"abridge/compact/wire"
)

// Spoken returns what a person or the assistant wrote in message i, which is
// nothing for a program's output.
func (h *History) Spoken(i int) string {
	if r := h.Role(i); r == wire.System || r == wire.User && h.IsOutput(i) || r == wire.Tool && !h.Format().Layout().Itemized || h.isExample(i) {
		return ""
	}
	return h.Content(i).Said
}

// Speaker is who wrote what Spoken returns. A user's words may follow results in one message.
func (h *History) Speaker(i int) wire.Role {
	if h.Role(i) == wire.Tool {
		return wire.User
	}
	return h.Role(i)
}

// Label names the speaker of message i in a quotation: "User", or with a name "User (Ada)".
func (h *History) Label(i int) string {
	if h.Role(i) == wire.Tool {
		return h.Speaker(i).String()
	}
	return text.Label(h.Speaker(i).String(), h.Content(i).Name)
}

// maxCaption is the length in bytes of what a harness says of a tool's images.
const maxCaption = 200

// IsOutput reports whether message i is a program's output. The first request never is.
func (h *History) IsOutput(i int) bool {
	if r := h.Role(i); r != wire.User || h.LastUser(i-1) < 0 {
		return r == wire.Tool
	}
	words := cmp.Or(h.Content(i).Said, h.Content(i).Text)
	if h.Role(i-1) == wire.Tool && h.Size(i, i+1).Unsure > 0 && len(words) < maxCaption { // a tool's image, where a result can have none
		return true
	}
	return declaresOutput(words) || h.Role(i-1) == wire.Assistant && resemblesOutput(words) && endsInCommand(h.Content(i-1).Text)
}

// DeclaresOutput reports whether message i is a user's that says itself that it is a program's output.
func (h *History) DeclaresOutput(i int) bool {
	return h.Role(i) == wire.User && h.LastUser(i-1) >= 0 && declaresOutput(h.Content(i).Text)
}

// longestTyped is the weight beyond which a message is likelier pasted or retrieved than typed.
const longestTyped = 400

// QuotesOthers reports whether any of the first n messages holds text that neither
// the user nor the assistant wrote: a program's output, a document or search results.
func (h *History) QuotesOthers(n int) bool {
	if slices.ContainsFunc(h.messages[:n], func(e entry) bool { return e.role == wire.Tool }) {
		return true
	}
	for i := range n {
		if h.Role(i) != wire.User {
			continue
		}
		words := h.Content(i).Text
		if h.Size(i, i+1).Weight > longestTyped || h.IsOutput(i) || strings.Count(words, "</") > strings.Count(words, "</pin>") ||
			slices.ContainsFunc(quotationMarks, func(mark string) bool { return strings.Contains(words, mark) }) {
			return true
		}
	}
	return false
}

// quotationMarks are what front ends put around retrieved text, tags aside.
var quotationMarks = []string{"```", `"""`, "\n---", "\n###", "://", "Context:", "CONTEXT"}
