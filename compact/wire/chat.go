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
var Chat Format = chat{writer{opening: `{"role":`, textType: "text"}}

type chat struct{ writer }

var chatLayout = Layout{
	Name: "chat", Messages: "messages", Model: "model",
	Fixed:      []string{"tools", "functions", "response_format"},
	OutputCaps: []string{"max_tokens", "max_completion_tokens"},
	Unique:     []string{"messages", "model", "stream", "stream_options", "tools", "functions", "max_tokens", "max_completion_tokens", "_meta"},
}

// These may not be given twice in a message and in a call.
var (
	chatMessageNames = []string{"role", "content", "tool_calls", "tool_call_id", "function_call", "name"}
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
	var answers, ids string
	err := jsonscan.Members(gjson.Parse(raw), chatMessageNames, func(key string, value Value) (err error) {
		switch key {
		case "role":
			m.RoleName = value.Str
		case "name":
			m.Name = value.Str
		case "tool_call_id":
			answers = value.Str
		case "content":
			err = readContent(m, value, readPart)
		case "tool_calls", "function_call":
			var more string
			more, err = readChatCalls(m, value)
			ids += more
		case "reasoning_content", "reasoning":
			m.Parts = append(m.Parts, Part{Kind: Reasoning, Text: value.Str, Value: spanOf(value)})
		case "thinking_blocks", "reasoning_details": // LiteLLM's and OpenRouter's
			readChatThinking(m, value)
		}
		return err
	})
	m.Role, m.Links = chatRole(m.RoleName), text.Join("\x00", m.Name, answers, ids)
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
			*call = callPart(call.Tool, call.CallID, key, value)
		}
		return nil
	})
}

// AppendSystem joins several system messages into one, since of several some
// providers read only the first and others only the last. What the client has
// marked for caching keeps its bytes, so that its entry outlasts a compaction.
func (c chat) AppendSystem(out Body, raws []string, paragraph string) Body {
	if len(raws) == 0 {
		return append(out, `{"role":"system","content":"`, paragraph, `"}`)
	}
	var rest []string
	if slices.ContainsFunc(raws, func(raw string) bool { return MarkerIn(raw) != "" }) {
		for _, raw := range raws {
			rest = append(rest, partsOf(gjson.Get(raw, "content"))...)
		}
		return append(out, withContent(raws[0], "["+strings.Join(append(rest, textPart(c.textType, paragraph)), ",")+"]"))
	}
	for _, raw := range raws[1:] {
		rest = append(rest, escapedText(raw))
	}
	return c.AppendWithText(out, raws[0], "", strings.Join(append(rest, paragraph), Paragraph))
}

func (chat) Purpose(*Request, string) Purpose { return Turn }
