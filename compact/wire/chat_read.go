package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
)

// Chat is the format of OpenAI's chat completions.
var Chat Format = chat{}

type chat struct{}

var chatLayout = Layout{
	Messages: "messages", Model: "model",
	Fixed:      []string{"tools", "functions", "response_format"},
	OutputCaps: []string{"max_tokens", "max_completion_tokens"},
	Unique:     []string{"messages", "model", "stream", "stream_options", "tools", "functions", "max_tokens", "max_completion_tokens", "_meta"},
}

// These may not be given twice in a message, a content part and a call.
var (
	chatMessageNames = []string{"role", "content", "tool_calls", "tool_call_id", "function_call", "name"}
	chatPartNames    = []string{"type", "text"}
	chatCallNames    = []string{"id", "function", "name", "arguments"}
)

func (chat) Layout() *Layout { return &chatLayout }

func (chat) RoleOf(raw string) Role { return chatRole(gjson.Get(raw, "role").Str) }

func chatRole(name string) Role {
	switch name {
	case "system", "developer":
		return System
	case "user":
		return User
	case "assistant":
		return Assistant
	}
	return Tool
}

func (chat) Read(raw string, m *Message) error {
	*m = Message{Parts: m.Parts[:0]}
	var name, answers, ids string
	err := jsonscan.Members(gjson.Parse(raw), chatMessageNames, func(key string, value Value) (err error) {
		switch key {
		case "role":
			m.RoleName = value.Str
		case "name":
			name = value.Str
		case "tool_call_id":
			answers = value.Str
		case "content":
			err = readChatContent(m, value)
		case "tool_calls", "function_call":
			var more string
			more, err = readChatCalls(m, value)
			ids += more
		case "reasoning_content", "reasoning":
			m.Parts = append(m.Parts, Part{Kind: Reasoning, Text: value.Str})
		case "thinking_blocks", "reasoning_details": // LiteLLM's and OpenRouter's
			readChatThinking(m, value)
		}
		return err
	})
	m.Role, m.Links = chatRole(m.RoleName), text.Join("\x00", name, answers, ids)
	if m.Role == Tool {
		markAsResult(m.Parts, answers)
	}
	return err
}

// readChatThinking takes Claude's blocks from a list. Other models' must return with their calls, whatever came before.
func readChatThinking(m *Message, blocks Value) {
	for block := range jsonscan.Elements(blocks) {
		if format := block.Get("format"); !format.Exists() && !block.Get("id").Exists() || strings.HasPrefix(format.Str, "anthropic") {
			m.Parts = append(m.Parts, thinkingPart(block))
		}
	}
}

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

func readChatContent(m *Message, content Value) error {
	if !content.IsArray() {
		m.Parts = append(m.Parts, Part{Kind: Text, Text: content.String(), Value: spanOf(content)})
		return nil
	}
	for part := range jsonscan.Elements(content) {
		form, words := "", part // a bare string is text too
		err := jsonscan.Members(part, chatPartNames, func(key string, value Value) error {
			switch key {
			case "type":
				form = value.Str
			case "text", "refusal":
				words = value
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case strings.Contains(form, "thinking") || form == "reasoning":
			thinking := thinkingPart(part)
			thinking.InContent = true
			m.Parts = append(m.Parts, thinking)
		case words.Str != "" || form == "text" || form == "":
			m.Parts = append(m.Parts, Part{Kind: Text, Text: words.Str, Value: spanOf(words)})
		default:
			m.Parts = append(m.Parts, Part{Kind: Media, Text: strings.TrimSuffix(strings.TrimPrefix(form, "input_"), "_url"), Value: spanOf(part)})
		}
	}
	return nil
}

// readChatCalls takes a list of calls or a single one, and returns their IDs.
func readChatCalls(m *Message, value Value) (string, error) {
	calls := jsonscan.Elements(value)
	if value.IsObject() {
		calls = slices.Values([]Value{value})
	}
	var ids []string
	for call := range calls {
		part, function := Part{Kind: Call}, call // the older form has no wrapper
		err := jsonscan.Members(call, chatCallNames, func(key string, value Value) error {
			switch key {
			case "id":
				part.CallID, ids = value.Str, append(ids, value.Str)
			case "function", "custom":
				function = value
			}
			return nil
		})
		if err = cmp.Or(err, readChatFunction(&part, function)); err != nil {
			return "", err
		}
		m.Parts = append(m.Parts, part)
	}
	return strings.Join(ids, " "), nil
}

func readChatFunction(call *Part, function Value) error {
	return jsonscan.Members(function, chatCallNames, func(key string, value Value) error {
		switch key {
		case "name":
			call.Tool = value.Str
		case "arguments", "input":
			call.Text, call.Value, call.Encoding = cmp.Or(value.Str, value.Raw), spanOf(value), PlainText
			if value.IsObject() {
				call.Encoding = JSONObject
			} else if key == "arguments" {
				call.Encoding = JSONInString
			}
		}
		return nil
	})
}
