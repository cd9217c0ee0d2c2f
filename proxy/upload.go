package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"
)

// clientBody reads a request's body. At its end it starts to watch for the client leaving.
type clientBody struct {
	exchange *exchange
	from     io.Reader
	left     int // negative if unknown
}

func (x *exchange) clientBody() *clientBody {
	return &clientBody{x, x.client.RequestBodyStream(), x.client.Request.Header.ContentLength()}
}

func (b *clientBody) Read(p []byte) (int, error) {
	if b.exchange.bodyRead.Load() {
		return 0, io.EOF
	}
	_ = b.exchange.conn.SetReadDeadline(time.Now().Add(b.exchange.settings.Limits.IdleTimeout)) // Read reports a closed connection
	// Checked second, so that a Read which goes on has not undone the deadline of [upload.await].
	if b.exchange.ctx.Err() != nil {
		return 0, context.Cause(b.exchange.ctx)
	}
	n, err := b.from.Read(p)
	switch b.left -= n; {
	case b.left == 0 || b.left < 0 && errors.Is(err, io.EOF):
		b.exchange.conn.watch()
		b.exchange.bodyRead.Store(true)
		err = io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fail(http.StatusRequestTimeout, "request_timeout", "the body stalled for longer than limits.idle_timeout")
	case err != nil: // fasthttp ends a body that is short of its length with a plain EOF
		err = fail(http.StatusBadRequest, "bad_request", "the body broke off")
	}
	return n, err
}

// upload is a client's body on its way upstream, which may go on while the reply
// comes. The transport reads it on a goroutine of its own, which must not touch
// fasthttp's buffers once the exchange has ended.
type upload struct {
	mu       sync.Mutex
	exchange *exchange
	from     io.Reader
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.exchange.ctx.Err(); err != nil {
		return 0, err
	}
	u.exchange.silence.Stop() // it is the client that is waited for
	defer u.exchange.heard()
	return u.from.Read(p)
}

func (u *upload) Close() error { return nil }

// await returns once no Read is under way. The exchange's context must have ended.
func (u *upload) await() {
	_ = u.exchange.conn.SetReadDeadline(time.Now()) // ends a Read that waits for the client
	u.mu.Lock()
	defer u.mu.Unlock()
	_ = u.exchange.conn.SetReadDeadline(time.Time{})
}
