package proxy

import (
	"errors"
	"net/http"
	"time"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/internal/events"
	"abridge/proxy/provider"
)

// report tells the sink of the exchange, which err ended if it is not nil.
func (x *exchange) report(err error) {
	e := &x.event
	switch own, isOwn := errors.AsType[*failure](err); {
	case errors.Is(err, errClientLeft):
		if !x.replied { // some clients hang up at a stream's last event
			e.Status, e.Cause = statusClientLeft, errClientLeft.code
		}
	case isOwn:
		e.Error, e.Cause = err.Error(), own.code
	case err != nil:
		e.Error = err.Error()
	}
	if e.Chat == nil && x.isTurn() {
		e.Unread = &events.Unread{Conversation: x.conversation(nil), Scope: x.scope().String(), API: x.api.Name}
	}
	e.Duration = time.Since(e.Time)
	x.server.sink.Request(e)
}

func (x *exchange) isTurn() bool {
	return x.api != nil && !x.side && x.method == http.MethodPost && x.path != compactPath && x.path != forgetPath
}

// reportGauge completes the chat's report with what the request measured.
func (c *chat) reportGauge(gauge compact.Gauge) {
	r, policy := &c.report, c.exchange.settings.policy
	r.Sent, r.Forwarded, r.Window, r.Usable = gauge.Sent, gauge.Tokens, gauge.Window, gauge.Usable
	r.Warn, r.Danger = int(policy.Warn*float64(gauge.Usable)), int(policy.Danger*float64(gauge.Usable))
	r.Level, r.Compaction, r.Waited, r.Relayed = gauge.Level, gauge.Compaction, gauge.Waited, gauge.Relayed
	r.Believed, r.Fixed, r.Crowded, r.Trimmed, r.Swept = gauge.Believed, gauge.Fixed, gauge.Crowded, gauge.Trimmed, gauge.Swept
}

// reportProviderError notes that the client gets this error of the provider's. Its words may quote the conversation or the key.
func (c *chat) reportProviderError(status int, document []byte) {
	e := &c.exchange.event
	switch e.ProviderCode = provider.ErrorCode(document); {
	case c.tooLong:
		e.Cause = events.CauseTooLong
	case status < http.StatusMultipleChoices:
		e.Cause = events.CauseErrorInReply
	default:
		e.Cause = events.CauseProviderError
	}
}

// offerForwarded lends the request's body to whoever keeps forwarded requests, if it was changed.
func (c *chat) offerForwarded(status int) {
	keeper, request := c.exchange.server.keeper, c.turn.Forwarded()
	if keeper == nil || request == nil || c.exchange.side || status == http.StatusUnauthorized || status == http.StatusForbidden {
		return
	}
	keeper.Keep(&events.Forwarded{
		Time: c.exchange.event.Time, Conversation: c.report.Conversation, Scope: c.report.Scope,
		Compare: request.Compare, Bytes: cap(c.body.bytes) + request.Bytes(), Release: c.body.lend(),
	})
}

// KeepForwardedIn has each request that was changed offered to keeper. It must be called before Serve.
func (s *Server) KeepForwardedIn(keeper events.Keeper) { s.keeper = keeper }

// isOpening reports whether a history is no more than a first question.
func isOpening(h *compact.History) bool {
	for i := range h.Len() {
		if role := h.Role(i); role == wire.Assistant || role == wire.Tool {
			return false
		}
	}
	return h.Purpose() != wire.HistoryOnServer
}
