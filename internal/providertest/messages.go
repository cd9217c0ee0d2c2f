package providertest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const (
	countFields    = `cache_control compaction context_management mcp_servers messages model output_config output_format speed system thinking tool_choice tools`
	messagesFields = countFields + ` container diagnostics fallback_credit_token fallbacks inference_geo max_tokens metadata safeguards
		service_tier stop_sequences stream temperature thread top_k top_p`
	maxMarkers = 4
	// DefaultCap is the max_tokens that is written for a Request with no cap, as Messages needs one.
	DefaultCap = 16
)

func writeMessages(r Request) []byte {
	type entry struct {
		Role    string            `json:"role"`
		Content []json.RawMessage `json:"content"`
	}
	body := struct {
		Model       string            `json:"model,omitempty"`
		MaxTokens   int               `json:"max_tokens"`
		System      string            `json:"system,omitempty"`
		Messages    []entry           `json:"messages"`
		Tools       []json.RawMessage `json:"tools,omitempty"`
		Stream      bool              `json:"stream,omitempty"`
		Temperature float64           `json:"temperature,omitempty"`
	}{Model: r.Model, MaxTokens: cmp.Or(r.MaxTokens, r.MaxCompletionTokens, DefaultCap), Stream: r.Stream, Temperature: r.Temperature}
	for _, f := range r.functions() {
		body.Tools = append(body.Tools, object(`{"name":%s,"description":%s,"input_schema":%s}`, f.Name, f.Description, f.Parameters))
	}
	for i, m := range r.Messages {
		switch {
		case m.isSystem() && i == 0:
			body.System = m.Content
		case m.isSystem():
			body.Messages = append(body.Messages, entry{"system", messagesBlocks(m)})
		case m.Role != "tool":
			body.Messages = append(body.Messages, entry{m.Role, messagesBlocks(m)})
		default:
			if i == 0 || r.Messages[i-1].Role != "tool" {
				body.Messages = append(body.Messages, entry{Role: "user"})
			}
			results := &body.Messages[len(body.Messages)-1]
			results.Content = append(results.Content, object(`{"type":"tool_result","tool_use_id":%s,"content":%s}`, m.ToolCallID, m.Content))
		}
	}
	if n := len(body.Messages); r.Marked && n > 0 {
		last := &body.Messages[n-1].Content[len(body.Messages[n-1].Content)-1]
		*last, _ = sjson.SetBytes(*last, "cache_control.type", "ephemeral") // the path is a constant
	}
	return encode(body)
}

func messagesBlocks(m Message) (blocks []json.RawMessage) {
	if m.Thinking != "" {
		blocks = append(blocks, object(`{"type":"thinking","thinking":%s,"signature":%s}`, m.Thinking, cmp.Or(m.Signature, "unsigned")))
	}
	if m.Content != "" || len(m.ToolCalls) == 0 {
		blocks = append(blocks, object(`{"type":"text","text":%s}`, m.Content))
	}
	for _, call := range m.ToolCalls {
		blocks = append(blocks, object(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, call.ID, call.Function.Name, json.RawMessage(call.Function.Arguments)))
	}
	return blocks
}

// turn is one or more neighbouring entries of a role, which the API merges.
type turn struct {
	role   string
	blocks []gjson.Result
}

func blocksOf(content gjson.Result) []gjson.Result {
	if content.Type == gjson.String {
		return []gjson.Result{gjson.Parse(`{"type":"text","text":` + content.Raw + `}`)}
	}
	return content.Array()
}

