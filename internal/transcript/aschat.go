package transcript

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"abridge/compact/wire"
)

// foreignFields are those of Responses and Messages that chat lacks, or spells another way.
var foreignFields = []string{
	"system", "instructions", "tools", "tool_choice", "max_tokens", "max_output_tokens", "thinking", "reasoning",
	"output_config", "text", "include", "truncation", "context_management", "stop_sequences", "previous_response_id",
}

// AsChat returns c if it is in the chat format, and otherwise the same conversation as valid chat messages, which
// are numbered anew. Reasoning is dropped, media are named in words, and every call is answered by the next messages.
func (c *Conversation) AsChat() *Conversation {
	if c.Format == wire.Chat {
		return c
	}
	var w chatWriter
	fields := gjson.Parse(c.Fields)
	w.say("system", SystemPrompt(c.Fields))
	tools := chatTools(fields.Get("tools"))
	for _, raw := range c.Messages {
		m := wire.Decode(c.Format, raw)
		if slices.ContainsFunc(m.Parts, func(p wire.Part) bool { return p.Kind == wire.Definitions }) {
			tools = append(tools, chatTools(gjson.Get(raw, "tools"))...)
		}
		w.addDecoded(m)
	}
	members := append(membersBut(fields, foreignFields...), member("max_tokens", fields.Get(c.Format.Layout().OutputCaps[0]).Raw))
	if len(tools) > 0 {
		members = append(members, member("tools", arrayOf(tools...)))
	}
	chat := *c
	chat.Format, chat.Fields, chat.Messages = wire.Chat, objectOf(members...), w.finish()
	return &chat
}

// SystemPrompt is the text that a request has in place of a first message, as Responses and Messages allow.
func SystemPrompt(request string) string {
	var texts []string
	for _, field := range gjson.GetMany(request, "system", "instructions") {
		m := wire.Decode(wire.Chat, objectOf(member("content", field.Raw)))
		texts = append(texts, m.Text())
	}
	return paragraphs(texts...)
}

func (w *chatWriter) addDecoded(m wire.Message) {
	var own []string
	for _, p := range m.Parts {
		text := p.Text
		if p.Kind == wire.Media || p.Kind == wire.Opaque {
			text = "[" + text + "]"
		}
		switch {
		case p.Kind == wire.Reasoning, p.Kind == wire.Definitions:
		case p.Kind == wire.Call:
			w.call(p.CallID, p.Tool, p.Text)
		case p.CallID != "", p.Kind == wire.Result && m.Role == wire.Assistant: // a server's own call has no ID
			w.result(p.CallID, text)
		case m.Role == wire.Assistant:
			w.reply(text)
		default:
			own = append(own, text)
		}
	}
	if m.Role == wire.System {
		w.say("system", paragraphs(own...))
	} else {
		w.say("user", paragraphs(own...))
	}
}

// anyInput is the schema of a tool that has none, such as one that the server runs.
const anyInput = `{"type":"object","properties":{"input":{"type":"string"}}}`

// chatTools writes each tool of a list as a function.
func chatTools(tools gjson.Result) (functions []string) {
	for _, tool := range elements(tools) {
		if function := tool.Get("function"); function.IsObject() {
			tool = function
		}
		if grouped := tool.Get("tools"); grouped.IsArray() {
			functions = append(functions, chatTools(grouped)...)
			continue
		}
		functions = append(functions, objectOf(`"type":"function"`, member("function", objectOf(
			member("name", cmp.Or(tool.Get("name").Raw, tool.Get("type").Raw)),
			member("description", tool.Get("description").Raw),
			member("parameters", cmp.Or(tool.Get("input_schema").Raw, tool.Get("parameters").Raw, anyInput)),
		))))
	}
	return functions
}
