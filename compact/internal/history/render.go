package history

import (
	"cmp"
	"slices"
	"strconv"

	"abridge/compact/wire"
)

// View is how a history is shown to the model. Its texts are escaped, as the inside of a JSON string.
type View struct {
	Cut int
	// Carried are messages before the cut that stay, in order, whole or as Replaced has them.
	Carried []int
	// System follows the system prompt, and Notes opens the first user message.
	System, Notes string
	// Recalled open kept user messages, and Replaced is the JSON of kept messages in a shorter form. Both are in order.
	Recalled, Replaced []Change
}

// Change is a text for one message. Its JSON is stored.
type Change struct {
	Message int    `json:"message"`
	Text    string `json:"text"`
}

// Render writes the request as v shows it, or as it is if v is nil. All that v and edits leave alone keeps its bytes.
func (h *History) Render(v *View, edits []wire.Edit) wire.Body {
	if !h.Rewrites(v) {
		return h.request.Rewrite(edits, nil)
	}
	return h.render(cmp.Or(v, &View{}), h.Len(), edits, func(out wire.Body) wire.Body { return append(out[:len(out)-1], "]") })
}

// RenderAsking is Render for the messages before a cut, followed by a question of our own, escaped.
// That takes over a cache marker from the messages that it replaces, so that the provider looks for their entry.
func (h *History) RenderAsking(v *View, end int, question string, edits []wire.Edit) wire.Body {
	var marker string
	for i := end; i < h.Len() && marker == ""; i++ {
		marker = wire.MarkerIn(h.Raw(i, i+1))
	}
	return h.render(cmp.Or(v, &View{}), end, edits, func(out wire.Body) wire.Body {
		if h.Role(end-1) != wire.Assistant { // strict providers want speakers in turn
			out = append(h.Format().AppendAssistant(out, "I will go on in a moment."), ",")
		}
		return append(h.Format().AppendUser(out, question, marker), "]")
	})
}

// render writes the messages before end, each with a comma, and has finish close their list.
func (h *History) render(v *View, end int, edits []wire.Edit, finish func(wire.Body) wire.Body) wire.Body {
	system := v.System
	if system != "" && h.Format().Layout().System != "" {
		edits, system = append(slices.Clip(edits), h.request.WithSystemText(system)), ""
	}
	return h.request.Rewrite(edits, func(out wire.Body) wire.Body {
		l := list{history: h, out: h.appendSystem(append(out, "["), system), recalled: v.Recalled, replaced: v.Replaced}
		l.addKept(l.addOpening(v), end)
		return finish(l.out)
	})
}

// WithOutputCap adds to edits those that make tokens the request's OutputCap.
func (h *History) WithOutputCap(edits []wire.Edit, tokens int) []wire.Edit {
	for _, name := range h.Format().Layout().OutputCaps {
		if asked := h.capIn(name); asked > tokens || asked == h.OutputCap() {
			edits = append(slices.Clip(edits), wire.Edit{Name: name, Value: strconv.Itoa(tokens)})
		}
	}
	return h.request.AppendThinkingWithin(edits, tokens)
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
