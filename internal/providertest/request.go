package providertest

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Request is a chat request, which In writes in any format. A Provider refuses a chat with any other field.
type Request struct {
	Model               string          `json:"model,omitempty"`
	Messages            []Message       `json:"messages"`
	Tools               json.RawMessage `json:"tools,omitempty"`
	Stream              bool            `json:"stream,omitempty"`
	StreamOptions       *StreamOptions  `json:"stream_options,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	ReturnProgress      bool            `json:"return_progress,omitempty"` // only with Options.Slots
	Temperature         float64         `json:"temperature,omitempty"`
	// Marked puts a cache marker on the last block, in Messages.
	Marked bool `json:"-"`
}

// JSON is the request's body as a chat.
func (r Request) JSON() []byte { return encode(r) }

// In is the request's body in a format. Fields that the format lacks are left out.
func (r Request) In(f Format) []byte { return f.dialect().write(r) }

// definition is a function that a model may call.
type definition struct {
	Name, Description string
	Parameters        json.RawMessage
}

func (r Request) functions() (all []definition) {
	for _, f := range gjson.GetBytes(r.Tools, "#.function").Array() {
		all = append(all, definition{f.Get("name").Str, f.Get("description").Str, json.RawMessage(f.Get("parameters").Raw)})
	}
	return all
}

// StreamOptions asks a stream for its usage.
type StreamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// Message is a chat message whose content is plain text.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Thinking is a reasoning item in Responses, and a thinking block with this Signature in Messages. A chat has neither.
	Thinking  string `json:"-"`
	Signature string `json:"-"`
}

// ToolCall is an assistant's call of a tool. Its Type is "function" or, in Responses, "custom".
type ToolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// Function is what a ToolCall calls.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// System returns a system message.
func System(text string) Message { return Message{Role: "system", Content: text} }

// User returns a user's message.
func User(text string) Message { return Message{Role: "user", Content: text} }

// Assistant returns an assistant's message.
func Assistant(text string) Message { return Message{Role: "assistant", Content: text} }

func (m Message) isSystem() bool { return m.Role == "system" || m.Role == "developer" }

// messageWeight is what a message weighs beside its content.
const messageWeight = 4

func (m Message) weight() int { return messageWeight + m.output() }

// output is the tokens that a model spends on writing the message.
func (m Message) output() int {
	weight := weigh(m.Thinking) + weigh(m.Content)
	for _, call := range m.ToolCalls {
		weight += call.weight()
	}
	return weight
}

func (call ToolCall) weight() int {
	return 8 + weigh(call.Function.Name) + weigh(call.Function.Arguments)
}
