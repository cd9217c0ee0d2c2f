package proxy

import (
	"context"
	"errors"
	"net/http"

	"abridge/compact"
)

const forgetPath = "/v1/forget"

// forget serves /v1/forget, for the conversation that a header names, that the body holds, or both.
func (x *exchange) forget() error {
	if x.method != http.MethodPost {
		x.client.Response.Header.Set("Allow", "POST")
		return fail(http.StatusMethodNotAllowed, "bad_method", "%s takes POST", forgetPath)
	}
	scope := x.scope()
	var history *compact.History
	if !x.bodyRead.Load() {
		parsed, _, err := x.readChat(scope)
		if err != nil {
			return err
		}
		if parsed.Len() > 0 {
			history = parsed
		}
	}
	conversation := x.conversation(history)
	if conversation == "" {
		return fail(http.StatusBadRequest, "bad_header", "%s needs an X-Conversation-Id, or the conversation's last request as its body", forgetPath)
	}
	deleted, err := x.server.engine.Forget(x.ctx, scope, conversation, history)
	if err != nil {
		return fail(http.StatusServiceUnavailable, "store_unavailable", "the conversation is not forgotten yet: %v", err)
	}
	x.client.Response.Header.Set("X-Conversation-Id", conversation)
	writeJSON(x.client, http.StatusOK, struct {
		OK      bool `json:"ok"`
		Deleted int  `json:"deleted"`
	}{true, deleted})
	return nil
}

// Forget deletes a conversation's records; see [compact.Engine.Forget]. The scope is given by its label.
func (s *Server) Forget(ctx context.Context, label, conversation string) error {
	scope, ok := s.engine.ScopeOf(label, conversation)
	if !ok {
		return errors.New("the conversation's key is no longer in memory; send POST " + forgetPath + " with that key")
	}
	_, err := s.engine.Forget(ctx, scope, conversation, nil)
	return err
}
