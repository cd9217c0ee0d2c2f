package wire

import (
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
)

// writer writes messages, which all formats do alike but for some names.
type writer struct {
	// opening starts a new message, up to its role.
	opening string
	// textType is that of a user's text part. With replyType, an assistant's text must be a part too.
	textType, replyType string
}

func (w writer) TextPart(words string) string { return textPart(w.textType, jsonscan.Escape(words)) }

func textPart(kind, escaped string) string { return `{"type":"` + kind + `","text":"` + escaped + `"}` }

func (w writer) AppendUser(out Body, words, marker string) Body {
	if marker != "" {
		return append(out, w.opening, `"user","content":[`, marked(textPart(w.textType, words), marker), `]}`)
	}
	return append(out, w.opening, `"user","content":"`, words, `"}`)
}

func (w writer) AppendAssistant(out Body, words string) Body {
	if w.replyType != "" {
		return append(out, w.opening, `"assistant","content":[`, textPart(w.replyType, words), `]}`)
	}
	return append(out, w.opening, `"assistant","content":"`, words, `"}`)
}

func (w writer) AppendWithText(out Body, raw, paragraph string) Body {
	return w.appendAround(out, raw, paragraph, "")
}

// appendAround appends a message with a paragraph before its text, or else one
// after it. The paragraph joins a text part rather than making its own, because
// some templates read a single part, and clients turn a lone part into a string.
func (w writer) appendAround(out Body, raw, before, after string) Body {
	if before == "" && after == "" {
		return append(out, raw)
	}
	content := gjson.Get(raw, "content")
	first, last := content, content
	for part := range jsonscan.Elements(content) {
		if words := part.Get("text"); words.Type == gjson.String {
			if first.Type != gjson.String {
				first = words
			}
			last = words
		}
	}
	switch {
	case first.Type == gjson.String && before != "":
		return append(out, raw[:first.Index+1], before, Paragraph, raw[first.Index+1:])
	case first.Type == gjson.String:
		end := last.Index + len(last.Raw) - 1
		return append(out, raw[:end], Paragraph, after, raw[end:])
	case content.IsArray() && content.Get("0").Exists():
		return append(out, raw[:content.Index+1], textPart(w.textType, before+after), ",", raw[content.Index+1:])
	}
	return append(out, withContent(raw, `"`+text.Join(Paragraph, before, escapedText(raw), after)+`"`))
}

func escapedText(raw string) string {
	var m Message
	_ = readContent(&m, gjson.Get(raw, "content"), readPart) // it has been read before
	return jsonscan.Escape(m.Text())
}

func withContent(raw, content string) string {
	raw, _ = sjson.SetRaw(raw, "content", content) // the path is constant
	return raw
}

// partsOf returns the JSON of each part of a content, of which a string is one.
func partsOf(content Value) (parts []string) {
	for part := range jsonscan.Elements(content) {
		parts = append(parts, part.Raw)
	}
	if content.Str != "" {
		parts = append(parts, textPart("text", content.Raw[1:len(content.Raw)-1]))
	}
	return parts
}

// leastThinking is the lowest budget that Anthropic takes.
const leastThinking = 1024

// AppendThinkingWithin appends the edit, if one is needed, that keeps a budget for thinking below an output cap.
func (r *Request) AppendThinkingWithin(edits []Edit, outputCap int) []Edit {
	thinking := r.Field("thinking")
	if int(thinking.Get("budget_tokens").Int()) < outputCap {
		return edits
	}
	lowered, _ := sjson.SetRaw(thinking.Raw, "budget_tokens", strconv.Itoa(max(outputCap/2, leastThinking))) // the path is constant
	return append(edits, Edit{"thinking", lowered})
}
