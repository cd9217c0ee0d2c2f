package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brrr "github.com/molecule-man/go-brrr"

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

// readClient reads a request's body. It tells a client that stalls from one that left.
func (x *exchange) readClient(from io.Reader, p []byte) (int, error) {
	_ = x.conn.SetReadDeadline(time.Now().Add(x.Limits.IdleTimeout)) // Read reports a closed connection
	n, err := from.Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fail(http.StatusRequestTimeout, "request_timeout", "the body stalled for longer than limits.idle_timeout")
	case err != nil && !errors.Is(err, io.EOF):
		err = fail(http.StatusBadRequest, "bad_request", "the body broke off")
	}
	return n, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// readChat reads, decodes and parses a chat request, and starts to watch for its client leaving.
func (x *exchange) readChat(scope compact.Scope) (*compact.History, *chatBody, error) {
	body := &chatBody{inFlight: &x.inFlight}
	// A declared length is believed only so far, or slow clients could reserve all memory.
	declared := x.client.Request.Header.ContentLength()
	body.buffer = takeBuffer(min(declared+1, 1<<largestPooled))
	body.hold()
	if err := x.fill(body, declared); err != nil {
		body.release()
		return nil, nil, err
	}
	x.conn.watch(x.cancel)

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
	if x.bodyRead {
		return nil
	}
	stream := x.client.RequestBodyStream()
	encoding := x.header.Get("Content-Encoding")
	delete(x.header, "Content-Encoding")
	decoded, err := decoder(encoding, readerFunc(func(p []byte) (int, error) {
		n, err := x.readClient(stream, p)
		x.bodyRead = errors.Is(err, io.EOF)
		return n, err
	}))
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

var errUnknownEncoding = fail(http.StatusUnsupportedMediaType, "bad_encoding", "the Content-Encoding is none of gzip, deflate, br and zstd")

// decoder undoes a Content-Encoding. Closing it leaves from open.
func decoder(encoding string, from io.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return io.NopCloser(from), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(from)
	case "deflate":
		return zlib.NewReader(from)
	case "br":
		return io.NopCloser(brrr.NewReader(from)), nil
	case "zstd":
		frames, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64<<20))
		if err != nil {
			return nil, err
		}
		return frames.IOReadCloser(), nil
	}
	return nil, errUnknownEncoding
}

// smallBody is copied, which lets the transport send it in one write with the headers.
const smallBody = 16 << 10

// attach makes pieces of b the request's body.
func (b *chatBody) attach(r *http.Request, pieces compact.Body) {
	r.ContentLength = int64(pieces.Len())
	open := func() (io.ReadCloser, error) {
		b.hold()
		return &piecesReader{pieces: slices.Clone(pieces), body: b}, nil
	}
	if r.ContentLength <= smallBody {
		whole := make([]byte, 0, r.ContentLength)
		for _, piece := range pieces {
			whole = append(whole, piece...)
		}
		open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(whole)), nil }
	}
	r.Body, _ = open()
	// With GetBody the transport tries again on a connection that broke before it
	// sent anything. With an idempotency key it would do so afterwards too.
	if r.Header["Idempotency-Key"] == nil && r.Header["X-Idempotency-Key"] == nil {
		r.GetBody = open
	}
}

type piecesReader struct {
	mu     sync.Mutex
	pieces []string
	body   *chatBody // nil once closed
}

func (r *piecesReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.body == nil {
		return 0, io.ErrClosedPipe
	}
	for n < len(p) && len(r.pieces) > 0 {
		copied := copy(p[n:], r.pieces[0])
		if n, r.pieces[0] = n+copied, r.pieces[0][copied:]; r.pieces[0] == "" {
			r.pieces = r.pieces[1:]
		}
	}
	if len(r.pieces) == 0 {
		return n, io.EOF
	}
	return n, nil
}

func (r *piecesReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.body != nil {
		r.body.release()
		r.body, r.pieces = nil, nil
	}
	return nil
}
