// Package history holds one request's conversation: its messages as spans of the
// body, with the running weight and fingerprint of each prefix. It says where a
// history may be cut and who is speaking, and writes a shorter view of it.
//
// A cut is the number of the first message that a request keeps. Zero keeps all.
package history

import (
	"strings"

	"abridge/compact/internal/text"
	"abridge/compact/wire"
	"abridge/tokens"
)

// History is one request: its leading system messages, the messages after them,
// which are the ones that are numbered, and its other fields. It shares memory
// with the body that it was parsed from; the strings that it hands out do not,
// unless they say so. It is for one goroutine at a time.
type History struct {
	request  wire.Request
	system   []wire.Span // the leading system messages
	messages []entry
	base     int // where the first message starts; entries' spans count from there
	fixed    int
	voided   int // the signed thinking of the messages before this one is left out

	contents map[int]Content // the messages decoded so far
	standing []Standing      // nil until it is needed
	requests *requests       // likewise

	scope Scope
	model string
	root  Fingerprint
}

// entry is what is known of a message without decoding it again.
type entry struct {
	start, end     uint32
	weight, unsure uint32 // of all the messages up to and including this one
	signed         uint32 // the part of unsure that is signed thinking
	user           uint32 // how many messages there are up to and including the last user's
	print          Fingerprint
	open           uint16 // how many calls await their last result after it
	role           wire.Role
	// joins is set if it goes on with the exchange before it. The others say what Standing must look at.
	joins, stays, hasBlocks, late bool
	superseded                    bool // the provider ignores the history before this message or an earlier one
}

var noEntry entry

func (h *History) through(n int) *entry {
	if n == 0 {
		return &noEntry
	}
	return &h.messages[n-1]
}

// Model is the model that the history is sent to.
func (h *History) Model() string { return h.model }

// maxModelName bounds a name that ends up in caches, logs and metrics.
const maxModelName = 200

// SetModel names the model where the body does not, or where another will be asked.
func (h *History) SetModel(model string) {
	h.model = strings.Clone(text.FirstPiece(model, maxModelName))
	h.root = Fingerprint(h.scope).Extend("model", model)
	if format := h.Format(); format != wire.Chat { // the formats number their messages differently
		h.root = h.root.Extend(format.Layout().Name)
	}
}

// Field returns a top-level field. It shares memory with the body.
func (h *History) Field(name string) wire.Value { return h.request.Field(name) }

// Fields yields the name and the JSON of each top-level field. Both share memory with the body.
func (h *History) Fields(yield func(name, value string) bool) {
	for _, f := range h.request.Fields {
		if !yield(f.Name, f.Value) {
			return
		}
	}
}

// Format is the one that the request is written in.
func (h *History) Format() wire.Format { return h.request.Format }

// Truncates reports whether the client has asked the server to drop old messages as it sees fit.
func (h *History) Truncates() bool { return h.request.Truncates() }

// Purpose says what the request asks for.
func (h *History) Purpose() wire.Purpose {
	if h.Len() == 0 {
		return h.Format().Purpose(&h.request, "")
	}
	// Some clients name the assistant's items and send the rest. One that begins with a name sends no history.
	if h.Role(0) == wire.Assistant && h.Message(0).RoleName == wire.Reference {
		return wire.HistoryOnServer
	}
	if h.through(h.Len()).superseded {
		return wire.ServerCompacts
	}
	return h.Format().Purpose(&h.request, h.Raw(h.Len()-1, h.Len()))
}

// OutputCap is the most output that the request asks for, or zero.
func (h *History) OutputCap() (most int) {
	for _, name := range h.Format().Layout().OutputCaps {
		most = max(most, h.capIn(name))
	}
	return most
}

// capIn reads a field as an output cap. Some clients send the highest integer for "no cap".
func (h *History) capIn(name string) int { return int(min(h.Field(name).Float(), 1<<30)) }

// Len is the number of messages after the leading system messages.
func (h *History) Len() int { return len(h.messages) }

// Role is that of message i.
func (h *History) Role(i int) wire.Role { return h.messages[i].role }

// Weight estimates the prompt's tokens, without regard to the model.
func (h *History) Weight() int { return h.SizeFrom(0).Weight }

// Fixed is the weight of what no compaction removes: leading system messages and tools.
func (h *History) Fixed() int { return h.fixed }

// Size is that of the messages in [from, to).
func (h *History) Size(from, to int) tokens.Size {
	before, after := h.through(from), h.through(to)
	void := h.signedIn(from, min(to, h.voided))
	return tokens.Size{Weight: int(after.weight-before.weight) - void, Unsure: int(after.unsure-before.unsure) - void}
}

func (h *History) signedIn(from, to int) int {
	if to <= from {
		return 0
	}
	return int(h.through(to).signed - h.through(from).signed)
}

// Signed is the size of the signed thinking in [from, to) that is not voided.
func (h *History) Signed(from, to int) tokens.Size {
	weight := h.signedIn(max(from, h.voided), to)
	return tokens.Size{Weight: weight, Unsure: weight}
}

// HasSignedThinking reports whether any message from this one on has thinking that is bound to what came before it.
func (h *History) HasSignedThinking(from int) bool { return h.signedIn(from, h.Len()) > 0 }

// VoidThinking leaves the signed thinking of the first n messages, and of no others, out of sizes and of what is rendered.
func (h *History) VoidThinking(n int) { h.voided = min(n, h.Len()) }

// Raw returns the JSON of the messages in [from, to), with the commas between
// them. It shares memory with the body.
func (h *History) Raw(from, to int) string {
	return h.request.Body[h.base+int(h.messages[from].start) : h.base+int(h.messages[to-1].end)]
}

// Content is a message's text and its calls, as in [wire.Message].
type Content struct {
	Text, Calls string
	// Said is what its author wrote: Text without results, inline reasoning or the Blocks that a harness added to a user's message.
	Said   string
	Blocks []string
	Name   string // of its author, if it has one
}

// Whole is the text and the calls together.
func (c Content) Whole() string { return text.Join("\n", c.Text, c.Calls) }

// Content decodes message i. A compaction reads each several times, so it is kept.
func (h *History) Content(i int) Content {
	c, ok := h.contents[i]
	if !ok {
		if h.contents == nil {
			h.contents = map[int]Content{}
		}
		m := h.Message(i)
		c = Content{Text: strings.Clone(m.Text()), Calls: m.Calls(), Name: strings.Clone(m.Name)}
		if c.Said = m.Own(); c.Said == c.Text {
			c.Said = c.Text
		} else {
			c.Said = strings.Clone(c.Said)
		}
		if h.messages[i].hasBlocks {
			c.Said, c.Blocks = splitHarness(c.Said)
		}
		if m.Role == wire.Assistant {
			c.Said = strings.TrimSpace(text.WithoutReasoning(c.Said))
		}
		h.contents[i] = c
	}
	return c
}

// Message returns the parts of message i. They share memory with the body.
func (h *History) Message(i int) wire.Message { return wire.Decode(h.Format(), h.Raw(i, i+1)) }

// Bytes is the length of the body.
func (h *History) Bytes() int { return len(h.request.Body) }

// Detached returns a History that outlives the body.
func (h *History) Detached() *History {
	c := *h
	c.request, c.contents = h.request.Clone(), nil
	return &c
}
