package transcript

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/compact/wire"
)

var roles = []string{"system", "developer", "user", "assistant", "tool", "function"}

// bodyIn returns a request body, which a batch file or a gateway's log has wrapped. It may not exist.
func bodyIn(record gjson.Result) gjson.Result {
	for _, body := range []gjson.Result{record, record.Get("body"), record.Get("params"), record.Get("request"), record.Get("request.body")} {
		if input := body.Get("input"); body.IsObject() && (has(body, "messages") || input.IsArray() || input.Type == gjson.String && has(body, "model")) {
			return body
		}
	}
	return gjson.Result{}
}

func (r *reader) addBody(record gjson.Result) error {
	body := bodyIn(record)
	name := "messages"
	if !has(body, name) {
		name = "input"
	}
	list := body.Get(name)
	fields, _ := sjson.Delete(body.Raw, name) // the path is constant
	c := &Conversation{Line: r.line(record.Index), Model: body.Get("model").Str, Format: wire.Responses, Fields: fields}
	messages := elements(list)
	switch {
	case name == "messages" && !list.IsArray():
		return r.fault(list, `"messages" is not an array`)
	case name == "messages":
		c.Format = formatOf(gjson.Parse(fields), messages)
	case !list.IsArray():
		messages = []gjson.Result{gjson.Parse(objectOf(`"role":"user"`, member("content", list.Raw)))}
	}
	if name == "input" && first(body, "previous_response_id", "conversation").Exists() {
		return r.fault(record, "the request continues a history that the provider keeps, so the file does not have it")
	}
	return r.addHistory(c, messages)
}

func (r *reader) addMessages(array gjson.Result, messages []gjson.Result) error {
	return r.addHistory(&Conversation{Line: r.line(array.Index), Format: formatOf(gjson.Result{}, messages), Fields: "{}"}, messages)
}

// addHistory lets a history that extends an earlier one, as in a log of requests, take its place.
func (r *reader) addHistory(c *Conversation, messages []gjson.Result) error {
	if err := r.fill(c, messages); err != nil {
		return err
	}
	var hash maphash.Hash
	hash.SetSeed(r.seed)
	var extended uint64
	for _, raw := range c.Messages {
		if sum := hash.Sum64(); r.ends[sum] != nil {
			extended = sum
		}
		_, _ = hash.WriteString(identity(c.Format, raw)) // it never fails
	}
	if earlier := r.ends[extended]; earlier != nil && len(earlier.Messages) > 0 {
		delete(r.ends, extended)
		c.Number, c.Line = earlier.Number, earlier.Line
		r.all[c.Number-1] = c
	} else {
		r.keep(c)
	}
	r.ends[hash.Sum64()] = c
	return nil
}

// identity is what stays of a message from one request to the next. Clients of Messages move their cache markers.
func identity(format wire.Format, raw string) string {
	if format != wire.Messages {
		return raw
	}
	m := wire.Decode(format, raw)
	return strings.Join([]string{m.RoleName, m.Links, m.Text(), m.Calls(), ""}, "\x00")
}

// fill gives c the messages, and refuses any that the engine would take and mismeasure.
func (r *reader) fill(c *Conversation, messages []gjson.Result) error {
	for i, m := range messages {
		if cause := faultIn(c.Format, m); cause != "" {
			return r.fault(m, fmt.Sprintf("message %d %s", i+1, cause))
		}
		c.Messages = append(c.Messages, m.Raw)
	}
	return nil
}

func faultIn(format wire.Format, m gjson.Result) string {
	switch role := m.Get("role"); {
	case format == wire.Responses && m.Get("type").Str != "message" && has(m, "type", "id") && (!role.Exists() || !has(m, "content")):
		return ""
	case !role.Exists():
		return `has no "role"`
	case !slices.Contains(roles, role.Str):
		return fmt.Sprintf("has the role %.40s; want one of %s", role.Raw, strings.Join(roles, ", "))
	case !has(m, "content", "tool_calls", "function_call"):
		return `has no "content"`
	case format != wire.Messages && hasToolBlocks(m):
		return "is in Anthropic's Messages format, and others are in OpenAI's"
	case format == wire.Responses && usesChatTools(m):
		return "is in the chat format, and others are in that of Responses"
	}
	return ""
}

// formatOf takes messages for chat unless something shows otherwise, since plain ones are the same in all formats.
func formatOf(fields gjson.Result, messages []gjson.Result) wire.Format {
	switch {
	case slices.ContainsFunc(messages, isItem):
		return wire.Responses
	case slices.ContainsFunc(messages, usesChatTools):
		return wire.Chat
	case slices.ContainsFunc(messages, hasToolBlocks):
		return wire.Messages
	case len(messages) == 0, wire.Chat.RoleOf(messages[0].Raw) == wire.System:
		return wire.Chat
	case first(fields, "system", "anthropic_version", "tools.#(input_schema)").Exists(), slices.ContainsFunc(messages, hasAnthropicBlocks):
		return wire.Messages
	}
	return wire.Chat
}

func isMessage(value gjson.Result) bool { return has(value, "role") || isItem(value) }

// isItem reports whether a value is one of the items of Responses that have no role.
func isItem(value gjson.Result) bool {
	kind := value.Get("type").Str
	return !has(value, "role") && (strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_output") ||
		strings.HasPrefix(kind, "mcp_") || slices.Contains([]string{"reasoning", "compaction", wire.Reference}, kind))
}

func usesChatTools(m gjson.Result) bool {
	role := m.Get("role").Str
	return role == "tool" || role == "function" || first(m, "tool_calls.0", "function_call").Exists()
}

func hasToolBlocks(m gjson.Result) bool { return has(m, `content.#(type%"*tool_*")`) }

func hasAnthropicBlocks(m gjson.Result) bool {
	return has(m, "content.#(source)", "content.#(signature)", `content.#(type=="redacted_thinking")`)
}

// run is a conversation with a message on each line.
type run struct{ messages []gjson.Result }

func (l *run) add(_ *reader, line gjson.Result) bool {
	if !isMessage(line) {
		return false
	}
	l.messages = append(l.messages, line)
	return true
}

func (l *run) finish(r *reader) error {
	opening := l.messages[0]
	if len(l.messages) == 1 && has(opening, "stop_reason") {
		return r.fault(opening, replyBody)
	}
	c := &Conversation{Line: r.line(opening.Index), Format: formatOf(gjson.Result{}, l.messages), Fields: "{}"}
	r.keep(c)
	return r.fill(c, l.messages)
}
