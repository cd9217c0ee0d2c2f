package provider

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// headroom is kept free ahead of each stream, in tokens, so that a summary
	// call can be cancelled before the two meet.
	headroom = 256
	// A request that is held for longer than this is waiting for a summary.
	preparation = 50 * time.Millisecond
	// A client may follow a reply with its next turn, and a summary call that is
	// started only to be cancelled delays that turn. So a call that would not fit beside
	// the last chat waits for a pause, twice as long each time that it has given way.
	firstPause, longestPause = time.Second, time.Minute
	// A summary call that this many chats have passed would do better to shrink to the
	// room beside them, if that is a fifth of the window.
	starvation = 16

	// LeastSummaryWindow is the room in tokens below which the instruction would be most of a summary call.
	LeastSummaryWindow = 1024
)

// CrampedError means that chats keep leaving a summary call less room than it needs.
type CrampedError struct {
	Room int // in tokens
}

func (*CrampedError) Error() string { return "the summary call does not fit beside the chats" }

// ErrGaveWay is the cause with which a summary call is cancelled to make room.
var ErrGaveWay = errors.New("the summary call gave way to a chat")

// SharedWindow counts what is under way at a server whose slots draw on one
// window. There, requests that outgrow the window together all fail. Chats always
// go ahead, and summary calls get what is left. It is safe for concurrent use.
type SharedWindow struct {
	mu          sync.Mutex
	size, slots int
	claims      []*Claim      // oldest first
	changed     chan struct{} // closed when a summary call may have become possible; nil if none waits

	ended     int    // chats, ever
	lastChat  int    // the size of the largest that has just ended
	lastOf    string // its conversation
	lastEnded time.Time
}

// Claim is one request's part of a SharedWindow. A server that shares nothing has
// nil Claims, on which every method but Send does nothing.
type Claim struct {
	window    *SharedWindow
	giveWay   context.CancelCauseFunc // nil for a chat
	held      time.Time               // since when a chat has been kept from the server; zero if under way
	tries     int
	starvesAt int // of a summary call, on the window's count of ended chats

	conversation string // of a chat or a sequel
	cached       int    // the tokens that a sequel expects to find in its chat's slot; zero for any other request

	prompt, output, written int // in tokens: sent, expected and streamed so far
}

func (c *Claim) size() int {
	if c.written == 0 {
		return c.prompt + c.output
	}
	return c.prompt + max(c.output, c.written+headroom)
}

// Size is the window in tokens.
func (s *SharedWindow) Size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

func (s *SharedWindow) resize(size, slots int) {
	s.update(func() { s.size, s.slots = size, slots })
}

// update makes a change, and wakes the summary calls that wait.
func (s *SharedWindow) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// load adds up what is under way. s.mu is held.
func (s *SharedWindow) load() (chats, summaries, requests int) {
	for _, c := range s.claims {
		switch {
		case !c.held.IsZero():
			continue
		case c.giveWay == nil:
			chats += c.size()
		default:
			summaries += c.size()
		}
		requests++
	}
	return chats, summaries, requests
}

// makeRoom cancels summary calls, the newest first, until the rest fits. It returns
// whether it cancelled any, and how many requests are left under way. s.mu is held.
func (s *SharedWindow) makeRoom() (cancelled bool, left int) {
	for i := len(s.claims) - 1; ; i-- {
		chats, summaries, requests := s.load()
		if i < 0 || requests <= 1 || chats+summaries <= s.size && requests <= s.slots {
			return cancelled, requests
		}
		if c := s.claims[i]; c.giveWay != nil {
			c.giveWay(ErrGaveWay)
			s.claims, cancelled = slices.Delete(s.claims, i, i+1), true
		}
	}
}

// Chat notes a chat that has arrived, which takes no room until Send. Its Claim
// must be released. A nil SharedWindow gives a nil Claim.
func (s *SharedWindow) Chat(conversation string) *Claim {
	if s == nil {
		return nil
	}
	c := &Claim{window: s, held: time.Now(), conversation: conversation}
	s.update(func() { s.claims = append(s.claims, c) })
	return c
}

// Send puts a chat under way; outputCap is zero if it has none. It returns whether
// summary calls were cancelled for it, and how many other requests are under way.
func (c *Claim) Send(prompt, outputCap int, streamed bool) (cancelled bool, others int) {
	s := c.window
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c.tries++; {
	case c.tries > 1: // it may have failed for want of room
		c.output = s.size
	case streamed:
		c.output = headroom
	default: // this reply cannot be watched, but can be asked for again
		c.output = max(s.size/8, headroom)
	}
	if outputCap > 0 && c.tries == 1 {
		c.output = min(c.output, outputCap)
	}
	c.prompt, c.written, c.held = prompt+prompt/32, 0, time.Time{} // the count is partly an estimate
	cancelled, left := s.makeRoom()
	return cancelled, left - 1
}

// Hold notes that the server is done with a chat, which may yet be sent again.
func (c *Claim) Hold() {
	if c != nil {
		c.window.update(func() {
			c.window.noteEnd(c)
			c.held = time.Now()
		})
	}
}

