package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
)

func (chat) TextPart(words string) string { return chatTextPart(jsonscan.Quote(words)) }

func chatTextPart(quoted string) string { return `{"type":"text","text":` + quoted + `}` }

func (chat) AppendUser(out Body, words, marker string) Body {
	if marker != "" {
		return append(out, `{"role":"user","content":[`, marked(chatTextPart(`"`+words+`"`), marker), `]}`)
	}
	return append(out, `{"role":"user","content":"`, words, `"}`)
}

func (chat) AppendAssistant(out Body, words string) Body {
	return append(out, `{"role":"assistant","content":"`, words, `"}`)
}

func (chat) AppendWithText(out Body, raw, paragraph string) Body {
	return appendChatText(out, raw, paragraph, "")
}

// AppendSystem joins several system messages into one, since of several some
// providers read only the first and others only the last. What the client has
// marked for caching keeps its bytes, so that its entry outlasts a compaction.
func (c chat) AppendSystem(out Body, raws []string, paragraph string) Body {
	switch {
	case len(raws) == 0:
		return append(out, `{"role":"system","content":"`, paragraph, `"}`)
	case slices.ContainsFunc(raws, func(raw string) bool { return MarkerIn(raw) != "" }):
		return append(out, joinChatParts(raws, paragraph))
	}
	var rest []string
	for _, raw := range raws[1:] {
		rest = append(rest, escapedText(c, raw))
	}
	return appendChatText(out, raws[0], "", strings.Join(append(rest, paragraph), Paragraph))
}

func escapedText(f Format, raw string) string {
	m := Decode(f, raw)
	return jsonscan.Escape(m.Text())
}

// joinChatParts joins messages part by part, which keeps their cache markers.
func joinChatParts(raws []string, paragraph string) string {
	var parts []string
	for _, raw := range raws {
		content := gjson.Get(raw, "content")
		for part := range jsonscan.Elements(content) {
			parts = append(parts, part.Raw)
		}
		if content.Str != "" {
			parts = append(parts, chatTextPart(content.Raw))
		}
	}
	return withChatContent(raws[0], "["+strings.Join(append(parts, chatTextPart(`"`+paragraph+`"`)), ",")+"]")
}

func withChatContent(raw, content string) string {
	raw, _ = sjson.SetRaw(raw, "content", content) // the path is constant
	return raw
}

// appendChatText appends a message with a paragraph before its text, or else one
// after it. The paragraph joins a text part rather than making its own, because
// some templates read a single part.
func appendChatText(out Body, raw, before, after string) Body {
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
		return append(out, raw[:content.Index+1], chatTextPart(`"`+before+after+`"`), ",", raw[content.Index+1:])
	}
	return append(out, withChatContent(raw, `"`+text.Join(Paragraph, before, escapedText(Chat, raw), after)+`"`))
}
