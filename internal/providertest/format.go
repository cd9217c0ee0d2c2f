package providertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Format is one of the APIs that a Provider serves.
type Format string

// The formats: OpenAI's chat completions and Responses, and Anthropic's Messages.
const (
	Chat      Format = "chat"
	Responses Format = "responses"
	Messages  Format = "messages"
)

// Formats lists them all, for a table of tests.
var Formats = []Format{Chat, Responses, Messages}

// dialect is all that differs between formats.
type dialect struct {
	path, countPath string
	write           func(Request) []byte
	// parse fills in the call's Request and blocks, and returns what the strictest provider would refuse.
	parse     func(*Call) error
	reply     func(*Call, http.ResponseWriter, Message)
	readReply func(events []gjson.Result) (reply Message, whole bool)
}

func (f Format) dialect() dialect {
	switch f {
	case Responses:
		return dialect{"/responses", "/responses/input_tokens", writeResponses, parseResponses, replyResponses, readResponsesReply}
	case Messages:
		return dialect{"/messages", "/messages/count_tokens", writeMessages, parseMessages, replyMessages, readMessagesReply}
	default:
		return dialect{"/chat/completions", "", Request.JSON, parseChat, replyChat, readChatReply}
	}
}

// Path is where a completion is posted, below a base URL that ends in /v1.
func (f Format) Path() string { return f.dialect().path }

// CountPath is where a request's tokens are counted. Chat has no such path.
func (f Format) CountPath() string { return f.dialect().countPath }

// Headers are the names and values that the format's SDK sends. Messages are refused without them.
func (f Format) Headers(key string) []string {
	if f == Messages {
		return []string{"X-Api-Key", key, "Anthropic-Version", "2023-06-01"}
	}
	return []string{"Authorization", "Bearer " + key}
}

// ReadRequest returns as much of a request's body as can be read as a chat, valid or not.
func (f Format) ReadRequest(body []byte) Request {
	c := &Call{HTTP: new(http.Request), Body: body, Format: f, provider: new(Provider)}
	_ = f.dialect().parse(c)
	return c.Request
}

// ReadReply returns the assistant's message in a reply's body, streamed or not. A reply that failed or is cut short is an error.
func (f Format) ReadReply(body string) (Message, error) {
	var events []gjson.Result
	if gjson.Valid(body) {
		events = append(events, gjson.Parse(body))
	}
	for line := range strings.Lines(body) {
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			events = append(events, gjson.Result{Type: gjson.JSON, Raw: strings.TrimSpace(data)})
		}
	}
	reply, whole := f.dialect().readReply(events)
	if reply.Role = "assistant"; !whole {
		return reply, fmt.Errorf("not a whole reply: %s", body)
	}
	return reply, nil
}

// route tells a request's format, if it has one, and whether it asks only for a count.
func route(r *http.Request) (f Format, counts bool) {
	for _, f := range Formats {
		switch {
		case r.Method != http.MethodPost:
		case strings.HasSuffix(r.URL.Path, f.Path()):
			return f, false
		case f != Chat && strings.HasSuffix(r.URL.Path, f.CountPath()):
			return f, true
		}
	}
	return "", false
}

// refusal is a fault in a vendor's words, which are whole sentences.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, values ...any) error { return refusal(fmt.Sprintf(format, values...)) }

// fields parses a body, which may have only the known fields, given with spaces between them.
func fields(body []byte, known string) (map[string]gjson.Result, error) {
	if !gjson.ValidBytes(body) {
		return nil, errors.New("the body is not JSON")
	}
	top := gjson.ParseBytes(body).Map()
	for name := range top {
		if !slices.Contains(strings.Fields(known), name) {
			return top, fmt.Errorf("%s: Extra inputs are not permitted", name)
		}
	}
	return top, nil
}

// object is a template with each %s replaced by the JSON of a value.
func object(template string, values ...any) (filled json.RawMessage) {
	for _, value := range values {
		var before string
		before, template, _ = strings.Cut(template, "%s")
		filled = append(append(filled, before...), encode(value)...)
	}
	return append(filled, template...)
}

// sendNamed writes a server-sent event that is named for its type, as Responses and Messages have them.
func sendNamed(w http.ResponseWriter, event json.RawMessage) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.GetBytes(event, "type").Str, event)
	w.(http.Flusher).Flush()
}

func sendJSON(w http.ResponseWriter, status int, body json.RawMessage) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, "%s", body)
}
