package history

import (
	"cmp"
	"slices"
	"strconv"

	"abridge/compact/internal/text"
	"abridge/compact/wire"
)

// View is how a history is shown to the model. Its texts are escaped, as the inside of a JSON string.
type View struct {
	Cut int
	// System follows the system prompt, and Notes opens the first user message.
	System, Notes string
	// Recalled open kept user messages, and Replaced is the JSON of kept messages in a shorter form. Both are in order.
	Recalled, Replaced []Change
}

// Change is a text for one message.
type Change struct {
	Message int
	Text    string
}

// Render writes the request as v shows it, or as it is if v is nil. All that v and edits leave alone keeps its bytes.
func (h *History) Render(v *View, edits []wire.Edit) wire.Body {
	if v == nil && h.signedIn(0, h.voided) == 0 {
		return h.request.Rewrite(edits, nil)
	}
	return h.request.Rewrite(edits, func(out wire.Body) wire.Body { return closed(h.appendMessages(out, cmp.Or(v, &View{}), h.Len())) })
}

// RenderAsking is Render for the messages before a cut, followed by a question of our own, escaped.
// That takes over a cache marker from the messages that it replaces, so that the provider looks for their entry.
func (h *History) RenderAsking(v *View, end int, question string, edits []wire.Edit) wire.Body {
	var marker string
	for i := end; i < h.Len() && marker == ""; i++ {
		marker = wire.MarkerIn(h.Raw(i, i+1))
	}
	return h.request.Rewrite(edits, func(out wire.Body) wire.Body {
		out = h.appendMessages(out, cmp.Or(v, &View{}), end)
		if h.Role(end-1) != wire.Assistant { // strict providers want speakers in turn
			out = append(h.Format().AppendAssistant(out, "I will go on in a moment."), ",")
		}
		return append(h.Format().AppendUser(out, question, marker), "]")
	})
}

// closed makes the comma after the last message the end of the list.
func closed(out wire.Body) wire.Body { return append(out[:len(out)-1], "]") }

// WithOutputCap adds to edits those that make tokens the request's OutputCap.
func (h *History) WithOutputCap(edits []wire.Edit, tokens int) []wire.Edit {
	for _, name := range h.Format().Layout().OutputCaps {
		if asked := h.capIn(name); asked > tokens || asked == h.OutputCap() {
			edits = append(slices.Clip(edits), wire.Edit{Name: name, Value: strconv.Itoa(tokens)})
		}
	}
	return edits
}

// appendMessages opens the list, and appends the messages before end, each with a comma. It gives
// the shape that the strictest providers take: one system message, then a user's, then whole exchanges.
func (h *History) appendMessages(out wire.Body, v *View, end int) wire.Body {
	format, recalled, replaced := h.Format(), changes(v.Recalled), changes(v.Replaced)
	isVoided := func(i int) bool { return i < h.voided && h.signedIn(i, i+1) > 0 }
	appendMessage := func(i int, notes string) {
		raw := cmp.Or(replaced.take(i), h.Raw(i, i+1))
		if isVoided(i) {
			raw = wire.WithoutSigned(format, raw)
		}
		out = append(format.AppendWithText(out, raw, text.Join(wire.Paragraph, notes, recalled.take(i))), ",")
	}
	out = h.appendSystem(append(out, "["), v.System)

	opener := h.Opener(v.Cut)
	if opener >= 0 {
		appendMessage(opener, v.Notes)
	} else if v.Cut > 0 {
		out = append(format.AppendUser(out, text.Join(wire.Paragraph, v.Notes, "Continue."), ""), ",")
	}

	unwritten := max(v.Cut, opener+1)
	for i := unwritten; i <= end; i++ {
		if i < end && !recalled.has(i) && !replaced.has(i) && !isVoided(i) {
			continue
		}
		if unwritten < i {
			out = append(out, h.Raw(unwritten, i), ",")
		}
		if unwritten = i + 1; i < end {
			appendMessage(i, "")
		}
	}
	return out
}

// changes are those yet to be written.
type changes []Change

func (c changes) has(message int) bool { return len(c) > 0 && c[0].Message == message }

func (c *changes) take(message int) (text string) {
	if c.has(message) {
		text, *c = (*c)[0].Text, (*c)[1:]
	}
	return text
}

func (h *History) appendSystem(out wire.Body, paragraph string) wire.Body {
	body := h.request.Body
	switch {
	case paragraph == "" && len(h.system) == 0:
		return out
	case paragraph == "":
		return append(out, body[h.system[0].Start:h.system[len(h.system)-1].End], ",")
	}
	raws := make([]string, len(h.system))
	for i, s := range h.system {
		raws[i] = body[s.Start:s.End]
	}
	return append(h.Format().AppendSystem(out, raws, paragraph), ",")
}
