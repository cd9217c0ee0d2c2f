package proxy

import (
	"context"
	"net/http"
	"time"

	"go.uber.org/zap"

	"abridge/compact"
	"abridge/internal/config"
	"abridge/internal/events"
	"abridge/proxy/provider"
)

// Model reaches one of the upstream's models as the proxy would, with the configured
// credentials alone, for a command that has no client. It must be closed.
type Model struct {
	// Summarizer and Continuer are those that a chat with the model gets. Either may be nil.
	Summarizer compact.Summarizer
	Continuer  compact.Continuer
	server     *Server
}

// NewModel makes no request.
func NewModel(cfg *config.Config, name string) (*Model, error) {
	server, err := New(cfg, nil, events.Sinks{}, zap.NewNop())
	if err != nil {
		return nil, err
	}
	m, settings := &Model{server: server}, server.settings.Load()
	if cfg.Summary.Mode != "extractive" {
		s := &summarizer{server: server, settings: settings, chat: settings.ownRoute("/v1" + provider.Chat.Path), chatModel: name}
		if m.Summarizer = s; s.isChatsOwn() {
			m.Continuer = s
		}
	}
	return m, nil
}

// ownRoute is the route to a path, as a client would name it, for a call that is no client's.
func (s *settings) ownRoute(path string) route {
	full, _ := s.upstream.locate(http.MethodPost, path)
	return s.upstream.route(provider.Chat, full, "", http.Header{"Content-Type": {"application/json"}})
}

// longestReply is ample for a long prompt on a processor.
const longestReply = 30 * time.Minute

// Post sends JSON to a path, as a client of the proxy would name it. Its errors hold no key and no URL.
func (m *Model) Post(ctx context.Context, path string, body []byte) (status int, reply []byte, err error) {
	s := m.server.settings.Load()
	err = post(ctx, s.outbound, s.ownRoute(path).call, body, longestReply, func(response *http.Response) (err error) {
		status = response.StatusCode
		reply, err = readAnswer(response)
		return err
	})
	return status, reply, err
}

// Close frees the connections.
func (m *Model) Close() { _ = m.server.Shutdown(context.Background()) } // it never listened
