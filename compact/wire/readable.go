package wire

import (
	"cmp"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/internal/jsonscan"
)

// Readable writes messages for a person. They are given as JSON, with commas between them and perhaps after.
func Readable(f Format, messages string) string {
	var lines joiner
	for raw := range jsonscan.Elements(jsonscan.Parse("[" + strings.TrimSuffix(messages, ",") + "]")) {
		for _, part := range Decode(f, raw.Raw).Parts {
			if words := part.readable(); words != "" {
				lines.add(words)
			}
		}
	}
	return lines.String()
}

func (p *Part) readable() string {
	switch p.Kind {
	case Call:
		return "[call] " + p.Tool + " " + p.Text
	case Reasoning:
		return strings.TrimSpace("[reasoning] " + p.Text)
	case Media, Opaque:
		return "[" + p.Text + "]"
	case Definitions:
		return "[tool definitions]"
	}
	return p.Text
}

// Preamble is what a request holds beside its messages, written for a person.
// Whatever could hold a key, such as the settings of an MCP server, is only named.
type Preamble struct{ System, Tools, Settings string }

// PreambleOf reads a request of valid JSON.
func PreambleOf(f Format, body string) Preamble {
	var system, tools, settings joiner
	gjson.Parse(body).ForEach(func(name, value Value) bool {
		switch {
		case name.Str == f.Layout().Messages:
		case name.Str == "system" || name.Str == "instructions":
			for block := range oneOrMany(value) {
				system.add(cmp.Or(block.Str, block.Get("text").Str))
			}
		case name.Str == "tools" || name.Str == "functions":
			for tool := range oneOrMany(value) {
				tools.add(readableTool(tool))
			}
		case name.Str == f.Layout().Model || value.Type != gjson.String && value.Type != gjson.JSON:
			settings.add(name.Str + ": " + value.Raw)
		default:
			settings.add(name.Str + ": (not shown)")
		}
		return true
	})
	return Preamble{system.String(), tools.String(), settings.String()}
}

func oneOrMany(value Value) iter.Seq[Value] {
	if value.IsArray() {
		return jsonscan.Elements(value)
	}
	return func(yield func(Value) bool) { yield(value) }
}

func readableTool(tool Value) string {
	if function := tool.Get("function"); function.IsObject() {
		tool = function
	}
	name, schema := cmp.Or(tool.Get("name").Str, tool.Get("type").Str), cmp.Or(tool.Get("parameters").Raw, tool.Get("input_schema").Raw)
	return strings.TrimSpace("[" + name + "] " + tool.Get("description").Str + " " + schema)
}
