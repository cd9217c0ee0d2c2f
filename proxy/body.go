package proxy

import (
	"errors"
	"net/http"
	"sync/atomic"

	"abridge/compact"
)

// chatBody is a chat request's body, which counts against limits.max_in_flight.
// The transport may go on sending it after the reply has come, so it is freed by
// the last of its holders.
type chatBody struct {
	*buffer
	inFlight *atomic.Int64
	charged  int64
	holders  atomic.Int32
}

func (b *chatBody) hold() { b.holders.Add(1) }

func (b *chatBody) release() {
	if b.holders.Add(-1) == 0 {
		b.inFlight.Add(-b.charged)
		b.free()
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// believedLength is the most that is set aside for a body that has yet to come,
// and so does not count against limits.max_in_flight.
const believedLength = 1 << 20

// readChat reads, decodes and parses a chat request.
func (x *exchange) readChat(scope compact.Scope) (*compact.History, *chatBody, error) {
	body := &chatBody{inFlight: &x.inFlight}
	declared := x.client.Request.Header.ContentLength()
	body.buffer = takeBuffer(min(declared+1, believedLength))
	body.hold()
	if err := x.fill(body, declared); err != nil {
		body.release()
		return nil, nil, err
	}
	history, err := x.engine.Parse(body.bytes, scope, x.Limits.MaxMessages)
	if err == nil {
		return history, body, nil
	}
	body.release()
	if errors.Is(err, compact.ErrTooManyMessages) {
		return nil, nil, fail(http.StatusRequestEntityTooLarge, "too_many_messages", "the body has more than %d messages, the limits.max_messages", x.Limits.MaxMessages)
	}
	return nil, nil, fail(http.StatusBadRequest, "invalid_json", "%v", err)
}

func (x *exchange) fill(body *chatBody, declared int) error {
	limit := int(x.Limits.MaxBody)
	tooLarge := func() error {
		return fail(http.StatusRequestEntityTooLarge, "body_too_large", "the body is larger than %d bytes, the limits.max_body", limit)
	}
	if declared > limit {
		return tooLarge()
	}
	sent := x.clientBody()
	decoded, err := decoder(x.header.Get("Content-Encoding"), sent)
	delete(x.header, "Content-Encoding")
	whole := false
	if err == nil {
		defer decoded.Close()
		whole, err = body.readUpTo(readerFunc(func(p []byte) (int, error) {
			n, err := decoded.Read(p)
			if body.charged += int64(n); x.inFlight.Add(int64(n)) > int64(x.Limits.MaxInFlight) {
				err = fail(http.StatusServiceUnavailable, "overloaded", "the requests in flight are at limits.max_in_flight")
			}
			return n, err
		}), limit)
	}
	if whole && !x.bodyRead.Load() {
		_, _ = sent.Read(make([]byte, 1)) // a decoder may stop short of the last, empty chunk
	}
	var refusal *failure
	switch {
	case errors.As(err, &refusal):
		return refusal
	case err != nil:
		return fail(http.StatusBadRequest, "bad_encoding", "the body is not in its Content-Encoding: %v", err)
	case !whole:
		return tooLarge()
	}
	return nil
}