// Release ends the claim. It may be called again.
func (c *Claim) Release() {
	if c == nil {
		return
	}
	s := c.window
	s.update(func() {
		if i := slices.Index(s.claims, c); i >= 0 {
			s.claims = slices.Delete(s.claims, i, i+1)
			s.noteEnd(c)
		}
	})
}

// noteEnd remembers a chat that is leaving the server. s.mu is held.
func (s *SharedWindow) noteEnd(c *Claim) {
	if c.giveWay != nil || !c.held.IsZero() {
		return
	}
	if s.ended++; c.size() >= s.lastChat || time.Since(s.lastEnded) > firstPause {
		s.lastChat, s.lastOf, s.lastEnded = c.size(), c.conversation, time.Now()
	}
}

// Summary returns the claim of a streamed summary call, which takes no room until Await.
func (s *SharedWindow) Summary(prompt, output int) *Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Claim{window: s, prompt: prompt, output: max(output, headroom), starvesAt: s.ended + starvation}
}

// Sequel is Summary for a call that begins with cached tokens of a conversation's last chat.
// It takes over that chat's slot, so it runs in the conversation's pauses.
func (s *SharedWindow) Sequel(conversation string, cached, prompt, output int) *Claim {
	c := s.Summary(prompt, output)
	c.conversation, c.cached = conversation, max(cached, 1)
	return c
}

// Await waits until there is room for a summary call, and puts it under way until
// Release. giveWay is called if a chat needs the room. A claim that awaits again
// asks for as much as it had grown to. The error is a *CrampedError, or ctx's cause.
func (c *Claim) Await(ctx context.Context, giveWay context.CancelCauseFunc) error {
	if c == nil {
		return nil
	}
	for {
		changed, due, admitted := c.enter(giveWay)
		if admitted {
			return nil
		}
		if room, cramped := c.cramped(); cramped {
			return &CrampedError{room}
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// enter admits a summary call, or returns what to wait for.
func (c *Claim) enter(giveWay context.CancelCauseFunc) (changed <-chan struct{}, due <-chan time.Time, admitted bool) {
	s := c.window
	s.mu.Lock()
	defer s.mu.Unlock()
	c.output, c.written = c.size()-c.prompt, 0
	chats, summaries, requests := s.load()
	if free := s.size - summaries - c.size(); requests == 0 || chats <= free && requests < s.slots {
		pause := time.Until(s.pauseEnds(c.tries))
		if s.lastChat <= free || pause <= 0 {
			c.giveWay, c.tries, s.claims = giveWay, c.tries+1, append(s.claims, c)
			return nil, nil, true
		}
		due = time.After(pause)
	}
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed, due, false
}

// cramped returns the room beside the chats, and whether a summary call would do better to shrink to it.
// A sequel cannot shrink, but can be replaced. That pays as soon as a stranger has taken its slot.
func (c *Claim) cramped() (room int, cramped bool) {
	s := c.window
	s.mu.Lock()
	defer s.mu.Unlock()
	chats := 0
	for _, other := range s.claims {
		if other.giveWay == nil && other.held.IsZero() {
			chats += c.roomLostTo(other.conversation, other.size())
		}
	}
	room = s.size - max(chats, c.roomLostTo(s.lastOf, s.lastChat))
	starves := s.ended >= c.starvesAt
	if c.cached > 0 {
		return room, room < c.size() && (starves || c.tries > 0)
	}
	return room, room < c.size() && starves && room >= max(s.size/5, LeastSummaryWindow)
}

// roomLostTo is a chat's size, or nothing if the chat keeps a sequel's prompt in the cache. One that was compacted does not.
func (c *Claim) roomLostTo(conversation string, size int) int {
	if c.cached > 0 && conversation == c.conversation && size >= c.cached {
		return 0
	}
	return size
}

// pauseEnds is when the last chat's client counts as idle, or sooner if a request
// waits for a summary. s.mu is held.
func (s *SharedWindow) pauseEnds(tries int) time.Time {
	end := s.lastEnded.Add(min(firstPause<<min(tries, 16), longestPause))
	for _, c := range s.claims {
		if waits := c.held.Add(preparation); !c.held.IsZero() && waits.Before(end) {
			end = waits
		}
	}
	return end
}

// Watch returns a stream's body, which grows the claim as it is read.
func (c *Claim) Watch(body io.ReadCloser) io.ReadCloser {
	if c == nil {
		return body
	}
	return watched{body, c}
}

type watched struct {
	io.ReadCloser
	claim *Claim
}

// Read takes each event for a token. Reports of progress, if they were asked for, give the prompt's true size.
func (w watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	c, s := w.claim, w.claim.window
	s.mu.Lock()
	defer s.mu.Unlock()
	c.written += bytes.Count(p[:n], []byte("data:"))
	if _, progress, ok := bytes.Cut(p[:n], []byte(`"prompt_progress":`)); ok {
		c.prompt = max(c.prompt, count(gjson.GetBytes(progress, "total")))
	}
	s.makeRoom()
	return n, err
}
