// Package providertest runs a strict stand-in for a provider of chat completions,
// Responses and Messages on loopback, and makes up conversations to send to it.
// No model is involved.
package providertest

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Answer is the reply to a chat, and Summary the reply to a summary call.
const (
	Answer  = "Understood, that is noted."
	Summary = "Stand-in summary. The user and the assistant went through a long list of matters at the depot, one after another, " +
		"and settled each of them. No task is open, and the next step is to answer the user's newest message."
)

// Options say how a Provider behaves.
type Options struct {
	// Window bounds the prompt and the output cap together; zero is no bound.
	Window int
	// CapMayOverrun makes Window bound only the prompt, as it does at Anthropic and OpenAI today.
	CapMayOverrun bool
	// OverflowInStream refuses a streamed Responses request that is too long with status 200 and an error event.
	OverflowInStream bool
	// Tolerant takes chats as OpenAI does, which real clients rely on: with fields that it does not know,
	// content in parts, and system and user messages in any order. Calls must still have their results.
	Tolerant bool
	// Thinks opens each reply in Responses and Messages with Thought, and refuses it altered.
	// In Messages it is signed, and refused with ErrStaleThinking under any other history.
	Thinks bool
	// Cache keeps a prompt cache that is written only at breakpoints, and reports its use.
	Cache bool
	// Density multiplies each count; zero means 1.
	Density float64
	// Truncate drops the oldest messages of a long prompt without a word, as Ollama does.
	Truncate bool
	// Slots, unless zero, makes the Provider tell of that many slots and of its Window as llama.cpp does.
	Slots int
	// Shared makes the requests under way share the Window. If they outgrow it, all fail.
	Shared bool
	// Record keeps every call for Calls, Chats and Summaries.
	Record bool
	// Certificate, unless nil, is served over HTTPS and HTTP/2.
	Certificate *tls.Certificate
	// Raw, unless nil, answers every request in the Provider's place, with its body unread.
	Raw http.HandlerFunc
	// Intercept sees every call first, on any goroutine, and reports whether it has answered it.
	Intercept func(w http.ResponseWriter, c *Call) bool
}

// Provider is a running stand-in. It answers 404 to all but completions and counts.
type Provider struct {
	*httptest.Server
	BaseURL string // ends in /v1

	options Options
	mu      sync.Mutex
	calls   []*Call
	slots   slots
	cache   sync.Map // the prefixes that it holds
	items   sync.Map // of stored responses, by id
}

// Start returns a Provider that ends with the test.
func Start(t testing.TB, o Options) *Provider {
	p := &Provider{options: o}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	if o.Raw != nil {
		p.Config.Handler = o.Raw
	}
	if o.Certificate != nil {
		p.EnableHTTP2, p.TLS = true, &tls.Config{Certificates: []tls.Certificate{*o.Certificate}}
		p.StartTLS()
	} else {
		p.Start()
	}
	p.BaseURL = p.URL + "/v1"
	t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

// Calls returns the recorded calls that keep accepts, oldest first.
func (p *Provider) Calls(keep func(*Call) bool) []*Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.calls), func(c *Call) bool { return !keep(c) })
}

// Chats returns the recorded chat requests, summary calls aside.
func (p *Provider) Chats() []*Call { return p.Calls((*Call).IsChat) }

// Summaries returns the recorded summary calls.
func (p *Provider) Summaries() []*Call { return p.Calls((*Call).IsSummary) }

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	c := &Call{HTTP: r, Body: body, provider: p}
	if c.Format, c.counts = route(r); c.Format != "" {
		c.Fault = c.Format.dialect().parse(c)
		p.count(c)
	}
	if p.options.Record {
		p.mu.Lock()
		p.calls = append(p.calls, c)
		p.mu.Unlock()
	}
	if p.options.Slots > 0 && c.isCompletion() {
		p.occupy(c)
		defer c.freeSlot()
	}
	switch {
	case c.collided.Load():
		c.Reply(w, "")
	case p.options.Intercept != nil && p.options.Intercept(w, c):
	case p.options.Slots > 0 && p.describe(w, r):
	case c.Format == "":
		Refuse(w, http.StatusNotFound, "no such path")
	case c.Fault != nil:
		c.Refuse(w, http.StatusBadRequest, c.Fault.Error())
	case c.counts:
		sendJSON(w, http.StatusOK, object(`{"input_tokens":%s}`, c.Tokens))
	case c.ReturnProgress && p.options.Slots == 0:
		Refuse(w, http.StatusBadRequest, "unknown field return_progress")
	case !c.Fits():
		c.RefuseLength(w, p.options.Window)
	case c.IsSummary():
		c.Reply(w, Summary)
	default:
		c.Reply(w, Answer)
	}
}

// Fits reports whether the Provider's window has room for the call.
func (c *Call) Fits() bool {
	o := c.provider.options
	return o.Window == 0 || o.Truncate || c.Tokens+c.OutputCap() <= o.Window || o.CapMayOverrun && c.Tokens <= o.Window
}

func (p *Provider) count(c *Call) {
	kept := slices.Clone(c.blocks)
	for i := 0; p.options.Truncate && i < len(kept)-1 && p.scaled(kept) > p.options.Window; i++ {
		if !slices.Contains([]string{"tools", "system", "developer"}, kept[i].role) {
			kept[i].weight, c.Truncated = 0, true
		}
	}
	c.Tokens = p.scaled(kept)
	if p.options.Cache && !c.Truncated {
		p.readCache(c)
	}
}

// scaled is the tokens of a prompt of these blocks.
func (p *Provider) scaled(blocks []block) int {
	weight := 3
	for _, b := range blocks {
		weight += b.weight
	}
	return int(float64(weight) * cmp.Or(p.options.Density, 1))
}

// Refuse answers with an error in OpenAI's shape.
func Refuse(w http.ResponseWriter, status int, message string) {
	sendJSON(w, status, []byte(Error(message)))
}

// Error is the JSON of an error in OpenAI's shape.
func Error(message string) string {
	return fmt.Sprintf(`{"error":{"message":%s,"type":"invalid_request_error"}}`, encode(message))
}

// Send writes a server-sent event for each of data, and flushes it.
func Send(w http.ResponseWriter, data ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range data {
		fmt.Fprintf(w, "data: %s\n\n", event)
		w.(http.Flusher).Flush()
	}
}

// encode leaves <, > and & as they are, as the vendors and their SDKs do.
func encode[T any](value T) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
}
