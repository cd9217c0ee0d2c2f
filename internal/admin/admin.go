// Package admin serves the dashboard, /metrics and /events, all drawn from the
// proxy's stream of events.
package admin

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"abridge/compact"
	"abridge/internal/events"
)

const (
	// ioTimeout bounds reading a request, and writing a reply or one event.
	ioTimeout   = 30 * time.Second
	idleTimeout = 2 * time.Minute
)

// Options configure an Admin. Each may be left out.
type Options struct {
	// Token is required for all but /metrics. If it is empty, only requests addressed
	// to a loopback host are answered, and conversation text needs the token in Link.
	Token string
	// BaseURL is what clients should use; the empty dashboard shows it.
	BaseURL string
	// Notice is shown as a banner on the dashboard.
	Notice string
	// Abort stops a conversation's running compaction and reports whether there was one.
	Abort func(scope, conversation string) bool
	// Forget deletes what is stored of a conversation, and reports an EventForgotten
	// before it returns. Its error is shown on the dashboard.
	Forget func(scope, conversation string) error
	// ForgetWindow drops what has been learned of a model's window in a conversation's scope. Its error is shown too.
	ForgetWindow func(scope, conversation, api, model string) error
}

// Admin is an events.Sink that serves what it has been told.
type Admin struct {
	options Options
	access  access
	ledger  *ledger
	metrics *metrics
	feed    *feed
	server  *http.Server
}

var (
	_ events.Sink   = (*Admin)(nil)
	_ events.Keeper = (*Admin)(nil)
)

// New returns an Admin that runs no goroutine until Serve.
func New(options Options) *Admin {
	a := &Admin{options: options, access: newAccess(options.Token), ledger: newLedger(), metrics: newMetrics(), feed: newFeed()}

	mux := http.NewServeMux()
	mux.Handle("GET /", pages())
	mux.HandleFunc("GET /api/overview", a.serveOverview)
	mux.HandleFunc("GET /api/conversation", a.serveConversation)
	mux.HandleFunc("GET /api/failures", a.serveFailures)
	mux.HandleFunc("GET /api/windows", a.serveWindows)
	mux.HandleFunc("GET /api/request", a.access.requireToken(a.serveRequest))
	mux.HandleFunc("POST /api/forget-window", a.access.requireToken(a.serveForgetWindow))
	mux.HandleFunc("POST /api/abort", a.access.requireToken(a.serveAbort))
	mux.HandleFunc("POST /api/forget", a.access.requireToken(a.serveForget))
	mux.Handle("GET /metrics", a.metrics.handler())
	mux.Handle("GET /events", a.feed)

	a.server = &http.Server{
		Handler:      a.access.guard(mux),
		ReadTimeout:  ioTimeout,
		WriteTimeout: ioTimeout,
		IdleTimeout:  idleTimeout,
	}
	return a
}

// Link returns the dashboard's address with the token that was made for want of
// Options.Token, and is otherwise empty. A browser sends a fragment to no server.
func (a *Admin) Link(address string) string {
	if a.access.configured {
		return ""
	}
	return address + "#token=" + a.access.token
}

// Serve answers on listener until Close, and then returns nil.
func (a *Admin) Serve(listener net.Listener) error {
	if err := a.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the admin listener: %w", err)
	}
	return nil
}

// Close closes the listener and every connection, open /events streams included.
// The Admin still accepts events afterwards.
func (a *Admin) Close() error {
	return a.server.Close()
}

// Request implements events.Sink.
func (a *Admin) Request(r *events.Request) {
	a.metrics.request(r)
	switch {
	case r.Chat != nil:
		a.ledger.request(r)
	case r.Unread != nil:
		a.ledger.unread(r)
	case r.Compact != nil:
		a.ledger.compactedOnRequest(r)
	}
}

// Keep implements events.Keeper.
func (a *Admin) Keep(request *events.Forwarded) { a.ledger.keep(request) }

// SummaryCall implements events.Sink.
func (a *Admin) SummaryCall(call *events.SummaryCall) {
	a.metrics.summaryCall(call)
	a.ledger.summaryCall(call)
}

// Compaction implements events.Sink.
func (a *Admin) Compaction(e *compact.Event) {
	a.metrics.compaction(e)
	a.ledger.compaction(e)
	a.feed.publish(e)
}
