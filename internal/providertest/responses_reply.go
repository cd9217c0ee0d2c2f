package providertest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// responsesStream numbers the events of one response.
type responsesStream struct {
	http.ResponseWriter
	id, model string
	sent      int
}

func newResponsesStream(c *Call, w http.ResponseWriter) *responsesStream {
	return &responsesStream{ResponseWriter: w, id: rand.Text()[:16], model: c.Model}
}

func (s *responsesStream) send(kind, fields string, values ...any) {
	sendNamed(s.ResponseWriter, object(`{"type":%s,"sequence_number":%s,`+fields+`}`, append([]any{kind, s.sent}, values...)...))
	s.sent++
}

func (s *responsesStream) response(status string, output []json.RawMessage, usage, failure json.RawMessage) json.RawMessage {
	return object(`{"id":%s,"object":"response","created_at":1800000000,"status":%s,"model":%s,"output":%s,"usage":%s,"error":%s,"incomplete_details":null}`,
		"resp_"+s.id, status, s.model, append([]json.RawMessage{}, output...), usage, failure)
}

func (s *responsesStream) open() {
	s.send("response.created", `"response":%s`, s.response("in_progress", nil, nil, nil))
	s.send("response.in_progress", `"response":%s`, s.response("in_progress", nil, nil, nil))
}

func replyResponses(c *Call, w http.ResponseWriter, m Message) {
	s := newResponsesStream(c, w)
	items := responsesItems(m, s.id)
	if gjson.GetBytes(c.Body, "store").Type != gjson.False {
		for _, item := range items {
			c.provider.items.Store(gjson.GetBytes(item, "id").Str, item)
		}
	}
	whole := s.response("completed", items, object(`{"input_tokens":%s,"input_tokens_details":{"cached_tokens":%s,"cache_write_tokens":%s},`+
		`"output_tokens":%s,"output_tokens_details":{"reasoning_tokens":%s},"total_tokens":%s}`,
		c.Tokens, c.CacheRead, c.CacheWritten, m.output(), weigh(m.Thinking), c.Tokens+m.output()), nil)
	if !c.Stream {
		sendJSON(w, http.StatusOK, whole)
		return
	}
	s.open()
	for i, item := range items {
		s.sendItem(i, item)
	}
	s.send("response.completed", `"response":%s`, whole)
}

func (s *responsesStream) sendItem(index int, item json.RawMessage) {
	get := gjson.ParseBytes(item).Get
	added := func(field, empty string) {
		begun, _ := sjson.SetRawBytes(item, field, []byte(empty)) // the paths are constants
		begun, _ = sjson.SetBytes(begun, "status", "in_progress")
		s.send("response.output_item.added", `"output_index":%s,"item":%s`, index, json.RawMessage(begun))
	}
	within := func(kind, fields string, value any) {
		s.send("response."+kind, `"item_id":%s,"output_index":%s,`+fields, get("id").Str, index, value)
	}
	switch get("type").Str {
	case "reasoning":
		added("summary", "[]")
	case "message":
		text := get("content.0.text").Str
		added("content", "[]")
		within("content_part.added", `"content_index":0,"part":{"type":"output_text","text":%s,"annotations":[]}`, "")
		for word := range strings.SplitAfterSeq(text, " ") {
			within("output_text.delta", `"content_index":0,"delta":%s,"logprobs":[]`, word)
		}
		within("output_text.done", `"content_index":0,"text":%s,"logprobs":[]`, text)
		within("content_part.done", `"content_index":0,"part":%s`, json.RawMessage(get("content.0").Raw))
	case "function_call":
		added("arguments", `""`)
		within("function_call_arguments.delta", `"delta":%s`, get("arguments").Str)
		within("function_call_arguments.done", `"arguments":%s`, get("arguments").Str)
	case "custom_tool_call":
		added("input", `""`)
		within("custom_tool_call_input.delta", `"delta":%s`, get("input").Str)
		within("custom_tool_call_input.done", `"input":%s`, get("input").Str)
	}
	s.send("response.output_item.done", `"output_index":%s,"item":%s`, index, item)
}

func refuseResponsesLength(c *Call, w http.ResponseWriter, message string) {
	failure := object(`{"type":"invalid_request_error","code":"context_length_exceeded","message":%s,"param":"input"}`, message)
	if !c.Stream || !c.provider.options.OverflowInStream {
		sendJSON(w, http.StatusBadRequest, object(`{"error":%s}`, failure))
		return
	}
	s := newResponsesStream(c, w)
	s.open()
	s.send("error", `"error":%s`, failure)
	s.send("response.failed", `"response":%s`, s.response("failed", nil, nil, object(`{"code":"context_length_exceeded","message":%s}`, message)))
}

func readResponsesReply(events []gjson.Result) (m Message, whole bool) {
	if len(events) == 0 {
		return m, false
	}
	response := events[len(events)-1]
	if inner := response.Get("response"); inner.Exists() {
		response = inner
	}
	for _, item := range response.Get("output").Array() {
		switch item.Get("type").Str {
		case "reasoning":
			m.Thinking, _ = decrypt(item.Get("encrypted_content").Str)
		case "message":
			m.Content, _ = textOf(item.Get("content"))
		default:
			m.ToolCalls = append(m.ToolCalls, callOfItem(item))
		}
	}
	return m, response.Get("status").Str == "completed" || response.Get("status").Str == "incomplete"
}