func parseMessages(c *Call) error {
	known := messagesFields
	if c.counts {
		known = countFields
	}
	top, fault := fields(c.Body, known)
	c.Request = Request{Model: top["model"].Str, Tools: json.RawMessage(top["tools"].Raw), Stream: top["stream"].Bool(),
		MaxTokens: int(top["max_tokens"].Int()), Temperature: top["temperature"].Num}

	tools := map[string]gjson.Result{}
	for _, tool := range top["tools"].Array() {
		if tools[tool.Get("name").Str] = tool; !tool.Get("defer_loading").Bool() {
			c.blocks = append(c.blocks, block{role: "tools", json: tool.Raw, weight: weigh(tool.Raw), ttl: ttlOf(tool)})
		}
	}
	if system := blocksOf(top["system"]); top["system"].String() != "" {
		if len(system) > 0 && strings.HasPrefix(system[0].Get("text").Str, "x-anthropic-billing-header:") {
			system = system[1:]
		}
		fault = cmp.Or(fault, c.readEntry("system", system, tools))
	}
	var turns []turn
	for i, entry := range top["messages"].Array() {
		role, blocks := entry.Get("role").Str, blocksOf(entry.Get("content"))
		if len(blocks) == 0 && !entry.Get("output_config").Exists() {
			fault = cmp.Or(fault, refusef("messages.%d: all messages must have non-empty content", i))
		}
		fault = cmp.Or(fault, c.readEntry(role, blocks, tools))
		if len(turns) == 0 || turns[len(turns)-1].role != role {
			turns = append(turns, turn{role: role})
		}
		turns[len(turns)-1].blocks = append(turns[len(turns)-1].blocks, blocks...)
	}
	switch {
	case fault != nil:
		return fault
	case c.HTTP.Header.Get("Anthropic-Version") == "":
		return refusef("anthropic-version: header is required")
	case c.MaxTokens < 1 && !c.counts:
		return refusef("max_tokens: Field required")
	case len(turns) == 0:
		return refusef("messages: at least one message is required")
	case top["thinking"].Get("budget_tokens").Int() >= int64(c.MaxTokens) && !c.counts:
		return refusef("`max_tokens` must be greater than `thinking.budget_tokens`.")
	}
	return cmp.Or(checkRoles(turns), checkResults(turns), checkServerResults(turns), c.checkMarkers(), c.checkThinking(top["thinking"]))
}

func ttlOf(holder gjson.Result) string {
	if marker := holder.Get("cache_control"); marker.IsObject() {
		return cmp.Or(marker.Get("ttl").Str, "5m")
	}
	return ""
}

// readEntry adds an entry to the call's Request and blocks.
func (c *Call) readEntry(role string, blocks []gjson.Result, tools map[string]gjson.Result) (fault error) {
	m := Message{Role: role}
	for i, content := range blocks {
		b := block{role: role, json: content.Raw, ttl: ttlOf(content)}
		switch content.Get("type").Str {
		case "text":
			text := content.Get("text").Str
			m.Content, b.weight = joined(m.Content, text), weigh(text)
			if b.json = string(encode(strings.TrimSpace(text))); b.json == `""` {
				fault = refusef("messages: text content blocks must contain non-whitespace text")
			}
		case "thinking", "redacted_thinking":
			m.Thinking, m.Signature = content.Get("thinking").Str, content.Get("signature").Str
			b.thinks, b.weight = true, weigh(m.Thinking)
		case "tool_use":
			call := callOfBlock(content)
			m.ToolCalls, b.weight = append(m.ToolCalls, call), call.weight()
		case "tool_result":
			text, weight := textOf(content.Get("content"))
			c.add(Message{Role: "tool", ToolCallID: content.Get("tool_use_id").Str, Content: text})
			b.weight = weight
			for _, name := range content.Get("content.#.tool_name").Array() {
				if b.weight += weigh(tools[name.Str].Raw); !tools[name.Str].Exists() {
					fault = refusef("Tool reference '%s' not found in available tools", name.Str)
				}
			}
		case "image":
			b.weight = mediaWeight
		default:
			b.weight = weigh(content.Raw)
		}
		if i == 0 {
			b.weight += messageWeight
		}
		c.blocks = append(c.blocks, b)
	}
	if m.Content != "" || role == "assistant" {
		c.add(m)
	}
	return fault
}

func callOfBlock(use gjson.Result) ToolCall {
	return ToolCall{use.Get("id").Str, "function", Function{use.Get("name").Str, use.Get("input").Raw}}
}

func (t turn) endsWithServerResult() bool {
	return len(t.blocks) > 0 && strings.HasSuffix(t.blocks[len(t.blocks)-1].Get("type").Str, "_tool_result")
}

