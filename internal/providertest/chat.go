package providertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func parseChat(c *Call) error {
	if err := decodeChat(c); err != nil {
		return err
	}
	c.blocks = []block{{role: "tools", json: string(c.Tools), weight: weigh(string(c.Tools))}}
	for i, raw := range gjson.GetBytes(c.Body, "messages").Array() {
		c.blocks = append(c.blocks, block{role: c.Messages[i].Role, json: raw.Raw, weight: c.Messages[i].weight()})
	}
	if c.StreamOptions != nil && !c.Stream {
		return errors.New("stream_options needs stream")
	}
	last, unanswered, tolerant := "system", []ToolCall(nil), c.provider.options.Tolerant
	for i, m := range c.Messages {
		var fits bool
		switch m.Role {
		case "system", "developer":
			fits = i == 0 || tolerant && len(unanswered) == 0
		case "user":
			fits = (last != "user" || tolerant) && len(unanswered) == 0
		case "assistant":
			fits = (last == "user" || last == "tool" || tolerant) && len(unanswered) == 0
			unanswered = slices.Clone(m.ToolCalls)
		case "tool":
			before := len(unanswered)
			unanswered = slices.DeleteFunc(unanswered, func(call ToolCall) bool { return call.ID == m.ToolCallID })
			fits = len(unanswered) == before-1
		}
		if !fits {
			return fmt.Errorf("messages[%d]: this %s message cannot follow that %s message", i, m.Role, last)
		}
		last = m.Role
	}
	if last != "user" && last != "tool" && !tolerant || len(unanswered) > 0 {
		return errors.New("the messages must end with a user's, or with the result of every tool call")
	}
	return nil
}

func decodeChat(c *Call) error {
	if !c.provider.options.Tolerant {
		decoder := json.NewDecoder(bytes.NewReader(c.Body))
		decoder.DisallowUnknownFields()
		return decoder.Decode(&c.Request)
	}
	var chat struct {
		*Request
		Messages []struct {
			Message
			Content json.RawMessage `json:"content"`
		} `json:"messages"`
	}
	chat.Request = &c.Request
	err := json.Unmarshal(c.Body, &chat)
	for _, m := range chat.Messages {
		content := gjson.ParseBytes(m.Content)
		m.Message.Content = content.Str
		for _, text := range content.Get("#.text").Array() {
			m.Message.Content = joined(m.Message.Content, text.Str)
		}
		c.Messages = append(c.Messages, m.Message)
	}
	return err
}

func replyChat(c *Call, w http.ResponseWriter, m Message) {
	head := fmt.Sprintf(`{"id":"stand-in","model":%s,`, encode(c.Model))
	output, finish, cached := m.output(), "stop", ""
	if len(m.ToolCalls) > 0 {
		finish = "tool_calls"
	}
	if c.provider.options.Cache {
		cached = fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d}`, c.CacheRead)
	}
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d%s}`, c.Tokens, output, c.Tokens+output, cached)
	if !c.Stream {
		sendJSON(w, http.StatusOK, fmt.Appendf(nil, `%s"object":"chat.completion","choices":[{"index":0,"message":%s,"finish_reason":%q}],%s}`, head, encode(m), finish, usage))
		return
	}
	head += `"object":"chat.completion.chunk",`
	delta := func(delta json.RawMessage) {
		Send(w, fmt.Sprintf(`%s"choices":[{"index":0,"delta":%s}]}`, head, delta))
	}
	delta(object(`{"role":"assistant"}`))
	for word := range strings.SplitAfterSeq(m.Content, " ") {
		delta(object(`{"content":%s}`, word))
	}
	for i, call := range m.ToolCalls {
		delta(object(`{"tool_calls":[{"index":%s,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]}`, i, call.ID, call.Function.Name))
		delta(object(`{"tool_calls":[{"index":%s,"function":{"arguments":%s}}]}`, i, call.Function.Arguments))
	}
	Send(w, fmt.Sprintf(`%s"choices":[{"index":0,"delta":{},"finish_reason":%q}]}`, head, finish))
	if c.StreamOptions != nil && c.StreamOptions.IncludeUsage {
		Send(w, head+`"choices":[],`+usage+`}`)
	}
	Send(w, "[DONE]")
}

func readChatReply(events []gjson.Result) (m Message, whole bool) {
	for _, event := range events {
		said := event.Get("choices.0.delta")
		if !said.Exists() {
			said = event.Get("choices.0.message")
		}
		m.Content += said.Get("content").Str
		for _, call := range said.Get("tool_calls").Array() {
			if id := call.Get("id").Str; id != "" {
				m.ToolCalls = append(m.ToolCalls, ToolCall{id, "function", Function{Name: call.Get("function.name").Str}})
			}
			m.ToolCalls[len(m.ToolCalls)-1].Function.Arguments += call.Get("function.arguments").Str
		}
		whole = event.Raw == "[DONE]" || event.Get("choices.0.message").Exists()
	}
	return m, whole
}
