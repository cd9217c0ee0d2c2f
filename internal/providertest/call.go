package providertest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// Call is one request to a Provider. Only HTTP and Body are set unless it is for a completion or a count.
type Call struct {
	HTTP   *http.Request
	Body   []byte
	Format Format
	// Request is what was sent, read as a chat whatever its Format. The system texts that
	// lead it are one message, and a message's texts are joined by blank lines.
	Request
	Tokens    int // of the prompt, after any truncation
	Truncated bool
	Fault     error // why the request is not valid, if it is not
	// CacheRead and CacheWritten are parts of Tokens, with Options.Cache.
	CacheRead, CacheWritten int

	provider *Provider
	counts   bool // it asks only for its size
	blocks   []block
	digest   sync.Once
	prefixes []prefix
	answered atomic.Bool
	collided atomic.Bool // with others, in a shared window
	freeSlot func()      // nil without Options.Slots
}

func (c *Call) isCompletion() bool { return c.Format != "" && !c.counts }

// IsCount reports whether the call asks only how many tokens it has.
func (c *Call) IsCount() bool { return c.counts }

// IsSummary reports whether the call asks for a summary, of a delimited transcript or as a sequel.
func (c *Call) IsSummary() bool {
	return c.IsSequel() || c.isCompletion() && len(c.Messages) == 1 && strings.Contains(c.Messages[0].Content, "</abridge-transcript>")
}

// IsSequel reports whether the call repeats a chat, and then asks for its summary.
func (c *Call) IsSequel() bool {
	return c.isCompletion() && len(c.Messages) > 0 && strings.Contains(c.Messages[len(c.Messages)-1].Content, "Sum up all of the conversation above")
}

// IsChat reports whether the call asks for any other completion.
func (c *Call) IsChat() bool { return c.isCompletion() && !c.IsSummary() }

// Answered reports whether Reply has been called.
func (c *Call) Answered() bool { return c.answered.Load() }

// OutputCap is the output that the request asks room for.
func (c *Call) OutputCap() int { return max(c.MaxTokens, c.MaxCompletionTokens) }

// Overflow is the message of a refusal for length, as the format's vendor words it.
func (c *Call) Overflow(window int) string {
	start := fmt.Sprintf("This model's maximum context length is %d tokens. However, ", window)
	switch {
	case c.Format == Responses:
		return "Your input exceeds the context window of this model. Please adjust your input and try again."
	case c.Format == Messages && c.Tokens > window:
		return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", c.Tokens, window)
	case c.Format == Messages:
		return fmt.Sprintf("input length and `max_tokens` exceed context limit: %d + %d > %d, decrease input length or `max_tokens` and try again", c.Tokens, c.OutputCap(), window)
	case c.OutputCap() == 0:
		return start + fmt.Sprintf("your messages resulted in %d tokens.", c.Tokens)
	}
	return start + fmt.Sprintf("you requested %d tokens (%d in the messages, %d in the completion).", c.Tokens+c.OutputCap(), c.Tokens, c.OutputCap())
}

// RefuseLength answers that the request does not fit the window.
func (c *Call) RefuseLength(w http.ResponseWriter, window int) {
	if c.Format == Responses {
		refuseResponsesLength(c, w, c.Overflow(window))
		return
	}
	c.Refuse(w, http.StatusBadRequest, c.Overflow(window))
}

// Refuse answers with an error in the shape of the format's vendor.
func (c *Call) Refuse(w http.ResponseWriter, status int, message string) {
	if c.Format != Messages {
		Refuse(w, status, message)
		return
	}
	kinds := map[int]string{400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error"}
	sendJSON(w, status, object(`{"type":"error","error":{"type":%s,"message":%s}}`, cmp.Or(kinds[status], "api_error"), message))
}

// Reply answers with text and any calls of tools, as a stream if the request asks for one.
func (c *Call) Reply(w http.ResponseWriter, text string, calls ...ToolCall) {
	if c.freeSlot != nil {
		c.freeSlot()
	}
	if c.collided.Load() {
		c.Refuse(w, http.StatusInternalServerError, Collision)
		return
	}
	m := Message{Role: "assistant", Content: text, ToolCalls: calls}
	if c.provider.options.Thinks && c.Format != Chat {
		m.Thinking = Thought
	}
	if c.provider.options.Cache {
		c.provider.writeCache(c)
	}
	c.answered.Store(true)
	c.Format.dialect().reply(c, w, m)
}

// add appends a message to the call's Request.
func (c *Call) add(m Message) {
	if len(c.Messages) == 1 && c.Messages[0].isSystem() && m.isSystem() {
		c.Messages[0].Content = joined(c.Messages[0].Content, m.Content)
		return
	}
	c.Messages = append(c.Messages, m)
}

// speaker returns the newest message if it has this role, and otherwise a new one.
func (c *Call) speaker(role string) *Message {
	if len(c.Messages) == 0 || c.Messages[len(c.Messages)-1].Role != role {
		c.Messages = append(c.Messages, Message{Role: role})
	}
	return &c.Messages[len(c.Messages)-1]
}

func joined(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}
