package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"abridge/internal/events"
	"abridge/proxy/provider"
)

const (
	// maxLine is the longest line that is held until its end. A longer one passes on as it comes.
	maxLine = 64 << 10
	// maxOpening bounds the preamble that is held back. In Responses it repeats the request's tools, twice.
	maxOpening = 1 << 20
)

var errStreamCut = fail(http.StatusBadGateway, "upstream_unreachable", "the upstream closed the stream before its end")

// stream relays server-sent events, line by line as they arrive, and reads their usage.
type stream struct {
	reply *reply
	chat  *chat
	first []byte // the data of the first event with anything in it

	err     error     // that ended reading
	pending chan read // a read that open gave up waiting for

	// long has up to maxHeld of a line that is passing on as it comes. It is nil unless the buffer starts inside one.
	long    *buffer
	inEvent bool // the client has the start of an event, and needs the blank line that ends it
	hiding  bool // the event under way is hidden, and so is its blank line
	done    bool
}

type read struct {
	bytes []byte
	err   error
}

// open reads up to the first event that says anything, so that a refusal inside
// a 200 can be retried before the client has seen a byte.
func (s *stream) open() error {
	var grace <-chan time.Time
	for seen := 0; ; {
		if s.pending == nil {
			s.fill()
		} else {
			select {
			case r := <-s.pending:
				s.take(r)
			case <-grace:
				return nil
			}
		}
		complete := s.complete()
		for line := range bytes.Lines(s.reply.bytes[seen:complete]) {
			if data := provider.DataOf(line); len(data) > 0 && s.opensWith(data) {
				return nil
			}
		}
		switch seen = complete; {
		case errors.Is(s.err, io.EOF) || len(s.reply.bytes) > maxOpening:
			return nil
		case s.err != nil:
			return s.err
		case grace == nil:
			grace = time.After(s.chat.grace)
		}
		pending, more := make(chan read, 1), make([]byte, min(max(len(s.reply.bytes), 4<<10), maxLine))
		s.pending = pending
		go func() {
			n, err := s.reply.from.Read(more)
			pending <- read{more[:n], err}
		}()
	}
}

// opensWith reports whether an event is more than a preamble, and notes it if so.
func (s *stream) opensWith(data []byte) bool {
	if s.reply.failed = provider.IsFailure(data); !s.reply.failed && s.chat.route.api.IsPreamble(data) {
		return false
	}
	s.first = data
	return true
}

func (s *stream) fill() {
	if s.pending != nil {
		s.take(<-s.pending)
	} else {
		s.err = s.reply.readOnce(s.reply.from)
	}
}

func (s *stream) take(r read) {
	s.reply.grow(len(s.reply.bytes) + len(r.bytes))
	s.reply.bytes, s.err, s.pending = append(s.reply.bytes, r.bytes...), r.err, nil
}

// complete is the length of the buffer's whole lines.
func (s *stream) complete() int {
	if errors.Is(s.err, io.EOF) {
		return len(s.reply.bytes)
	}
	return bytes.LastIndexByte(s.reply.bytes, '\n') + 1
}

// WriteTo relays the stream to its end. Each Write is one chunk, flushed.
func (s *stream) WriteTo(w io.Writer) (written int64, err error) {
	defer s.reply.free()
	for {
		ready, taken := s.sift()
		if len(ready) > 0 {
			n, err := w.Write(ready)
			if written += int64(n); err != nil {
				return written, err
			}
		}
		s.reply.bytes = s.reply.bytes[:copy(s.reply.bytes, s.reply.bytes[taken:])]
		if s.err != nil {
			return written, s.end()
		}
		s.fill()
	}
}

