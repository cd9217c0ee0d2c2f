package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"abridge/internal/events"
	"abridge/proxy/provider"
)

// exchange is one client request and its reply. A streamed reply outlives the
// handler, so whoever relays it ends the exchange.
type exchange struct {
	server   *Server
	settings *settings
	client   *fasthttp.RequestCtx
	conn     *clientConn

	// ctx ends with the exchange, or sooner if the client leaves or the upstream falls silent.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	silence *time.Timer

	method      string
	path, query string      // as sent, escapes and all
	header      http.Header // the client's, less those of the connection
	bodyRead    atomic.Bool
	api         *provider.API // nil unless the request is in one
	side        bool          // the path is one of api.Sides

	event    events.Request
	cleanUp  func() // may be nil
	handedOn bool   // to a streamed reply
	replied  bool   // a stream has come to its last event
	ended    bool
}

func (s *Server) newExchange(client *fasthttp.RequestCtx) *exchange {
	x := &exchange{server: s, settings: s.settings.Load(), client: client, conn: client.Conn().(*clientConn)}
	x.ctx, x.cancel = context.WithCancelCause(context.Background())
	x.event.Time = client.Time()
	length := client.Request.Header.ContentLength()
	x.bodyRead.Store(length == 0 || length == -2)
	x.conn.begin(x.cancel)
	return x
}

func (x *exchange) serve() {
	err := x.recovering(x.route)
	if !x.bodyRead.Load() {
		x.client.SetConnectionClose()
		x.conn.lingers.Store(true)
	}
	var refusal *failure
	if errors.As(err, &refusal) {
		refusal.write(x.client, x.api == provider.Messages || x.api == nil && x.header[provider.AnthropicVersion] != nil)
	}
	x.event.Status = x.client.Response.StatusCode()
	if !x.handedOn {
		x.end(err)
	}
}

// recovering keeps a fault in one request from ending the process.
func (x *exchange) recovering(work func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			x.server.log.Error("panic", zap.Any("cause", r), zap.StackSkip("stack", 2))
			err = fail(http.StatusInternalServerError, "internal_error", "internal error; the log has the details")
		}
	}()
	return work()
}

// end frees what the exchange holds and reports it, once.
func (x *exchange) end(err error) {
	if x.ended {
		return
	}
	x.ended = true
	x.cancel(nil)
	if x.cleanUp != nil {
		_ = x.recovering(func() error { x.cleanUp(); return nil }) // it is logged, and the reply stands
	}
	x.conn.end()
	if x.silence != nil {
		x.silence.Stop()
	}
	x.report(err)
}

// heard restarts the wait for the upstream's next bytes.
func (x *exchange) heard() {
	if x.silence == nil {
		x.silence = time.AfterFunc(x.settings.Limits.IdleTimeout, func() { x.cancel(errIdle) })
	} else {
		x.silence.Reset(x.settings.Limits.IdleTimeout)
	}
}

// readTarget takes the request's line and headers out of fasthttp's buffers.
// The path stays as it was sent, since fasthttp's own would lose %2F.
func (x *exchange) readTarget() error {
	x.method = string(x.client.Method())
	x.path, x.query, _ = strings.Cut(string(x.client.Request.Header.RequestURI()), "?")
	x.event.Method, x.event.Path = x.method, x.path[:min(len(x.path), 200)]
	x.header = readHeader(&x.client.Request.Header)
	x.event.Client = provider.ClientName(x.header)

	decoded, err := url.PathUnescape(x.path)
	if err != nil || !strings.HasPrefix(x.path, "/") || strings.ContainsAny(x.path, "# ") || strings.ContainsAny(x.query, "# ") {
		x.event.Path = "" // an absolute URL may hold a password
		return fail(http.StatusBadRequest, "bad_path", "the request's target is not a valid path")
	}
	for segment := range strings.FieldsFuncSeq(decoded, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }) {
		if segment == ".." {
			return fail(http.StatusBadRequest, "bad_path", "the path climbs out of the upstream's with ..")
		}
	}
	return nil
}
