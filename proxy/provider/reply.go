package provider

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"

	"abridge/internal/nocopy"
	"abridge/tokens"
)

// replyReader knows how an API writes its replies. A doc is a reply's body, or the data of one of its events.
type replyReader interface {
	// isPreamble reports whether an event says only that a reply is to come.
	isPreamble(doc gjson.Result) bool
	// isLast reports whether an event ends its stream.
	isLast(doc gjson.Result) bool
	count(doc gjson.Result, t *Tally)
	gather(doc gjson.Result, c *Completion)
}

// endOfStream is the data of a chat stream's last event. Some gateways add it to the other APIs' streams.
const endOfStream = "[DONE]"

func parse(doc []byte) gjson.Result { return gjson.Parse(nocopy.String(doc)) }

func mayHoldError(data []byte) bool { return bytes.Contains(data, []byte(`error"`)) }

// IsFailure is IsError for a reply or its first event, and spares an ordinary chat completion the parse.
func IsFailure(doc []byte) bool {
	return (mayHoldError(doc) || !bytes.Contains(doc, []byte(`"choices"`))) && IsError(doc)
}

// IsPlain reports whether lines of a stream are sure to hold nothing that ReadEvent acts on.
func (a *API) IsPlain(lines []byte) bool {
	for _, sign := range a.signs {
		if bytes.Contains(lines, sign) {
			return false
		}
	}
	return !mayHoldError(lines)
}

// IsPreamble reports whether an event's data says only that a reply is to come.
func (a *API) IsPreamble(data []byte) bool {
	return bytes.HasPrefix(data, []byte("{")) && a.replies.isPreamble(parse(data))
}

// Event is what one event of a stream tells the proxy, beside usage.
type Event struct{ Done, Failed bool }

// ReadEvent reads an event's data, and adds any usage in it to t.
func (a *API) ReadEvent(data []byte, t *Tally) (e Event) {
	if e.Done = string(data) == endOfStream; e.Done || a.IsPlain(data) {
		return e
	}
	doc := parse(data)
	if e.Done, e.Failed = a.replies.isLast(doc), mayHoldError(data) && IsError(data); !e.Failed {
		a.replies.count(doc, t)
	}
	return e
}

// ReadReply adds the usage of a reply that is not a stream to t.
func (a *API) ReadReply(body []byte, t *Tally) { a.replies.count(parse(body), t) }

// Tally is the usage of one reply, as far as that has come.
type Tally struct {
	// Usage is what is paid for, which may be several passes of the model.
	Usage tokens.Usage

	totals, firstPass tokens.Usage
	final             bool // the count is no guess
	passes            bool // the server ran tools, and the model again after them
	altered           bool // the server showed the model less than it was sent
}

// Sample is the usage that measures the request, or zero if none does.
func (t *Tally) Sample() tokens.Usage {
	switch {
	case t.altered || !t.final:
		return tokens.Usage{}
	case t.firstPass.Prompt > 0 || t.passes:
		return t.firstPass
	}
	return t.Usage
}

// Completion gathers an answer from a whole reply, or from the events of a stream.
type Completion struct {
	Tally
	Text   []byte // without the reasoning that came apart from it
	Finish string // why the answer ended, in the API's words; empty if it has not
	called bool   // it has a tool call, which some servers end with "stop"
}

// Gather adds a reply's body or an event's data to c, and reports whether it was JSON, and no error.
func (a *API) Gather(data []byte, c *Completion) bool {
	if !json.Valid(data) || IsError(data) {
		return false
	}
	doc := gjson.ParseBytes(data)
	a.replies.count(doc, &c.Tally)
	a.replies.gather(doc, c)
	if c.called && c.Finish != "" && !c.CutShort() {
		c.Finish = "tool_calls"
	}
	return true
}

// CutShort reports whether the answer ran into an output cap, or into the end of the window.
func (c *Completion) CutShort() bool {
	switch c.Finish {
	case "length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded":
		return true
	}
	return false
}

// Interrupted reports whether the answer ended for any other reason than that the model was done.
func (c *Completion) Interrupted() bool {
	switch c.Finish {
	case "content_filter", "tool_calls", "function_call", "error", "abort", "insufficient_system_resource", // chat completions
		"incomplete", "failed", "cancelled", "queued", "in_progress", // Responses
		"tool_use", "pause_turn", "refusal", "compaction": // Messages
		return true
	}
	return c.CutShort()
}
