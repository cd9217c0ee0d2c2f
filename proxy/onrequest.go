package proxy

import (
	"errors"
	"net/http"

	"abridge/compact"
)

const compactPath = "/v1/compact"

// compactOnRequest serves /v1/compact.
func (x *exchange) compactOnRequest() error {
	if x.method == http.MethodPost {
		return x.compactNow()
	}
	if x.method != http.MethodGet && x.method != http.MethodDelete {
		x.client.Response.Header.Set("Allow", "GET, POST, DELETE")
		return fail(http.StatusMethodNotAllowed, "bad_method", "%s takes GET, POST and DELETE", compactPath)
	}
	conversation := x.conversation(nil)
	if conversation == "" {
		return fail(http.StatusBadRequest, "bad_header", "%s %s needs an X-Conversation-Id", x.method, compactPath)
	}
	x.client.Response.Header.Set("X-Conversation-Id", conversation)
	if x.method == http.MethodDelete {
		writeJSON(x.client, http.StatusOK, map[string]bool{"ok": true, "aborted": x.server.engine.Abort(x.scope().String(), conversation)})
		return nil
	}
	status, known := x.server.engine.Status(x.scope(), conversation)
	writeJSON(x.client, http.StatusOK, struct {
		OK    bool `json:"ok"`
		Known bool `json:"known"`
		compact.Status
	}{true, known, status})
	return nil
}

type compactAnswer struct {
	OK      bool   `json:"ok"`
	Skipped *bool  `json:"skipped,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Summary string `json:"summary,omitempty"`
	Kept    int    `json:"kept,omitempty"`
	Dropped int    `json:"dropped,omitempty"`
	Error   string `json:"error,omitempty"`
}

func (x *exchange) compactNow() error {
	c, err := x.scan()
	if err != nil {
		return err
	}
	c.request.Mode = compact.ModeForce
	x.client.Response.Header.Set("X-Conversation-Id", c.request.Conversation)
	outcome, err := x.server.engine.Compact(x.ctx, c.request)
	if outcome.Gauge != (compact.Gauge{}) {
		c.reportGauge(outcome.Gauge)
		c.report.FirstWords, c.report.Summary, x.event.Compact = outcome.FirstWords, outcome.Summary, &c.report
	}
	switch {
	case x.ctx.Err() != nil:
		return errClientLeft
	case errors.Is(err, compact.ErrAborted):
		writeJSON(x.client, http.StatusConflict, compactAnswer{Error: err.Error()})
	case err != nil:
		writeJSON(x.client, http.StatusBadGateway, compactAnswer{Error: err.Error()})
	default:
		writeJSON(x.client, http.StatusOK, compactAnswer{
			OK: true, Skipped: new(outcome.Skipped != ""), Reason: outcome.Skipped, Summary: outcome.Summary, Kept: outcome.Kept, Dropped: outcome.Dropped,
		})
	}
	return nil
}
