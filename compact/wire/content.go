package wire

import (
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/internal/jsonscan"
	"abridge/tokens"
)

// partNames may not be given twice in a part of a message's content.
var partNames = []string{"type", "text"}

// partReader adds a part of a type to a message. Its words are its text, if it has any.
type partReader func(m *Message, kind string, part, words Value) error

// readContent reads a string, or a list of parts.
func readContent(m *Message, content Value, read partReader) error {
	if !content.IsArray() {
		m.Parts = append(m.Parts, Part{Kind: Text, Text: content.String(), Value: spanOf(content)})
		return nil
	}
	for part := range jsonscan.Elements(content) {
		kind, words := "", part // a bare string is text too
		err := jsonscan.Members(part, partNames, func(key string, value Value) error {
			switch key {
			case "type":
				kind = value.Str
			case "text", "refusal":
				words = value
			}
			return nil
		})
		if err == nil {
			err = read(m, kind, part, words)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readPart reads the parts that all formats have: text, thinking and media.
func readPart(m *Message, kind string, part, words Value) error {
	switch {
	case strings.Contains(kind, "thinking") || kind == "reasoning":
		thinking := thinkingPart(part)
		thinking.InContent = true
		m.Parts = append(m.Parts, thinking)
	case words.Str != "" || strings.HasSuffix(kind, "text") || kind == "":
		m.Parts = append(m.Parts, Part{Kind: Text, Text: words.Str, Value: spanOf(words)})
	default:
		m.Parts = append(m.Parts, Part{Kind: Media, Text: strings.TrimSuffix(strings.TrimPrefix(kind, "input_"), "_url"), Value: spanOf(part)})
	}
	return nil
}

// markAsResult makes texts and media the answer to a call.
func markAsResult(parts []Part, callID string) {
	for i := range parts {
		switch p := &parts[i]; p.Kind {
		case Text:
			p.Kind, p.CallID = Result, callID
		case Media:
			p.CallID = callID
		}
	}
}

// callPart is a call whose arguments stand in a member of this name.
func callPart(tool, id, member string, arguments Value) Part {
	call := Part{Kind: Call, Tool: tool, CallID: id, Text: arguments.Str, Value: spanOf(arguments)}
	switch {
	case arguments.IsObject():
		call.Text, call.Encoding = arguments.Raw, JSONObject
	case member == "arguments":
		call.Encoding = JSONInString
	}
	if call.Text == "" {
		call.Text = arguments.Raw
	}
	return call
}

// opaqueBytes is about how many bytes of JSON, or of what is encrypted, make a token.
const opaqueBytes = 6

// addOpaque adds a value that only the provider can read. What it holds is part of the fingerprint, as a summary may come to tell of it.
func (m *Message) addOpaque(kind string, value Value) {
	m.Parts = append(m.Parts, Part{Kind: Opaque, Text: kind, Tool: value.Get("[tool_name,tools.#.name,content.tool_references.#.tool_name]").Raw, Weight: len(value.Raw)/opaqueBytes + 1})
	m.Links += value.Get("[content,output,outputs,results,encrypted_content]").Raw
}

// WeighFixed is the weight of a top-level field that is part of every prompt. Tools that are loaded on demand take no room.
func WeighFixed(raw string) (weight int) {
	value := gjson.Parse(raw)
	switch {
	case value.Type == gjson.String:
		return tokens.Estimate(value.Str)
	case !value.IsArray() || !strings.Contains(raw, `"defer_loading"`) && !value.Get("0.text").Exists():
		return tokens.Estimate(jsonscan.Compact(raw))
	}
	for element := range jsonscan.Elements(value) {
		if words := element.Get("text"); words.Exists() {
			weight += tokens.Estimate(words.Str)
		} else if !element.Get("defer_loading").Bool() {
			weight += tokens.Estimate(jsonscan.Compact(element.Raw))
		}
	}
	return weight
}