// checkRoles wants a user first, and each system entry between a user's turn and the assistant's.
func checkRoles(turns []turn) error {
	for i, t := range turns {
		switch {
		case !slices.Contains([]string{"user", "assistant", "system"}, t.role):
			return refusef("messages.%d: Unexpected role %q", i, t.role)
		case i == 0 && t.role != "user" && (len(t.blocks) == 0 || t.blocks[0].Get("type").Str != "compaction"):
			return refusef(`messages.0: first message must use the "user" role`)
		case t.role != "system" || i == 0:
		case turns[i-1].role != "user" && !turns[i-1].endsWithServerResult():
			return refusef("messages.%d: a system message must follow a user turn", i)
		case i+1 < len(turns) && turns[i+1].role != "assistant":
			return refusef("messages.%d: a system message must be last or precede an assistant turn", i)
		}
	}
	return nil
}

// checkResults wants a result for each call at the start of the very next turn. More may follow one that is still running.
func checkResults(turns []turn) error {
	var open []string
	running := map[string]bool{}
	for i, t := range append(turns, turn{}) {
		due := open
		open = nil
		for j, b := range t.blocks {
			switch id := b.Get("tool_use_id").Str; b.Get("type").Str {
			case "tool_use":
				open = append(open, b.Get("id").Str)
			case "tool_result":
				leads := j == 0 || t.blocks[j-1].Get("type").Str == "tool_result"
				if t.role != "user" || !leads || !running[id] && !slices.Contains(due, id) {
					return refusef("messages.%d.content.%d: unexpected `tool_use_id` found in `tool_result` blocks: %s. Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", i, j, id)
				}
				due = slices.DeleteFunc(due, func(call string) bool { return call == id })
				running[id] = b.Get("status").Str == "running"
			}
		}
		if len(due) > 0 {
			return refusef("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s.", i-1, strings.Join(due, ", "))
		}
	}
	return nil
}

// checkServerResults wants each call that the server runs before its result, with no word from anyone else between them.
func checkServerResults(turns []turn) error {
	var open []string
	for i, t := range turns {
		for _, b := range t.blocks {
			switch kind, id := b.Get("type").Str, b.Get("tool_use_id").Str; {
			case strings.HasSuffix(kind, "_tool_use"):
				open = append(open, b.Get("id").Str)
			case strings.HasSuffix(kind, "_tool_result") && !slices.Contains(open, id):
				return refusef("messages.%d: unexpected `tool_use_id` found in `%s` blocks: %s.", i, kind, id)
			case strings.HasSuffix(kind, "_tool_result"):
				open = slices.DeleteFunc(open, func(call string) bool { return call == id })
			case len(open) > 0 && t.role != "assistant" && kind != "tool_result":
				return refusef("messages.%d: tool use with id `%s` was found without a corresponding result block", i, open[0])
			}
		}
	}
	return nil
}

// checkMarkers applies the request's own marker to the last block, and checks all markers' number, places and order.
func (c *Call) checkMarkers() error {
	var ttls []string
	for _, b := range c.blocks {
		if b.ttl != "" && b.thinks {
			return refusef("thinking.cache_control: Extra inputs are not permitted")
		} else if b.ttl != "" {
			ttls = append(ttls, b.ttl)
		}
	}
	if ttl := ttlOf(gjson.ParseBytes(c.Body)); ttl != "" && len(c.blocks) > 0 {
		last := &c.blocks[len(c.blocks)-1]
		if cmp.Or(last.ttl, ttl) != ttl {
			return refusef("the top-level cache_control and that of the last block have different TTLs")
		}
		last.ttl, ttls = ttl, append(ttls, ttl)
	}
	if len(ttls) > maxMarkers {
		return refusef("A maximum of 4 blocks with cache_control may be provided. Found %d.", len(ttls))
	}
	if short := slices.Index(ttls, "5m"); short >= 0 && slices.Contains(ttls[short:], "1h") {
		return refusef("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")
	}
	return nil
}
