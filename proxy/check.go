package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"abridge/compact"
	"abridge/internal/config"
	"abridge/proxy/provider"
)

// Checker reaches the upstream and the summarizer as the proxy would, with the
// configured credentials alone. Its errors hold no key and no URL.
type Checker struct{ settings *settings }

// Listing is what an API says of its models.
type Listing struct {
	Models []provider.Model
	// Err wraps one of the errors of [provider.Finder.Models].
	Err error
	// ClientsBringKey is set if the proxy has no key for this API, and would pass on a client's.
	ClientsBringKey bool
	// SizedOnLoad is set for Ollama, which tells only the windows of loaded models.
	SizedOnLoad bool
}

// ErrNeedsDeployment means that the summarizer's path is known only from a client's request.
var ErrNeedsDeployment = errors.New("its path and api-version come from each client's request")

// NewChecker makes no request. The Checker must be closed.
func NewChecker(cfg *config.Config) (*Checker, error) {
	s, err := newSettings(cfg)
	if err != nil {
		return nil, err
	}
	return &Checker{s}, nil
}

// Close frees the connections.
func (c *Checker) Close() { c.settings.close() }

// Upstream lists the upstream's models. It loads none.
func (c *Checker) Upstream(ctx context.Context) Listing { return c.list(ctx, c.settings.upstream) }

// Summarizer lists the models where summaries go.
func (c *Checker) Summarizer(ctx context.Context) Listing { return c.list(ctx, c.settings.summaries) }

func (c *Checker) list(ctx context.Context, d *destination) Listing {
	l := Listing{ClientsBringKey: !d.holdsKey && !d.foreign}
	l.Models, l.Err = d.finder.Models(ctx, d.request(http.MethodGet, d.base.EscapedPath()+"/models", "", http.Header{}, true).Header)
	l.SizedOnLoad = d.finder.IsOllama()
	return l
}

// TrySummary makes one real call of a few tokens to summary.model. A refused
// key gives [provider.ErrUnauthorized].
func (c *Checker) TrySummary(ctx context.Context) error {
	s := c.settings
	if s.Summary.URL == nil && s.upstream.base.Path == "/openai" { // Azure, by deployment
		return ErrNeedsDeployment
	}
	apis := startingWith(s.summaryAPIs(provider.Chat)[0]) // the clients' format is not known
	call := summaryCall{settings: s, chat: s.ownRoute("/v1" + provider.Chat.Path), apis: apis, manner: apis[0].Manner("", 0)}
	call.ask(provider.Question{Model: s.Summary.Model, Prompt: "Reply with the word OK."})
	text, err := call.do(ctx)
	switch {
	case call.status == http.StatusUnauthorized || call.status == http.StatusForbidden:
		return fmt.Errorf("%w (status %d)", provider.ErrUnauthorized, call.status)
	case errors.Is(err, compact.ErrCutShort):
		return nil // it does answer
	case err == nil && strings.TrimSpace(text) == "":
		return errors.New("the summarizer's answer has no text")
	}
	return err
}
