package proxy

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/proxy/provider"
	"abridge/tokens"
)

// scan reads the request, and settles where it goes and under what policy.
func (x *exchange) scan() (*chat, error) {
	mode, ok := modes[strings.ToLower(x.header.Get("X-Compaction"))]
	if !ok {
		return nil, fail(http.StatusBadRequest, "bad_header", "X-Compaction must be auto, off or force")
	}
	if x.side {
		mode = compact.ModeInForce
	}
	scope := x.scope()
	history, body, err := x.readChat(scope)
	if err != nil {
		return nil, err
	}
	if x.settings.upstream.key != "" || len(x.settings.clientKeys) > 0 { // it is not for the upstream to judge this caller
		x.server.engine.Accept(scope)
	}
	c := &chat{exchange: x, body: body}
	x.cleanUp = c.release
	c.request = compact.Request{History: history, Policy: x.settings.policy, Mode: mode, Conversation: x.conversation(history)}
	c.report = events.Chat{Conversation: c.request.Conversation, Scope: scope.String(), API: x.api.Name, Streamed: history.Field(provider.Stream).Bool()}

	// A higher cap says that the client's own limit has been raised.
	if ceiling := provider.Ceiling(x.header, history.Model()); int(x.settings.Thresholds.MaxTokens) <= ceiling {
		c.request.Ceiling = ceiling
	}
	c.chooseRoute()
	c.report.Model, c.request.BindsThinking = history.Model(), provider.BindsThinking(history.Model())
	c.request.Window = x.settings.window(x.ctx, c.route, history.Model(), history.Weight())
	c.request.Price, c.report.Priced = x.settings.Price(history.Model(), c.route.finder.ListPrice)
	c.report.Price, c.report.Stated, c.report.Opening = c.request.Price, c.request.Window, isOpening(history)
	if x.settings.Summary.Mode != "extractive" && !x.side && !x.settings.summariesUseLogin(c.route) {
		s := c.newSummarizer(scope)
		if c.request.Summarizer = s; s.isChatsOwn() && !c.asksForSummary() {
			c.request.Continuer = s
		}
		c.request.SummaryPrice, _ = x.settings.summaryPrice(history.Model())
	}
	c.route.call.Close = c.report.Streamed && c.route.finder.HangsUpAfterStreams()
	if !x.side {
		c.claim = x.settings.finderOf(c.route.destination).Shared().Chat(c.request.Conversation)
	}
	if c.report.Streamed && x.api.UsageOnRequest && !c.route.refusesOption(history.Model()) {
		c.usageOption = provider.AskingForUsage(history.Field(provider.StreamOptions))
	}
	return c, nil
}

var modes = map[string]compact.Mode{"": compact.ModeAuto, "auto": compact.ModeAuto, "off": compact.ModeOff, "force": compact.ModeForce}

// chooseRoute sends the request to the upstream, or where summaries go if it asks for one.
func (c *chat) chooseRoute() {
	x, history := c.exchange, c.request.History
	upstream := x.settings.upstream
	delete(x.header, "X-Compaction")
	x.header["Accept-Encoding"] = identity // the reply is read here
	path := upstream.base.EscapedPath() + x.api.Path
	if x.path != compactPath {
		path, _ = upstream.locate(x.method, x.path)
	} else if base := upstream.base; x.api == provider.Chat && strings.HasSuffix(base.Path, "/openai") && strings.Contains(x.query+base.RawQuery, "api-version=") {
		path = base.EscapedPath() + deploymentsPath + url.PathEscape(history.Model()) + x.api.Path
	}
	c.route = upstream.route(x.api, path, x.query, x.header)
	if name := deployment(path); name != "" {
		history.SetModel(cmp.Or(history.Model(), name))
	}

	if history.Field("_meta").Exists() && !x.settings.Summary.ForwardMeta {
		c.edits = append(c.edits, compact.Edit{Name: "_meta"})
	}
	if c.asksForSummary() {
		c.route = x.settings.summaryRoute(c.route, x.api)
		if model := x.settings.Summary.Model; model != "" {
			history.SetModel(model)
			c.edits = append(c.edits, compact.Edit{Name: "model", Value: string(gjson.AppendJSONString(nil, model))})
		}
	}
}

func (c *chat) asksForSummary() bool {
	return !c.exchange.side && c.request.History.Field("_meta").Get("compaction").Bool()
}

var identity = []string{"identity"}

// window is the model's: as configured, or else as the provider or the catalogue has it.
func (s *settings) window(ctx context.Context, r route, model string, size int) tokens.Window {
	if window, ok := s.Window(model); ok {
		window.Shared = r.finder.Shares(ctx, size, r.credentials)
		return window
	}
	return r.finder.Window(ctx, model, size, r.credentials)
}

// summaryPrice is that of the model that summarizes a chat with the given one.
func (s *settings) summaryPrice(chatModel string) (tokens.Price, bool) {
	return s.Price(cmp.Or(s.Summary.Model, chatModel), s.finderOf(s.summaries).ListPrice)
}
