package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"abridge/compact"
	"abridge/internal/config"
	"abridge/proxy/provider"
)

// chatBody is a chat request's body, which counts against limits.max_in_flight.
// The transport may go on sending it after the reply has come, so it is freed by
// the last of its holders.
type chatBody struct {
	*buffer
	room    *room
	place   place
	holders atomic.Int32
	// borrowers keep the bytes beyond the holders, and take no room.
	borrowers atomic.Int32
	// rest is what has not been read, decoded, and size that of the whole, or unknownSize.
	rest io.ReadCloser
	size int
}

func (b *chatBody) hold() { b.holders.Add(1) }

func (b *chatBody) release() {
	if b.holders.Add(-1) == 0 {
		if b.rest != nil {
			_ = b.rest.Close() // a decoder's, whose errors Read has told
		}
		b.giveBack()
		b.room.settle(&b.place, 0)
	}
}

// lend keeps the bytes as they are until giveBack is called, once. The caller must hold the body.
func (b *chatBody) lend() (giveBack func()) {
	b.borrowers.Add(1)
	return b.giveBack
}

// giveBack is called by each borrower, and once for all the holders.
func (b *chatBody) giveBack() {
	if b.borrowers.Add(-1) < 0 {
		b.free()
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

// unreadable is the failure of a body that is beyond the proxy, and that a provider may yet take.
type unreadable struct {
	error
	body *chatBody
}

func (u *unreadable) Unwrap() error { return u.error }

// readChat reads, decodes and parses a chat request, whose API it tells if the path has not.
// The body is the exchange's to release, also after an error.
func (x *exchange) readChat(scope compact.Scope) (*compact.History, *chatBody, error) {
	declared := x.client.Request.Header.ContentLength()
	body := &chatBody{buffer: takeBuffer(min(declared, freeBytes)), room: &x.server.room, size: max(declared, unknownSize)}
	body.hold()
	x.cleanUp = body.release
	if err := x.fill(body); err != nil {
		return nil, nil, err
	}
	if x.api == nil {
		x.api = provider.APIOf(body.bytes, x.header)
	}
	history, err := x.server.engine.Parse(x.api.Format, body.bytes, scope, x.settings.Limits.MaxMessages)
	switch {
	case errors.Is(err, compact.ErrTooManyMessages):
		err = fail(http.StatusRequestEntityTooLarge, "too_many_messages", "the body has more than %d messages, the limits.max_messages", x.settings.Limits.MaxMessages)
	case err != nil:
		err = fail(http.StatusBadRequest, "invalid_json", "%v", err)
	default:
		return history, body, nil
	}
	return nil, nil, &unreadable{err, body}
}

func (x *exchange) fill(body *chatBody) error {
	_, largest := bodyLimits(x.settings.Limits, x.server.memory)
	sent, encoding := x.clientBody(), x.header.Get("Content-Encoding")
	if body.rest = io.NopCloser(sent); body.size > largest {
		return x.tooLarge(body, largest)
	}
	decoded, err := decoder(encoding, sent)
	if errors.Is(err, errUnknownEncoding) {
		return &unreadable{err, body}
	}
	if delete(x.header, "Content-Encoding"); encoding != "" {
		body.size = unknownSize
	}
	if err == nil {
		body.rest = decoded
		err = body.read(x.ctx, decoded, body.size, largest)
	}
	var refusal *failure
	switch {
	case errors.As(err, &refusal):
		return refusal
	case err != nil:
		return fail(http.StatusBadRequest, "bad_encoding", "the body is not in its Content-Encoding: %v", err)
	case len(body.bytes) > largest:
		return x.tooLarge(body, largest)
	case !x.bodyRead.Load():
		_, _ = sent.Read(make([]byte, 1)) // a decoder may stop short of the last, empty chunk
	}
	_ = decoded.Close() // it has ended well, and may hold a large window
	body.rest, body.size = http.NoBody, len(body.bytes)
	return nil
}

// tooLarge is final only if the operator has chosen the limit.
func (x *exchange) tooLarge(body *chatBody, largest int) error {
	cause := "the limits.max_body"
	if largest < int(x.settings.Limits.MaxBody) {
		cause = "half of the process's memory limit; raise that, or set limits.max_in_flight"
	}
	err := fail(http.StatusRequestEntityTooLarge, "body_too_large", "the body is larger than %d bytes, %s", largest, cause)
	if largest == int(x.settings.Limits.MaxBody) && x.settings.Limits.MaxBody != config.Default().Limits.MaxBody {
		return err
	}
	return &unreadable{err, body}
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
