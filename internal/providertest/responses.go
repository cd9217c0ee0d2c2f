package providertest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const responsesFields = `access_programs background background_options client_metadata context_management conversation include input
	instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls previous_response_id prompt
	prompt_cache_key prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier store stream
	stream_options temperature text tool_choice tools top_logprobs top_p truncation user`

// after joins the id of an item that the Provider made to the id of the reasoning that it needs.
const after = "_after_"

func writeResponses(r Request) []byte {
	body := struct {
		Model           string            `json:"model,omitempty"`
		Instructions    string            `json:"instructions,omitempty"`
		Input           []json.RawMessage `json:"input"`
		Tools           []json.RawMessage `json:"tools,omitempty"`
		Stream          bool              `json:"stream,omitempty"`
		MaxOutputTokens int               `json:"max_output_tokens,omitempty"`
		Temperature     float64           `json:"temperature,omitempty"`
	}{Model: r.Model, Stream: r.Stream, MaxOutputTokens: max(r.MaxTokens, r.MaxCompletionTokens), Temperature: r.Temperature}
	for _, f := range r.functions() {
		body.Tools = append(body.Tools, object(`{"type":"function","name":%s,"description":%s,"parameters":%s}`, f.Name, f.Description, f.Parameters))
	}
	custom := map[string]bool{}
	for i, m := range r.Messages {
		switch {
		case i == 0 && m.Role == "system":
			body.Instructions = m.Content
		case m.Role == "assistant":
			body.Input = append(body.Input, responsesItems(m, digest(fmt.Sprint(i, m)))...)
			for _, call := range m.ToolCalls {
				custom[call.ID] = call.Type == "custom"
			}
		case m.Role == "tool" && custom[m.ToolCallID]:
			body.Input = append(body.Input, object(`{"type":"custom_tool_call_output","call_id":%s,"output":%s}`, m.ToolCallID, m.Content))
		case m.Role == "tool":
			body.Input = append(body.Input, object(`{"type":"function_call_output","call_id":%s,"output":%s}`, m.ToolCallID, m.Content))
		default:
			body.Input = append(body.Input, object(`{"type":"message","role":%s,"content":[{"type":"input_text","text":%s}]}`, m.Role, m.Content))
		}
	}
	return encode(body)
}

// responsesItems are the items of one reply, whose ids are made from id.
func responsesItems(m Message, id string) (items []json.RawMessage) {
	if m.Thinking != "" {
		items = append(items, object(`{"type":"reasoning","id":%s,"summary":[],"encrypted_content":%s}`, "rs_"+id, encrypt(m.Thinking)))
		id = after + "rs_" + id
	}
	if m.Content != "" || len(m.ToolCalls) == 0 {
		items = append(items, object(`{"type":"message","id":%s,"role":"assistant","status":"completed","content":[{"type":"output_text","text":%s,"annotations":[]}]}`, "msg_"+id, m.Content))
	}
	for i, call := range m.ToolCalls {
		template, kind := `{"type":"function_call","id":%s,"status":"completed","call_id":%s,"name":%s,"arguments":%s}`, "fc"
		if call.Type == "custom" {
			template, kind = `{"type":"custom_tool_call","id":%s,"status":"completed","call_id":%s,"name":%s,"input":%s}`, "ctc"
		}
		items = append(items, object(template, fmt.Sprintf("%s_%d%s", kind, i, id), call.ID, call.Function.Name, call.Function.Arguments))
	}
	return items
}

func encrypt(thinking string) string {
	return digest(thinking) + base64.URLEncoding.EncodeToString([]byte(thinking))
}

func decrypt(content string) (thinking string, intact bool) {
	plain, _ := base64.URLEncoding.DecodeString(content[min(len(content), len(digest())):]) // the comparison shows any damage
	return string(plain), encrypt(string(plain)) == content
}

func parseResponses(c *Call) error {
	top, fault := fields(c.Body, responsesFields)
	c.Request = Request{Model: top["model"].Str, Tools: json.RawMessage(top["tools"].Raw), Stream: top["stream"].Bool(),
		MaxTokens: int(top["max_output_tokens"].Int()), Temperature: top["temperature"].Num}
	c.blocks = []block{{role: "tools", json: top["tools"].Raw, weight: weigh(top["tools"].Raw)}}
	if system := System(top["instructions"].Str); system.Content != "" {
		c.add(system)
		c.blocks = append(c.blocks, block{role: "system", json: top["instructions"].Raw, weight: system.weight()})
	}
	items := top["input"].Array()
	if top["input"].Type == gjson.String {
		items = []gjson.Result{gjson.ParseBytes(object(`{"role":"user","content":%s}`, top["input"].Str))}
	}
	for i, item := range items {
		var err error
		items[i], err = c.provider.resolve(item)
		fault = cmp.Or(fault, err, c.readItem(items[i]))
	}
	writes, _ := c.breakpoints()
	switch {
	case fault != nil:
		return fault
	case len(items) == 0:
		return refusef("Missing required parameter: 'input'.")
	case top["max_output_tokens"].Type == gjson.Number && c.MaxTokens < 16:
		return refusef("Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got %d instead.", c.MaxTokens)
	case top["stream_options"].Get("include_usage").Exists():
		return refusef("Unknown parameter: 'stream_options.include_usage'.")
	case len(slices.Compact(writes)) > maxMarkers:
		return refusef("A request may write at most 4 cache breakpoints.")
	case top["previous_response_id"].Str != "" || top["conversation"].String() != "":
		return nil // the calls that it answers are on the server
	}
	return cmp.Or(checkItemPairs(items), checkItemOrder(items))
}