// sift reads the lines that have arrived. It returns what to pass on, and how
// much of the buffer that accounts for.
func (s *stream) sift() (ready []byte, taken int) {
	start, end := 0, s.complete()
	if s.long != nil {
		if start = bytes.IndexByte(s.reply.bytes, '\n') + 1; start == 0 {
			s.noteLong(s.reply.bytes, s.err != nil)
			return s.reply.bytes, len(s.reply.bytes)
		}
		s.noteLong(s.reply.bytes[:start], true)
	}
	if lines := s.reply.bytes[start:end]; s.hiding || !provider.EndsEvent(lines) || !s.chat.route.api.IsPlain(lines) {
		ready, taken = s.siftLines(start, end)
	} else {
		ready, taken, s.inEvent = s.reply.bytes[:end], end, false
	}
	switch {
	case len(s.reply.bytes)-taken > maxLine:
		if s.inEvent, s.hiding = true, false; end < len(s.reply.bytes) {
			s.long = takeBuffer(2 * maxLine)
			s.noteLong(s.reply.bytes[end:], false)
		}
		return append(ready, s.reply.bytes[taken:]...), len(s.reply.bytes)
	case s.err != nil:
		return append(ready, s.reply.bytes[taken:end]...), end
	}
	return ready, taken
}

// noteLong copies a piece of a long line, and reads the line at its end. The last event in Responses repeats the whole reply.
func (s *stream) noteLong(piece []byte, ends bool) {
	piece = piece[:min(len(piece), maxHeld-len(s.long.bytes))]
	s.long.grow(len(s.long.bytes) + len(piece))
	s.long.bytes = append(s.long.bytes, piece...)
	if ends {
		s.readData(provider.DataOf(s.long.bytes))
		s.long.free()
		s.long = nil
	}
}

// siftLines judges each line from start to end. An event's name and ID share the
// fate of the line that follows, so they stay in the buffer until that comes. No
// event is later for it, as a client acts only on the blank line.
func (s *stream) siftLines(start, end int) (ready []byte, taken int) {
	ready, taken = s.reply.bytes[:start], start
	next := start
	for line := range bytes.Lines(s.reply.bytes[start:end]) {
		holding := next > taken
		next += len(line)
		if s.chat.usageOption != "" && (provider.IsLabel(line) || holding && provider.IsComment(line)) {
			continue
		}
		if s.passes(line) {
			ready = append(ready, s.reply.bytes[taken:next]...)
		}
		taken = next
	}
	return ready, taken
}

// passes reads one line, and reports whether the client gets it.
func (s *stream) passes(line []byte) bool {
	switch {
	case provider.IsComment(line):
		return true
	case len(bytes.TrimSpace(line)) == 0:
		hidden := s.hiding
		s.inEvent, s.hiding = false, false
		return !hidden
	case s.readData(provider.DataOf(line)):
		s.hiding = !s.inEvent
		return false
	}
	s.inEvent, s.hiding = true, false
	return true
}

// readData learns from a line's data, and reports whether it is usage alone that
// only the proxy asked for.
func (s *stream) readData(data []byte) (hide bool) {
	c := s.chat
	event := c.route.api.ReadEvent(data, &c.tally)
	if event.Failed && !s.reply.failed && !c.finished { // too late for this request, but not for the next
		s.reply.failed = true
		c.learnRefusal(s.reply.StatusCode, data)
		c.reportProviderError(s.reply.StatusCode, data)
	}
	if event.Done {
		s.done, c.exchange.replied = true, true
		s.finishTurn() // a client may act on it before the body ends
	}
	return c.usageOption != "" && provider.IsUsageAlone(data)
}

func (s *stream) finishTurn() {
	if !s.chat.finished {
		s.chat.learnUsage()
		s.chat.finish()
	}
}

// end returns why the stream stopped, or nil if it is whole. Where only the
// connection's close ends the body, only its last event shows that.
func (s *stream) end() error {
	s.finishTurn()
	switch {
	case !errors.Is(s.err, io.EOF):
		return s.err
	case !s.done && s.reply.Close && s.reply.ProtoMajor == 1 && len(s.reply.TransferEncoding) == 0 && s.reply.Header["Content-Length"] == nil:
		return errStreamCut
	case !s.done && !s.reply.failed && s.chat.route.api.MarksEnd: // the client can tell, and gets what came
		s.chat.exchange.event.Cause = events.CauseStreamCut
	}
	return nil
}
