package transcript

import (
	"cmp"
	"regexp"
	"strconv"
)

// noResult answers a call that the file has no result for, since providers refuse a call without one.
const noResult = "[no result]"

var notInNames = regexp.MustCompile(`[^\w-]`)

// chatWriter makes valid chat messages of what was said and called, in whatever order
// that came: each call has an ID of its own, and its result follows at once.
type chatWriter struct {
	messages []*chatMessage
	calls    map[string]*chatCall // the latest, by the ID that it was given with
	count    int                  // of calls
}

type chatMessage struct {
	Role    string      `json:"role"`
	Content string      `json:"content"`
	Calls   []*chatCall `json:"tool_calls,omitempty"`
	Answers string      `json:"tool_call_id,omitempty"`
	texts   []string
	// closed is set once a result has come, so that what the assistant says next is a new message.
	closed bool
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	results []string
}

// say adds a message, unless it is empty.
func (w *chatWriter) say(role, text string) {
	if text != "" {
		w.messages = append(w.messages, &chatMessage{Role: role, texts: []string{text}})
	}
}

// reply adds a paragraph to the assistant's message in hand.
func (w *chatWriter) reply(text string) {
	if text != "" {
		m := w.replying()
		m.texts = append(m.texts, text)
	}
}

func (w *chatWriter) replying() *chatMessage {
	if n := len(w.messages); n == 0 || w.messages[n-1].Role != "assistant" || w.messages[n-1].closed {
		w.messages = append(w.messages, &chatMessage{Role: "assistant"})
	}
	return w.messages[len(w.messages)-1]
}

// call adds a call to the assistant's message in hand. The ID may be empty or used before, and the arguments any text.
func (w *chatWriter) call(id, tool, arguments string) {
	if w.count++; w.calls == nil {
		w.calls = map[string]*chatCall{}
	}
	call := &chatCall{ID: id, Type: "function"}
	if id == "" || w.calls[id] != nil {
		call.ID = "abridge_" + strconv.Itoa(w.count)
	}
	if !parseNested(arguments).IsObject() {
		arguments = `{"input":` + encode(arguments) + "}"
	}
	call.Function.Name, call.Function.Arguments = notInNames.ReplaceAllString(cmp.Or(tool, "tool"), "_"), arguments
	w.calls[id] = call
	m := w.replying()
	m.Calls = append(m.Calls, call)
}

// result adds to the result of the latest call with this ID. One that answers no call is the user's message.
func (w *chatWriter) result(id, text string) {
	call := w.calls[id]
	if call == nil {
		w.say("user", text)
		return
	}
	call.results = append(call.results, text)
	w.messages[len(w.messages)-1].closed = true
}

// finish returns the JSON of each message.
func (w *chatWriter) finish() (all []string) {
	for _, m := range w.messages {
		m.Content = paragraphs(m.texts...)
		all = append(all, encode(m))
		for _, call := range m.Calls {
			answer := &chatMessage{Role: "tool", Answers: call.ID, Content: paragraphs(call.results...)}
			if call.results == nil {
				answer.Content = noResult
			}
			all = append(all, encode(answer))
		}
	}
	return all
}