func itemType(item gjson.Result) string {
	if item.Get("role").Exists() {
		return cmp.Or(item.Get("type").Str, "message")
	}
	return cmp.Or(item.Get("type").Str, "item_reference")
}

// resolve returns the stored item that an item stands for, if it is no more than an id.
func (p *Provider) resolve(item gjson.Result) (gjson.Result, error) {
	if kind := itemType(item); kind != "item_reference" && (kind != "reasoning" || item.Get("encrypted_content").Str != "") {
		return item, nil
	}
	stored, found := p.items.Load(item.Get("id").Str)
	if !found {
		return item, refusef("Item with id '%s' not found. Items are not persisted when `store` is set to false.", item.Get("id").Str)
	}
	return gjson.ParseBytes(stored.(json.RawMessage)), nil
}

// readItem adds an item to the call's Request and blocks.
func (c *Call) readItem(item gjson.Result) (fault error) {
	b := block{role: "assistant", json: item.Raw}
	switch kind := itemType(item); {
	case kind == "message":
		text, weight := textOf(item.Get("content"))
		b.role, b.weight = item.Get("role").Str, messageWeight+weight
		if b.role == "assistant" {
			c.speaker(b.role).Content = joined(c.speaker(b.role).Content, text)
		} else {
			c.add(Message{Role: b.role, Content: text})
		}
		for _, part := range item.Get("content.#.type").Array() {
			if part.Str == "text" || (b.role == "assistant") != (part.Str == "output_text" || part.Str == "refusal") {
				fault = refusef("Invalid value: '%s' in the content of a message of the role '%s'.", part.Str, b.role)
			}
		}
		if len(item.Get("content.#.prompt_cache_breakpoint").Array()) > 0 {
			b.ttl = "explicit"
		}
	case kind == "reasoning":
		thinking, intact := decrypt(item.Get("encrypted_content").Str)
		c.speaker(b.role).Thinking, b.weight = thinking, weigh(thinking)
		if !intact && c.provider.options.Thinks {
			fault = refusef("The encrypted content for item %s could not be verified.", item.Get("id").Str)
		}
	case kind == "function_call" || kind == "custom_tool_call":
		call := callOfItem(item)
		c.speaker(b.role).ToolCalls, b.weight = append(c.speaker(b.role).ToolCalls, call), call.weight()
	case strings.HasSuffix(kind, "_call_output"):
		text, weight := textOf(item.Get("output"))
		b.role, b.weight = "tool", messageWeight+weight
		c.add(Message{Role: "tool", ToolCallID: item.Get("call_id").Str, Content: text})
	default:
		b.role, b.weight = kind, weigh(item.Raw)
	}
	c.blocks = append(c.blocks, b)
	return fault
}

func callOfItem(item gjson.Result) ToolCall {
	kind, _, _ := strings.Cut(item.Get("type").Str, "_")
	return ToolCall{item.Get("call_id").Str, kind, Function{item.Get("name").Str, item.Get("arguments").Str + item.Get("input").Str}}
}

// checkItemPairs wants every kind of call before its output, and an output for every call that is not async.
func checkItemPairs(items []gjson.Result) error {
	called := map[string]bool{}
	var open []string
	for _, item := range items {
		kind, id := itemType(item), item.Get("call_id").Str
		switch kind {
		case "mcp_approval_request":
			called[item.Get("id").Str] = true
		case "mcp_approval_response":
			kind, id = "_output", item.Get("approval_request_id").Str
		case "local_shell_call_output":
			id = cmp.Or(id, item.Get("id").Str)
		}
		switch {
		case id == "":
		case !strings.HasSuffix(kind, "_output"):
			if called[id] = true; !item.Get("async").Bool() {
				open = append(open, id)
			}
		case !called[id]:
			return refusef("No tool call found for function call output with call_id %s.", id)
		default:
			open = slices.DeleteFunc(open, func(call string) bool { return call == id })
		}
	}
	if len(open) > 0 {
		return refusef("No tool output found for function call %s.", open[0])
	}
	return nil
}

// checkItemOrder wants reasoning together with the rest of its reply, no id twice, and a compaction trigger last.
func checkItemOrder(items []gjson.Result) error {
	isModels := func(item gjson.Result) bool {
		kind := itemType(item)
		return item.Get("role").Str == "assistant" || kind == "reasoning" || kind == "program" || strings.HasSuffix(kind, "_call")
	}
	seen := map[string]bool{}
	for i, item := range items {
		kind, id, last := itemType(item), item.Get("id").Str, i == len(items)-1
		_, reasoning, _ := strings.Cut(id, after)
		switch {
		case kind == "reasoning" && (last || !isModels(items[i+1])):
			return refusef("Item '%s' of type 'reasoning' was provided without its required following item.", id)
		case reasoning != "" && !seen[reasoning]:
			return refusef("Item '%s' of type '%s' was provided without its required 'reasoning' item: '%s'.", id, kind, reasoning)
		case id != "" && seen[id]:
			return refusef("Duplicate item found with id %s.", id)
		case kind == "compaction_trigger" && !last:
			return refusef("A compaction_trigger must be the last item.")
		}
		seen[id] = true
	}
	return nil
}
