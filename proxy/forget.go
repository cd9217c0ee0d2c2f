package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"abridge/compact"
	"abridge/proxy/provider"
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

var errKeyGone = errors.New("the conversation's key is no longer in memory")

// Forget deletes a conversation's records; see [compact.Engine.Forget]. The scope is given by its label.
func (s *Server) Forget(ctx context.Context, label, conversation string) error {
	scope, ok := s.engine.ScopeOf(label, conversation)
	if !ok {
		return fmt.Errorf("%w; send POST %s with that key", errKeyGone, forgetPath)
	}
	_, err := s.engine.Forget(ctx, scope, conversation, nil)
	return err
}

// ForgetWindow drops what has been learned of a model's window in the scope of a
// conversation, which is given by its label; see [compact.Engine.ForgetWindow].
func (s *Server) ForgetWindow(ctx context.Context, label, conversation, api, model string) error {
	scope, ok := s.engine.ScopeOf(label, conversation)
	if !ok {
		return fmt.Errorf("%w; try again after its next request", errKeyGone)
	}
	at := slices.IndexFunc(provider.APIs, func(a *provider.API) bool { return a.Name == api })
	if at < 0 {
		return errors.New("the API is none of chat, responses and messages")
	}
	return s.engine.ForgetWindow(ctx, scope, provider.APIs[at].Format, model)
}
