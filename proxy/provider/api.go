package provider

import (
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"abridge/compact/wire"
	"abridge/internal/nocopy"
)

// API is one of the formats in which a model is asked for a reply.
type API struct {
	Name   string
	Format wire.Format
	// Path is where a turn is posted, below a base URL. Sides are the paths below
	// that which take a turn's body, to count its tokens or to have the vendor compact it.
	Path  string
	Sides []string
	// Headers are required of every request.
	Headers map[string]string
	// UsageOnRequest is set if a stream has its usage only with stream_options.
	UsageOnRequest bool
	// MarksEnd is set if a whole stream surely has a last event that says so. Some chat servers send none.
	MarksEnd bool

	replies replyReader
	// opensEarly is set if a stream's preamble comes before the server has read the prompt.
	opensEarly bool
	// signs spare most events a parse: each that ReadEvent acts on, errors aside, has one of them.
	signs [][]byte

	question   string      // the member that holds a lone prompt, with %s for its JSON
	own        []wire.Edit // the fields that every call of the proxy's own has
	capField   string      // the output cap's name, if it has only one
	defaultCap int         // zero unless a cap is required
}

// The APIs: OpenAI's chat completions and Responses, and Anthropic's Messages.
var (
	Chat = &API{
		Name: "chat", Format: wire.Chat, Path: "/chat/completions", UsageOnRequest: true,
		replies: chatReplies{}, signs: [][]byte{usageSign, []byte(endOfStream)},
		question: `"messages":[{"role":"user","content":%s}]`,
	}
	Responses = &API{
		Name: "responses", Format: wire.Responses, Path: "/responses", Sides: []string{"/input_tokens", "/compact"}, MarksEnd: true,
		replies: responsesReplies{}, opensEarly: true, signs: [][]byte{[]byte(`response"`), []byte("_call.")},
		question: `"input":[{"type":"message","role":"user","content":%s}]`,
		own:      []wire.Edit{{Name: "store", Value: "false"}}, capField: "max_output_tokens",
	}
	Messages = &API{
		Name: "messages", Format: wire.Messages, Path: "/messages", Sides: []string{"/count_tokens"}, MarksEnd: true,
		Headers: map[string]string{AnthropicVersion: "2023-06-01"},
		replies: messagesReplies{}, signs: [][]byte{[]byte("message_"), []byte(`_tool_use"`)},
		question: Chat.question, capField: MaxTokens, defaultCap: usualCap,
	}

	// APIs lists them all, the most widely served first.
	APIs = []*API{Chat, Responses, Messages}
)

// Grace is how long a stream's preamble is held back, in case the refusal of a prompt of this many tokens follows.
func (a *API) Grace(prompt int) time.Duration {
	if a.opensEarly && prompt > atRisk {
		return 20 * time.Second
	}
	return 250 * time.Millisecond
}

// AnthropicVersion is a header that only Anthropic's clients send.
const AnthropicVersion = "Anthropic-Version"

// APIOf tells the format of a request that did not come by one of the formats' paths.
func APIOf(body []byte, header http.Header) *API {
	get := gjson.Parse(nocopy.String(body)).Get
	first := get("messages.0.role")
	switch {
	case !first.Exists() && get("input").Exists():
		return Responses
	case first.Str == "system" || first.Str == "developer":
		return Chat
	case header[AnthropicVersion] != nil || get("system").Exists() || get(`messages.#(content.#(type=="tool_result"))`).Exists():
		return Messages
	}
	return Chat
}
