package compact

import (
	"encoding/hex"
	"strings"
	"sync"
	"sync/atomic"

	"abridge/compact/internal/history"
	"abridge/internal/lru"
)

// conversations has the state of each conversation ID that was seen lately.
type conversations struct {
	byID *lru.Cache[conversationKey, *conversation]
}

// conversationKey needs only the scope's label, which is all that events tell.
type conversationKey struct {
	label [history.LabelSize]byte
	id    string
}

func keyOfConversation(scope Scope, id string) conversationKey {
	return conversationKey{[history.LabelSize]byte(scope[:]), id}
}

type conversation struct {
	scope   Scope
	removed atomic.Bool

	mu      sync.Mutex
	gauge   Gauge
	replies int   // under way
	records []Key // of the last request's checkpoint
	first   firstWords
}

// find returns a conversation, or nil.
func (cs conversations) find(scope Scope, id string) *conversation {
	if c, ok := cs.byID.Get(keyOfConversation(scope, id)); ok && c.scope == scope {
		return c
	}
	return nil
}

func (cs conversations) remove(scope Scope, id string) {
	if c := cs.find(scope, id); c != nil {
		c.removed.Store(true)
		cs.byID.Remove(keyOfConversation(scope, id))
	}
}

// begin notes that a reply is under way, until the conversation's end is called.
func (cs conversations) begin(d *decision, g Gauge) *conversation {
	h, id := d.request.History, d.request.Conversation
	c := cs.find(h.Scope(), id)
	if c == nil {
		c = &conversation{scope: h.Scope()}
		cs.byID.Put(keyOfConversation(c.scope, strings.Clone(id)), c, 400+firstWordsBytes+len(id), 0)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gauge, c.replies, c.first = g, c.replies+1, c.first.of(h)
	d.meter.firstWords = c.first.text
	if active := d.meter.active.record; active != nil && (c.records == nil || c.records[0] != active.At.Key) {
		c.records = keysOf(active.Value, h)
	}
	return c
}

func (c *conversation) end(last Gauge) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gauge, c.replies = last, c.replies-1
}

// Status is the state of a conversation on this Engine.
type Status struct {
	Gauge          // of its last request
	Running   bool `json:"running"`   // a summary is being written
	Streaming bool `json:"streaming"` // a reply is under way
}

// Status reports on a conversation, if the Engine has seen it lately.
func (e *Engine) Status(scope Scope, conversation string) (Status, bool) {
	status := Status{Gauge: Gauge{Level: "unknown", Compaction: "none"}, Running: len(e.jobs.of(scope.String(), conversation)) > 0}
	c := e.conversations.find(scope, conversation)
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		status.Gauge, status.Streaming = c.gauge, c.replies > 0
	}
	return status, c != nil || status.Running
}

// ScopeOf returns the scope that has a label, if it has sent a conversation lately.
func (e *Engine) ScopeOf(label, conversation string) (Scope, bool) {
	var start Scope
	decoded, _ := hex.DecodeString(label) // what is no label finds nothing
	copy(start[:], decoded)
	if c, ok := e.conversations.byID.Get(keyOfConversation(start, conversation)); ok {
		return c.scope, true
	}
	return Scope{}, false
}
