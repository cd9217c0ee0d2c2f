package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"abridge/compact"
	"abridge/compact/wire"
)

// chatBody is a chat request's body, which counts against limits.max_in_flight.
// The transport may go on sending it after the reply has come, so it is freed by
// the last of its holders.
type chatBody struct {
	*buffer
	room    *room
	place   place
	holders atomic.Int32
}

func (b *chatBody) hold() { b.holders.Add(1) }

func (b *chatBody) release() {
	if b.holders.Add(-1) == 0 {
		b.free()
		b.room.settle(&b.place, 0)
	}
}

const (
	// freeBytes of each body take no room, like its connection's buffer of the same
	// size. So a short chat never queues, and a client that sends little holds nothing.
	freeBytes = maxHeaders
	// A small chat then gets its declared size at once, which spares it a copy.
	// A larger one gets at most growth times what it has sent.
	growth = 4
)

// readChat reads, decodes and parses a chat request.
func (x *exchange) readChat(scope compact.Scope) (*compact.History, *chatBody, error) {
	declared := x.client.Request.Header.ContentLength()
	body := &chatBody{buffer: takeBuffer(min(declared, freeBytes)), room: &x.server.room}
	body.hold()
	if err := x.fill(body, declared); err != nil {
		body.release()
		return nil, nil, err
	}
	history, err := x.server.engine.Parse(wire.Chat, body.bytes, scope, x.settings.Limits.MaxMessages)
	if err == nil {
		return history, body, nil
	}
	body.release()
	if errors.Is(err, compact.ErrTooManyMessages) {
		return nil, nil, fail(http.StatusRequestEntityTooLarge, "too_many_messages", "the body has more than %d messages, the limits.max_messages", x.settings.Limits.MaxMessages)
	}
	return nil, nil, fail(http.StatusBadRequest, "invalid_json", "%v", err)
}

func (x *exchange) fill(body *chatBody, declared int) error {
	_, largest := bodyLimits(x.settings.Limits, x.server.memory)
	if declared > largest {
		return x.tooLarge(largest)
	}
	sent, encoding := x.clientBody(), x.header.Get("Content-Encoding")
	delete(x.header, "Content-Encoding")
	size := declared
	if declared < 0 || encoding != "" {
		size = unknownSize
	}
	decoded, err := decoder(encoding, sent)
	if err == nil {
		defer decoded.Close()
		err = body.read(x.ctx, decoded, size, largest)
	}
	var refusal *failure
	switch {
	case errors.As(err, &refusal):
		return refusal
	case err != nil:
		return fail(http.StatusBadRequest, "bad_encoding", "the body is not in its Content-Encoding: %v", err)
	case len(body.bytes) > largest:
		return x.tooLarge(largest)
	case !x.bodyRead.Load():
		_, _ = sent.Read(make([]byte, 1)) // a decoder may stop short of the last, empty chunk
	}
	return nil
}

func (x *exchange) tooLarge(largest int) error {
	cause := "the limits.max_body"
	if largest < int(x.settings.Limits.MaxBody) {
		cause = "half of the process's memory limit; raise that, or set limits.max_in_flight"
	}
	return fail(http.StatusRequestEntityTooLarge, "body_too_large", "the body is larger than %d bytes, %s", largest, cause)
}

// read reads until the end, or until the body is larger than largest. size may be unknownSize.
func (b *chatBody) read(ctx context.Context, from io.Reader, size, largest int) error {
	for len(b.bytes) <= largest {
		if len(b.bytes) == cap(b.bytes) {
			wanted, full := nextCapacity(cap(b.bytes), size, largest)
			if wanted > freeBytes {
				if err := b.room.take(ctx, &b.place, wanted, full); err != nil {
					return err
				}
			}
			b.grow(wanted)
		}
		if err := b.readOnce(from); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	b.room.settle(&b.place, cap(b.bytes))
	return nil
}

// nextCapacity is that of the buffer to follow one that is filled, and full that of the last.
func nextCapacity(filled, size, largest int) (next, full int) {
	if size == unknownSize {
		return capacityFor(min(2*filled, largest+1)), unknownSize
	}
	// Counting down from the size keeps the buffers that are outgrown small.
	next = size
	for size > smallChat && next > growth*filled {
		next = (next + growth - 1) / growth
	}
	return capacityFor(next), capacityFor(size)
}
