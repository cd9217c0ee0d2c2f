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
	// maxOneOffs of those may be one-off requests, so that they push out few others.
	maxOneOffs   = 1000
	maxTextBytes = 16 << 20
	maxForgotten = 1024
)

// ledger is the dashboard's memory. Requests wait for its lock, so readers
// copy what they need and encode it afterwards.
type ledger struct {
	mu            sync.Mutex
	totals        totals
	conversations map[key]*conversation
	serial        int64     // of the latest conversation to be opened
	recent        list.List // of every *conversation, the latest active first
	oneOffs       list.List // of those that are one-off requests, likewise
	texts         list.List // of those that hold text, the latest written first
	textBytes     int
	failures      failures
	forgotten     []forgetting // the latest, oldest first
	shelf         *shelf       // has its own lock, which may be taken under mu
}

// forgetting keeps a reply that was under way from bringing a conversation's text back.
type forgetting struct {
	key key
	at  time.Time
}

func newLedger() *ledger {
	// Starting from the clock, no serial names a conversation of the last process to a page that is still open.
	return &ledger{conversations: map[key]*conversation{}, serial: time.Now().UnixMicro(), shelf: newShelf()}
}

func (l *ledger) request(r *events.Request) {
	chat := r.Chat
	k := keyOf(chat.Scope, chat.Conversation)
	l.mu.Lock()
	defer l.mu.Unlock()

	l.totals.addRequest(r)
	c := l.conversations[k]
	switch {
	case r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden:
		if c != nil && c.turnCount == 0 { // a compaction for this very request may have opened it
			l.remove(c)
		} else if c != nil {
			l.touch(k, endOf(r)).totals.addRequest(r)
		}
	case l.forgottenSince(k, r.Time):
		l.totals.Cost.add(new(baseline).charge(r, false))
	case c != nil && c.isSide(chat):
		l.totals.Cost.add(c.addSide(r))
		if !r.Succeeded() { // the conversation itself is none the worse
			l.failures.add(failedRequest(r, k, chat.API, chat.Model))
		}
		return
	default:
		c = l.touch(k, endOf(r))
		l.totals.Cost.add(c.addTurn(r))
		l.setText(c, text{chat.Summary, chat.Notes, chat.Recalled})
		l.classify(c)
	}
	if !r.Succeeded() {
		l.fail(failedRequest(r, k, chat.API, chat.Model))
	}
}

// unread opens no conversation, as the request may be anybody's.
func (l *ledger) unread(r *events.Request) {
	k := keyOf(r.Unread.Scope, r.Unread.Conversation)
	l.mu.Lock()
	defer l.mu.Unlock()

	l.totals.addUnread(r)
	if c := l.conversations[k]; c != nil {
		l.touch(k, endOf(r)).totals.addUnread(r)
	}
	if !r.Succeeded() {
		l.fail(failedRequest(r, k, r.Unread.API, ""))
	}
}

func (l *ledger) compactedOnRequest(r *events.Request) {
	chat := r.Compact
	l.mu.Lock()
	defer l.mu.Unlock()

	if c := l.conversations[keyOf(chat.Scope, chat.Conversation)]; c != nil {
		if c.describe(r.Client, chat); chat.Summary != "" {
			l.setText(c, text{Summary: chat.Summary})
		}
	}
}

// fail lists a failed request, and marks its conversation until the next good turn.
func (l *ledger) fail(f failure) {
	l.failures.add(f)
	if c := l.conversations[f.key]; c != nil {
		c.problem = f.problem
	}
}

func endOf(r *events.Request) time.Time { return r.Time.Add(r.Duration) }

// keep shelves a request, unless its conversation has been forgotten since it began.
func (l *ledger) keep(request *events.Forwarded) {
	k := keyOf(request.Scope, request.Conversation)
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.forgottenSince(k, request.Time) {
		request.Release()
	} else {
		l.shelf.put(k, request)
	}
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
	if e.Kind == compact.EventError {
		l.failures.add(failedPart(e, k))
	}
	// Crowding shows in the gauge, and a window may change outside any conversation.
	if e.Kind == compact.EventCrowded || k.id == "" {
		return
	}
	// These can precede a conversation's first reply. The others can follow
	// a refused request, and must not bring its conversation back.
	if e.Kind == compact.EventStart || e.Kind == compact.EventDone || e.Kind == compact.EventWindow {
		if c := l.touch(k, e.Time); c.model == "" {
			c.setModel(e.Model)
		}
	}
	if c := l.conversations[k]; c != nil {
		c.addStep(e)
		l.classify(c)
	}
}

func (l *ledger) forget(k key) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if c := l.conversations[k]; c != nil {
		l.remove(c)
	}
	l.shelf.remove(k) // its first reply may be under way
	l.failures.remove(k)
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
func (l *ledger) touch(k key, now time.Time) *conversation {
	c := l.conversations[k]
	if c == nil {
		if len(l.conversations) == maxConversations {
			l.remove(conversationAt(l.recent.Back()))
		}
		l.serial++
		// The ID may be a slice of a whole request.
		c = &conversation{key: key{k.scope, strings.Clone(k.id)}, serial: l.serial}
		c.inRecent = l.recent.PushFront(c)
		l.conversations[c.key] = c
	}
	l.recent.MoveToFront(c.inRecent)
	c.active = now
	return c
}

// classify files c among the one-off requests or not, and drops the oldest beyond their limit.
func (l *ledger) classify(c *conversation) {
	l.dropOneOff(c)
	if c.isOneOff() {
		c.inOneOffs = l.oneOffs.PushFront(c)
	}
	if l.oneOffs.Len() > maxOneOffs {
		l.remove(conversationAt(l.oneOffs.Back()))
	}
}

func (l *ledger) dropOneOff(c *conversation) {
	if c.inOneOffs != nil {
		l.oneOffs.Remove(c.inOneOffs)
		c.inOneOffs = nil
	}
}

func (l *ledger) remove(c *conversation) {
	l.dropText(c)
	l.dropOneOff(c)
	l.shelf.remove(c.key)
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
