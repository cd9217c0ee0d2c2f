// Package proxy is abridge's side of the sockets: it serves clients, calls the
// provider, and lets package compact decide what a chat request carries.
package proxy

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"abridge/compact"
	"abridge/internal/config"
	"abridge/internal/events"
)

// maxHeaders is the limit on a request's headers, in bytes.
const maxHeaders = 32 << 10

// Server is the proxy.
type Server struct {
	engine   *compact.Engine
	sink     events.Sink
	keeper   events.Keeper // may be nil
	log      *zap.Logger
	settings atomic.Pointer[settings]
	http     *fasthttp.Server

	memory   int64 // see memoryBound
	room     room  // for chat bodies
	draining atomic.Bool
	conns    sync.Map // the open *clientConn, as keys
}

// New returns a Server that reports to sink, and logs its own faults. It leaves store open.
func New(cfg *config.Config, store compact.Store, sink events.Sink, log *zap.Logger) (*Server, error) {
	s := &Server{sink: sink, log: log, memory: memoryBound()}
	if err := s.Reload(cfg); err != nil {
		return nil, err
	}
	s.engine = compact.New(compact.Options{
		Store: store, TTL: cfg.Store.TTL, MaxSummaries: cfg.Limits.MaxSummaries, Memory: s.memory / 100 * enginePercent, Report: sink.Compaction,
	})
	s.http = &fasthttp.Server{
		Handler:        s.handle,
		ErrorHandler:   s.refuseUnreadable,
		ReadBufferSize: maxHeaders,
		ReadTimeout:    cfg.Limits.HeaderTimeout,
		IdleTimeout:    cfg.Limits.IdleTimeout,
		// Bodies are read by us: chats against our own limits, uploads as they pass.
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		CloseOnShutdown:              true,
		Logger:                       debugLog{log.Sugar()},
	}
	return s, nil
}

type debugLog struct{ *zap.SugaredLogger }

func (l debugLog) Printf(format string, args ...any) { l.Debugf(format, args...) }

// Reload applies cfg to the requests that arrive from now on. After an error the old settings stand.
func (s *Server) Reload(cfg *config.Config) error {
	next, err := newSettings(cfg)
	if err != nil {
		return err
	}
	inFlight, _ := bodyLimits(cfg.Limits, s.memory)
	s.room.resize(inFlight)
	if old := s.settings.Swap(next); old != nil {
		old.close()
	}
	return nil
}

// Serve answers on listener until Shutdown.
func (s *Server) Serve(listener net.Listener) error { return s.http.Serve(clientListener{listener, s}) }

// Shutdown stops listening and lets replies finish. When ctx ends it cuts those
// that are left, and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.draining.Store(true)
	err := s.http.ShutdownWithContext(ctx)
	for conn := range s.conns.Range { // fasthttp does not wait for WebSockets
		select {
		case <-conn.(*clientConn).closed:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	for conn := range s.conns.Range {
		conn.(*clientConn).cut()
		<-conn.(*clientConn).closed // until then its exchange uses the engine, and reports
	}
	s.engine.Close()
	s.settings.Load().close()
	return err
}

// Abort ends the summaries being written for a conversation; see [compact.Engine.Abort].
func (s *Server) Abort(scope, conversation string) bool { return s.engine.Abort(scope, conversation) }

func (s *Server) handle(client *fasthttp.RequestCtx) {
	path, _, _ := bytes.Cut(client.Request.Header.RequestURI(), []byte("?"))
	switch string(path) {
	case "/healthz":
		client.SuccessString("text/plain", "ok\n")
	case "/readyz":
		if client.SuccessString("text/plain", "ok\n"); s.draining.Load() {
			client.Error("draining\n", http.StatusServiceUnavailable)
		}
	default:
		s.newExchange(client).serve()
	}
}

// route runs the handler for the request's path.
func (x *exchange) route() error {
	if err := x.readTarget(); err != nil {
		return err
	}
	_, below := x.settings.upstream.locate(x.method, x.path)
	x.api, x.side = findAPI(x.path, below)
	if x.settings.loops.hasMarked(x.header) { // before a refusal of its key or Host could hide the cause
		return errLoop
	}
	if done, err := x.admit(); done || err != nil {
		return err
	}
	x.settings = x.settings.forCaller(x.header)
	switch x.path {
	case compactPath:
		return x.compactOnRequest()
	case forgetPath:
		return x.forget()
	}
	if err := x.confine(); err != nil {
		return err
	}
	return x.dispatch()
}
