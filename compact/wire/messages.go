package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/internal/jsonscan"
)

// Messages is the format of Anthropic's Messages API. A user's message that holds results is a tool's here.
var Messages Format = messages{writer{opening: `{"role":`, textType: "text"}}

type messages struct{ writer }

var messagesLayout = Layout{
	Name: "messages", Messages: "messages", Model: "model", System: "system",
	Fixed:      []string{"system", "tools", "output_config"},
	OutputCaps: []string{"max_tokens"},
	Unique:     []string{"messages", "model", "stream", "system", "tools", "max_tokens", "thread", "_meta"},
	Itemized:   true,
}

var entryNames = []string{"role", "content"}

func (messages) Layout() *Layout { return &messagesLayout }

// RoleOf takes the vendor's own summary for a system message, since nothing may come before it.
func (messages) RoleOf(raw string) Role {
	if gjson.Get(raw, "content.0.type").Str == "compaction" && !gjson.Get(raw, "content.1").Exists() {
		return System
	}
	return chatRole(gjson.Get(raw, "role").Str)
}

func (messages) Read(raw string, m *Message) error {
	*m = Message{Parts: m.Parts[:0]}
	passes := false
	err := jsonscan.Members(gjson.Parse(raw), entryNames, func(key string, value Value) error {
		switch key {
		case "role":
			m.RoleName = value.Str
		case "content":
			return readContent(m, value, readBlock)
		case "clear_at":
			passes = value.Str == "next_user_message"
		}
		return nil
	})
	m.Role = chatRole(m.RoleName)
	m.Stays = m.Stays || m.Role == System && !passes
	m.Supersedes = m.Role == Assistant && slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == Opaque && p.Text == "compaction" })
	if m.Role == User && slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == End }) {
		m.Role = Tool
		for i := range m.Parts {
			if p := &m.Parts[i]; p.Kind == Text { // the user's own words are never cut
				p.Value = Span{}
			}
		}
	}
	return err
}

func readBlock(m *Message, kind string, block, words Value) error {
	switch {
	case kind == "tool_result":
		return readResult(m, block)
	case strings.HasSuffix(kind, "tool_use"):
		call := callPart(block.Get("name").Str, block.Get("id").Str, "input", block.Get("input"))
		if kind != "tool_use" { // the server's own
			call.Value = Span{}
		}
		m.Links, m.Parts = m.Links+" "+call.CallID, append(m.Parts, call)
	case strings.HasSuffix(kind, "_tool_result"):
		id := block.Get("tool_use_id").Str
		m.Joins = m.Joins || !slices.ContainsFunc(m.Parts, func(p Part) bool { return p.CallID == id })
		m.Stays = m.Stays || kind == "tool_search_tool_result"
		m.addOpaque(kind, block)
		m.Parts = append(m.Parts, Part{Kind: End, CallID: id})
	case kind == "document" && block.Get("source.type").Str == "text":
		data := block.Get("source.data")
		m.Parts = append(m.Parts, Part{Kind: Result, Text: data.Str, Value: spanOf(data)})
	case kind == "search_result":
		first := len(m.Parts)
		defer func() { markAsResult(m.Parts[first:], "") }()
		return readContent(m, block.Get("content"), readPart)
	case kind == "document":
		m.Links += block.Get("source").Raw
		return readPart(m, kind, block, words)
	case kind == "text", kind == "", kind == "image", strings.Contains(kind, "thinking"):
		return readPart(m, kind, block, words)
	default:
		m.Stays = m.Stays || kind == "tool_reference" || kind == "compaction" || kind == "mcp_tool_listing"
		m.addOpaque(kind, block)
	}
	return nil
}

func readResult(m *Message, block Value) error {
	id, first := block.Get("tool_use_id").Str, len(m.Parts)
	m.Links += " " + id
	var err error
	if content := block.Get("content"); content.Exists() {
		err = readContent(m, content, readBlock)
	}
	markAsResult(m.Parts[first:], id)
	m.Parts = append(m.Parts, Part{Kind: End, CallID: id, Running: block.Get("status").Str == "running"})
	return err
}

// WithSystemText returns the edit that ends the system field with a block of its own, after the client's cache markers.
func (r *Request) WithSystemText(paragraph string) Edit {
	name := r.Format.Layout().System
	return Edit{name, "[" + strings.Join(append(partsOf(r.Field(name)), textPart("text", paragraph)), ",") + "]"}
}

func (messages) Purpose(r *Request, _ string) Purpose {
	switch {
	case r.Field("thread").Get("type").Str == "continue":
		return HistoryOnServer
	case r.Field("context_management").Get(`edits.#(type%"compact_*")`).Exists():
		return ServerCompacts
	case r.Field("compaction").IsObject():
		return AsksForSummary
	}
	return Turn
}
