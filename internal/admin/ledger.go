package admin

import (
	"container/list"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"abridge/compact"
	"abridge/internal/events"
)

const (
	maxConversations = 10_000
	maxTextBytes     = 16 << 20
	maxForgotten     = 1024
)

// ledger is the dashboard's memory. Requests wait for its lock, so readers
// copy what they need and encode it afterwards.
type ledger struct {
	mu            sync.Mutex
	totals        totals
	conversations map[key]*conversation
	recent        list.List // of every *conversation, the latest active first
	texts         list.List // of those that hold text, the latest written first
	textBytes     int
	forgotten     []forgetting // the latest, oldest first
}

// forgetting keeps a reply that was under way from bringing a conversation's text back.
type forgetting struct {
	key key
	at  time.Time
}

func newLedger() *ledger {
	return &ledger{conversations: map[key]*conversation{}}
}

func (l *ledger) request(r *events.Request) {
	chat := r.Chat
	k := keyOf(chat.Scope, chat.Conversation)
	l.mu.Lock()
	defer l.mu.Unlock()

	l.totals.addRequest(r)
	if r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden {
		// A compaction for this very request may have opened the conversation.
		if c := l.conversations[k]; c != nil && len(c.turns) == 0 {
			l.remove(c)
		}
		return
	}
	if l.forgottenSince(k, r.Time) {
		l.totals.Cost.add(new(baseline).charge(r, false))
		return
	}
	c := l.touch(k, chat.Model, r.Time.Add(r.Duration))
	l.totals.Cost.add(c.addRequest(r))
	l.setText(c, text{chat.Summary, chat.Notes, chat.Recalled})
}

func (l *ledger) summaryCall(call *events.SummaryCall) {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.totals.addSummaryCall(call)
	if c := l.conversations[keyOf(call.Scope, call.Conversation)]; c != nil {
		c.totals.addSummaryCall(call)
	}
}

func (l *ledger) compaction(e *compact.Event) {
	k := keyOf(e.Scope, e.Conversation)
	if e.Kind == compact.EventForgotten {
		l.forget(k)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()

	l.totals.addCompaction(e)
	// Crowding shows in the gauge, and a window may change outside any conversation.
	if e.Kind == compact.EventCrowded || k.id == "" {
		return
	}
	// These can precede a conversation's first reply. The others can follow
	// a refused request, and must not bring its conversation back.
	if e.Kind == compact.EventStart || e.Kind == compact.EventDone || e.Kind == compact.EventWindow {
		l.touch(k, e.Model, e.Time)
	}
	c := l.conversations[k]
	if c == nil {
		return
	}
	c.addStep(e)
	// Where a failed summary is all there is, the credential may have been refused.
	if e.Kind == compact.EventError && c.onlyFailed() {
		l.remove(c)
	}
}

func (l *ledger) forget(k key) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if c := l.conversations[k]; c != nil {
		l.remove(c)
	}
	if len(l.forgotten) == maxForgotten {
		l.forgotten = l.forgotten[1:]
	}
	l.forgotten = append(l.forgotten, forgetting{key{k.scope, strings.Clone(k.id)}, time.Now()})
}

func (l *ledger) forgottenSince(k key, began time.Time) bool {
	for _, f := range slices.Backward(l.forgotten) {
		if !f.at.After(began) {
			break
		}
		if f.key == k {
			return true
		}
	}
	return false
}

// touch makes a conversation the most recent, opening it if need be.
func (l *ledger) touch(k key, model string, now time.Time) *conversation {
	c := l.conversations[k]
	if c == nil {
		if len(l.conversations) == maxConversations {
			l.remove(conversationAt(l.recent.Back()))
		}
		// The ID may be a slice of a whole request.
		c = &conversation{key: key{k.scope, strings.Clone(k.id)}}
		c.inRecent = l.recent.PushFront(c)
		l.conversations[c.key] = c
	}
	l.recent.MoveToFront(c.inRecent)
	c.setModel(model)
	c.active = now
	return c
}

func (l *ledger) remove(c *conversation) {
	l.dropText(c)
	l.recent.Remove(c.inRecent)
	delete(l.conversations, c.key)
}

// setText shares t's strings, and evicts the oldest text beyond the budget.
func (l *ledger) setText(c *conversation, t text) {
	if size := t.size(); size == 0 || size > maxTextBytes {
		l.dropText(c)
		c.textEvicted = size > 0
		return
	}
	if c.inTexts == nil {
		c.inTexts = l.texts.PushFront(c)
	}
	l.texts.MoveToFront(c.inTexts)
	l.textBytes += t.size() - c.text.size()
	c.text, c.textEvicted = t, false

	for l.textBytes > maxTextBytes {
		oldest := conversationAt(l.texts.Back())
		l.dropText(oldest)
		oldest.textEvicted = true
	}
}

func (l *ledger) dropText(c *conversation) {
	if c.inTexts != nil {
		l.texts.Remove(c.inTexts)
		l.textBytes -= c.text.size()
		c.inTexts, c.text = nil, text{}
	}
}

func conversationAt(element *list.Element) *conversation {
	c, _ := element.Value.(*conversation)
	return c
}
