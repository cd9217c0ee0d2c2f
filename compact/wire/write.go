package wire

import (
	"math/bits"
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

func (w writer) AppendSystem(out Body, raws []string, paragraph string) Body {
	for _, raw := range raws {
		out = append(out, raw, ",")
	}
	return append(out, w.opening, `"developer","content":"`, paragraph, `"}`)
}

// AppendWithText joins each paragraph to a text part rather than making it one of its own,
// because some templates read a single part, and clients turn a lone part into a string.
func (w writer) AppendWithText(out Body, raw, before, after string) Body {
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
	case first.Type == gjson.String:
		start, end := first.Index+1, last.Index+len(last.Raw)-1
		if out = append(out, raw[:start]); before != "" {
			out = append(out, before, Paragraph)
		}
		if out = append(out, raw[start:end]); after != "" {
			out = append(out, Paragraph, after)
		}
		return append(out, raw[end:])
	case content.IsArray() && content.Get("0").Exists():
		return append(out, raw[:content.Index+1], textPart(w.textType, text.Join(Paragraph, before, after)), ",", raw[content.Index+1:])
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
	budget := max(1<<bits.Len(uint(outputCap))/4, leastThinking)                    // a power of two, as each change of it costs the cache
	lowered, _ := sjson.SetRaw(thinking.Raw, "budget_tokens", strconv.Itoa(budget)) // the path is constant
	return append(edits, Edit{"thinking", lowered})
}
