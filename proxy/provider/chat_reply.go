package provider

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"

	"abridge/tokens"
)

// endOfStream is the data of a chat stream's last event.
const endOfStream = "[DONE]"

// These spare most events a parse, those with "usage":null included.
func mayHoldError(data []byte) bool { return bytes.Contains(data, []byte(`error"`)) }
func mayHoldUsage(data []byte) bool { return bytes.Contains(data, []byte(`_tokens"`)) }

// IsPlain reports whether lines of a chat stream are sure to hold nothing that ReadEvent reports.
func IsPlain(lines []byte) bool {
	return !mayHoldUsage(lines) && !mayHoldError(lines) && !bytes.Contains(lines, []byte(endOfStream))
}

// IsFailure is IsError for a reply or its first event, and spares an ordinary one the parse.
func IsFailure(document []byte) bool {
	return (mayHoldError(document) || !bytes.Contains(document, []byte(`"choices"`))) && IsError(document)
}

// IsPreamble reports whether an event's data has no choice, or only announces a role.
func IsPreamble(data []byte) bool {
	if len(data) > 4<<10 || !bytes.HasPrefix(data, []byte("{")) {
		return false
	}
	choice := gjson.GetBytes(data, "choices.0")
	empty := choice.Get("finish_reason").Str == ""
	choice.Get("delta").ForEach(func(key, value gjson.Result) bool {
		empty = empty && (key.Str == "role" || value.String() == "")
		return empty
	})
	return empty
}

// Event is what one event of a chat stream tells the proxy.
type Event struct {
	Done, Failed bool
	Usage        tokens.Usage // zero if it has none
	// UsageAlone is set if the event is there only because usage was asked for.
	UsageAlone bool
}

// ReadEvent reads an event's data.
func ReadEvent(data []byte) (e Event) {
	switch {
	case string(data) == endOfStream:
		e.Done = true
	case mayHoldError(data) && IsError(data):
		e.Failed = true
	case mayHoldUsage(data):
		e.Usage, _ = ReadUsage(data)
		// Data that goes on in another line is not valid, and to hide a part would break the rest.
		e.UsageAlone = gjson.GetBytes(data, "usage").IsObject() && !gjson.GetBytes(data, "choices.0").Exists() && json.Valid(data)
	}
	return e
}

// Completion gathers an answer from a whole reply, or from the events of a stream.
type Completion struct {
	Text   []byte // without the reasoning that came in a field of its own
	Finish string // the finish_reason; empty if none has come
	Usage  tokens.Usage
	called bool // it has a tool call, which some servers end with "stop"
}

// Add reads a reply's body or an event's data, and reports whether it was JSON, and no error.
func (c *Completion) Add(doc []byte) bool {
	if !json.Valid(doc) || IsError(doc) {
		return false
	}
	if usage, counted := ReadUsage(doc); counted {
		c.Usage = usage
	}
	choice := gjson.GetBytes(doc, "choices.0")
	if finish := choice.Get("finish_reason").Str; finish != "" {
		c.Finish = finish
	}
	c.called = c.called || choice.Get("delta.tool_calls.0").Exists() || choice.Get("message.tool_calls.0").Exists()
	if c.called && c.Finish == "stop" {
		c.Finish = "tool_calls"
	}
	content := choice.Get("delta.content")
	if whole := choice.Get("message.content"); content.String() == "" && whole.String() != "" {
		c.Text, content = nil, whole // some streams end with all that they have said
	}
	c.Text = append(c.Text, content.Str...)
	for _, part := range elements(content) {
		c.Text = append(c.Text, part.Get("text").Str...)
	}
	return true
}

// CutShort reports whether the answer ran into an output cap, or into the end of the window.
func (c *Completion) CutShort() bool {
	return c.Finish == "length" || c.Finish == "max_tokens" || c.Finish == "model_length"
}

// Interrupted reports whether the answer ended for any other reason than that the model was done.
func (c *Completion) Interrupted() bool {
	switch c.Finish {
	case "content_filter", "tool_calls", "function_call", "error", "abort", "insufficient_system_resource":
		return true
	}
	return c.CutShort()
}
