package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/internal/jsonscan"
)

// Responses is the format of OpenAI's Responses API. Each item of its input is a message here.
var Responses Format = responses{writer{opening: `{"type":"message","role":`, textType: "input_text", replyType: "output_text"}}

type responses struct{ writer }

var responsesLayout = Layout{
	Name: "responses", Messages: "input", Model: "model",
	Fixed:      []string{"instructions", "tools", "text", "input"},
	OutputCaps: []string{"max_output_tokens"},
	Unique:     []string{"input", "model", "stream", "instructions", "tools", "max_output_tokens", "previous_response_id", "conversation", "_meta"},
	Itemized:   true,
}

var itemNames = []string{"type", "role", "content", "call_id", "name", "arguments", "input", "output"}

func (responses) Layout() *Layout { return &responsesLayout }

func (responses) RoleOf(raw string) Role {
	return itemRole(gjson.Get(raw, "type").Str, gjson.Get(raw, "role").Str)
}

// itemRole goes by type before role. An unknown item is taken for part of a reply, which no cut parts.
func itemRole(kind, role string) Role {
	switch {
	case isMessage(kind, role):
		return chatRole(role)
	case kind == "additional_tools", kind == "configuration_update", kind == "compaction", kind == "compaction_trigger":
		return System
	case strings.HasSuffix(kind, "_output"), strings.HasSuffix(kind, "_response"), kind == "agent_message":
		return Tool
	}
	return Assistant
}

func isMessage(kind, role string) bool { return kind == "message" || kind == "" && role != "" }

// item has the members of an item that say something.
type item struct {
	kind, role, id, callID, approval, name string
	content, output, arguments             Value
	argumentsName                          string
}

func readItem(whole Value) (it item, err error) {
	err = jsonscan.Members(whole, itemNames, func(key string, value Value) error {
		switch key {
		case "type":
			it.kind = value.Str
		case "role":
			it.role = value.Str
		case "id":
			it.id = value.Str
		case "call_id":
			it.callID = value.Str
		case "approval_request_id":
			it.approval = value.Str
		case "name":
			it.name = value.Str
		case "content":
			it.content = value
		case "output":
			it.output = value
		case "arguments", "input", "action", "operation", "code", "queries":
			it.arguments, it.argumentsName = value, key
		}
		return nil
	})
	return it, err
}

// referenceWeight is a guess at an item that the request only names. Usage corrects it.
const referenceWeight = 400

func (responses) Read(raw string, m *Message) error {
	whole := gjson.Parse(raw)
	it, err := readItem(whole)
	if err != nil {
		return err
	}
	*m = Message{Parts: m.Parts[:0], Role: itemRole(it.kind, it.role), RoleName: cmp.Or(it.role, it.kind), Links: it.callID}
	m.Stays = m.Role == System && it.kind != "compaction_trigger" || it.kind == "tool_search_output" || it.kind == "mcp_list_tools"
	switch {
	case isMessage(it.kind, it.role):
		return readContent(m, it.content, readPart)
	case it.kind == "item_reference", it.kind == "":
		m.RoleName, m.Links, m.Parts = Reference, it.id, append(m.Parts, Part{Kind: Opaque, Text: Reference, Weight: referenceWeight})
	case it.kind == "reasoning":
		m.Parts = append(m.Parts, Part{Kind: Reasoning, Weight: len(raw) / opaqueBytes})
	case it.kind == "additional_tools":
		m.Parts = append(m.Parts, Part{Kind: Definitions, Weight: WeighFixed(cmp.Or(whole.Get("tools").Raw, "[]"))})
	case m.Role == Tool:
		return it.readOutput(m, whole)
	case it.arguments.Exists():
		it.readCall(m)
	case it.kind == "image_generation_call":
		m.Parts = append(m.Parts, Part{Kind: Media, Text: "image"})
	default:
		m.addOpaque(it.kind, whole)
	}
	return nil
}

// readCall reads a call. One that the server ran has no call ID, and may hold its own result.
func (it item) readCall(m *Message) {
	if m.Joins = it.approval != ""; it.kind == "mcp_approval_request" {
		it.callID = it.id
	}
	call := callPart(cmp.Or(it.name, strings.TrimSuffix(it.kind, "_call")), it.callID, it.argumentsName, it.arguments)
	if it.kind != "function_call" && it.kind != "custom_tool_call" { // the provider checks the others against a schema
		call.Value = Span{}
	}
	if m.Parts = append(m.Parts, call); it.output.Str != "" {
		m.Parts = append(m.Parts, Part{Kind: Result, Text: it.output.Str, Value: spanOf(it.output)})
	}
}

func (it item) readOutput(m *Message, whole Value) (err error) {
	switch {
	case it.kind == "shell_call_output":
		for run := range jsonscan.Elements(it.output) {
			for _, stream := range []string{"stdout", "stderr"} {
				if printed := run.Get(stream); printed.Str != "" {
					m.Parts = append(m.Parts, Part{Kind: Text, Text: printed.Str, Value: spanOf(printed)})
				}
			}
		}
	case it.output.IsObject(): // a screenshot, which no text can replace
		m.Parts = append(m.Parts, Part{Kind: Media, Text: "image"})
	case it.output.Exists():
		err = readContent(m, it.output, readPart)
	case it.content.Exists():
		err = readContent(m, it.content, readPart)
	default:
		m.addOpaque(it.kind, whole)
	}
	id := cmp.Or(it.callID, it.approval)
	if it.kind == "local_shell_call_output" {
		id = cmp.Or(id, it.id)
	}
	markAsResult(m.Parts, id)
	m.Parts = append(m.Parts, Part{Kind: End, CallID: id})
	return err
}

// Truncates reports whether the client has asked the server to drop old messages as it sees fit.
func (r *Request) Truncates() bool { return r.Field("truncation").Str == "auto" }

func (responses) Purpose(r *Request, last string) Purpose {
	switch {
	case r.Field("previous_response_id").Str != "" || r.Field("conversation").String() != "":
		return HistoryOnServer
	case r.Field("context_management").Get(`#(type=="compaction")`).Exists():
		return ServerCompacts
	case len(last) < 1024 && gjson.Get(last, "type").Str == "compaction_trigger":
		return AsksForSummary
	}
	return Turn
}
