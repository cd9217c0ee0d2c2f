package providertest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func replyMessages(c *Call, w http.ResponseWriter, m Message) {
	if m.Thinking != "" {
		m.Signature = c.sign(m.Thinking, len(c.blocks), c.lastSignature())
	}
	stop, blocks := "end_turn", messagesBlocks(m)
	if len(m.ToolCalls) > 0 {
		stop = "tool_use"
	}
	message := func(content []json.RawMessage, stop *string, output int) json.RawMessage {
		return object(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,"stop_reason":%s,"stop_sequence":null,`+
			`"usage":{"input_tokens":%s,"cache_creation_input_tokens":%s,"cache_read_input_tokens":%s,"output_tokens":%s}}`,
			"msg_"+rand.Text(), c.Model, content, stop, c.Tokens-c.CacheWritten-c.CacheRead, c.CacheWritten, c.CacheRead, output)
	}
	if !c.Stream {
		sendJSON(w, http.StatusOK, message(blocks, &stop, m.output()))
		return
	}
	sendNamed(w, object(`{"type":"message_start","message":%s}`, message([]json.RawMessage{}, nil, 1)))
	sendNamed(w, object(`{"type":"ping"}`))
	for i, b := range blocks {
		sendBlock(w, i, gjson.ParseBytes(b))
	}
	sendNamed(w, object(`{"type":"message_delta","delta":{"stop_reason":%s,"stop_sequence":null},"usage":{"output_tokens":%s}}`, stop, m.output()))
	sendNamed(w, object(`{"type":"message_stop"}`))
}

func sendBlock(w http.ResponseWriter, index int, b gjson.Result) {
	start := func(empty json.RawMessage) {
		sendNamed(w, object(`{"type":"content_block_start","index":%s,"content_block":%s}`, index, empty))
	}
	delta := func(kind, field, text string) {
		sendNamed(w, object(`{"type":"content_block_delta","index":%s,"delta":{"type":%s,%s:%s}}`, index, kind, field, text))
	}
	switch b.Get("type").Str {
	case "thinking":
		start(object(`{"type":"thinking","thinking":"","signature":""}`))
		delta("thinking_delta", "thinking", b.Get("thinking").Str)
		delta("signature_delta", "signature", b.Get("signature").Str)
	case "text":
		start(object(`{"type":"text","text":""}`))
		for word := range strings.SplitAfterSeq(b.Get("text").Str, " ") {
			delta("text_delta", "text", word)
		}
	case "tool_use":
		start(object(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, b.Get("id").Str, b.Get("name").Str))
		delta("input_json_delta", "partial_json", b.Get("input").Raw)
	}
	sendNamed(w, object(`{"type":"content_block_stop","index":%s}`, index))
}

func readMessagesReply(events []gjson.Result) (m Message, whole bool) {
	for _, event := range events {
		for _, b := range append(event.Get("content").Array(), event.Get("content_block"), event.Get("delta")) {
			m.Content += b.Get("text").Str
			m.Thinking += b.Get("thinking").Str
			m.Signature += b.Get("signature").Str
			switch b.Get("type").Str {
			case "tool_use":
				m.ToolCalls = append(m.ToolCalls, callOfBlock(b))
			case "input_json_delta":
				arguments := &m.ToolCalls[len(m.ToolCalls)-1].Function.Arguments
				*arguments = strings.TrimPrefix(*arguments, "{}") + b.Get("partial_json").Str
			}
		}
		whole = event.Get("type").Str == "message" || event.Get("type").Str == "message_stop"
	}
	return m, whole
}
