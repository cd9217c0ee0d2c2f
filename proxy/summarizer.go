package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/proxy/provider"
	"abridge/tokens"
)

const (
	// maxHandling bounds the copy of a chat's handling fields, in bytes.
	maxHandling = 256 << 10
	// summaryShare of a shared window lets a summary call run beside a chat that has
	// just been compacted to a half.
	summaryShare = 0.4
	// These bound how often and how long a summary call gives way to chats.
	maxGiveWays, longestGiveWay = 16, 30 * time.Minute
)

var (
	errHandlingTooLarge = errors.New("the chat's own fields, which a summary call must repeat, are over 256 KB")
	errStarved          = errors.New("chats left the summary call no room in the server's shared window")
)

// summaryRoute is the route for a summary of the chat that takes the given one.
// A client's headers, its key among them, go only to the upstream's own origin.
func (s *settings) summaryRoute(chat route, api *provider.API) route {
	to := s.summaries
	header := http.Header{}
	if !to.foreign {
		header = chat.call.Header.Clone()
	}
	for _, name := range []string{"idempotency-key", "x-idempotency-key", "X-Request-Id", "Accept"} {
		delete(header, name)
	}
	header["Content-Type"], header["Accept-Encoding"] = []string{"application/json"}, identity
	for name, value := range api.Headers {
		header[name] = []string{cmp.Or(header.Get(name), value)}
	}
	if to.key != "" && !provider.IsLogin(to.key, to.base) {
		provider.DropLogin(header)
		if to.foreign || to.isAnthropic() {
			header.Set("X-Api-Key", to.key) // where a call in Messages then has it
		}
	}

	path, query := to.base.EscapedPath()+api.Path, ""
	if s.Summary.URL == nil && api == chat.api {
		path, query = chat.call.URL.EscapedPath(), chat.call.URL.RawQuery
		if name := deployment(path); name != "" && s.Summary.Model != "" {
			path = strings.Replace(path, deploymentsPath+name, deploymentsPath+url.PathEscape(s.Summary.Model), 1)
		}
	}
	return to.route(api, path, query, header)
}

// summaryAPIs are those in which to ask for the summary of a chat, each if the server lacks the one before.
func (s *settings) summaryAPIs(chat *provider.API) []*provider.API {
	first := chat // which suits the chat's handling fields
	switch to := s.summaries; {
	case to.base.String() == s.upstream.base.String():
		return []*provider.API{chat}
	case to.foreign && to.isAnthropic():
		first = provider.Messages
	case to.foreign:
		first = provider.Chat
	}
	return startingWith(first)
}

func startingWith(first *provider.API) []*provider.API {
	return append([]*provider.API{first}, slices.DeleteFunc(slices.Clone(provider.APIs), func(a *provider.API) bool { return a == first })...)
}

// summariesUseLogin reports whether a chat's summaries would be paid for with its subscription's token.
func (s *settings) summariesUseLogin(chat route) bool {
	return chat.login && !s.summaries.foreign && s.Summary.APIKey == ""
}

// finderOf returns the Finder of a destination's server, which is the upstream's where only the key differs.
func (s *settings) finderOf(d *destination) *provider.Finder {
	if !d.foreign && d.base.Path == s.upstream.base.Path {
		return s.upstream.finder
	}
	return d.finder
}

// summarizer is the compact.Summarizer of one chat request, which it outlives.
type summarizer struct {
	server       *Server
	settings     *settings
	chat         route
	chatModel    string
	scope        compact.Scope
	conversation string
	capField     string // the chat's name for its output cap, if it has one
	handling     []byte // see provider.AppendHandling
	unfit        error  // why no call may be made, or nil
}

func (c *chat) newSummarizer(scope compact.Scope) *summarizer {
	x, history := c.exchange, c.request.History
	s := &summarizer{server: x.server, settings: x.settings, chat: c.route, chatModel: history.Model(), scope: scope, conversation: c.request.Conversation}
	// Like its headers, a chat's fields are meant for the upstream, and may hold keys.
	if x.settings.summaries.foreign && !c.route.foreign {
		return s
	}
	for name, value := range history.Fields {
		if name == provider.MaxCompletionTokens {
			s.capField = provider.MaxCompletionTokens
		}
		if s.handling = provider.AppendHandling(s.handling, name, value); len(s.handling) > maxHandling {
			s.handling, s.unfit = nil, errHandlingTooLarge
			break
		}
	}
	return s
}

func (s *summarizer) model() string { return cmp.Or(s.settings.Summary.Model, s.chatModel) }

func (s *summarizer) modelWindow(ctx context.Context) tokens.Window {
	const longEnoughToWait = 1 << 20
	to := s.settings.summaryRoute(s.chat, s.settings.summaryAPIs(s.chat.api)[0])
	return s.settings.window(ctx, to, s.model(), longEnoughToWait)
}

func (s *summarizer) Window(ctx context.Context) int {
	usable := s.modelWindow(ctx).Usable(0)
	if shared := s.settings.finderOf(s.settings.summaries).Shared(); shared != nil {
		return min(cmp.Or(usable, shared.Size()), max(int(summaryShare*float64(shared.Size())), provider.LeastSummaryWindow))
	}
	if s.model() == s.chatModel && s.settings.Summary.URL == nil {
		return 0
	}
	return usable
}

// newCall returns a call that still lacks its body.
func (s *summarizer) newCall(ctx context.Context, sequel bool) *summaryCall {
	apis := s.settings.summaryAPIs(s.chat.api)
	caller := provider.Caller{Scope: string(s.scope[:]), Model: s.model(), API: apis[0], Sequel: sequel}
	manner := s.settings.summaries.finder.Manner(caller, apis[0].Manner(s.capField, s.modelWindow(ctx).Total))
	return &summaryCall{settings: s.settings, chat: s.chat, apis: apis, caller: caller, manner: manner}
}

func (s *summarizer) Summarize(ctx context.Context, prompt string) (string, error) {
	if s.unfit != nil {
		return "", s.unfit
	}
	call := s.newCall(ctx, false)
	call.ask(provider.Question{Model: s.model(), Prompt: prompt, Handling: s.handling})
	return s.persist(ctx, call, func(shared *provider.SharedWindow) *provider.Claim {
		return shared.Summary(call.size, call.size/3) // a summary is about a quarter of what it reads
	})
}

// persist makes a call, and again if that gave way to a chat or collided with one. claim gives its part of a shared window.
func (s *summarizer) persist(ctx context.Context, call *summaryCall, claim func(*provider.SharedWindow) *provider.Claim) (string, error) {
	patience, stop := context.WithTimeoutCause(ctx, longestGiveWay, errStarved)
	defer stop()
	for range maxGiveWays {
		if shared := s.settings.finderOf(s.settings.summaries).Shared(); shared != nil && call.claim == nil {
			call.claim = claim(shared)
		}
		summary, err := s.attempt(ctx, patience, call)
		if cramped, ok := errors.AsType[*provider.CrampedError](err); ok {
			return "", &compact.TooLongError{Window: cramped.Room * 3 / 4} // the chats will grow
		}
		if !errors.Is(err, provider.ErrGaveWay) {
			return summary, err
		}
		s.server.log.Debug("a summary call gave way to a chat", zap.String("conversation", s.conversation))
	}
	return "", errStarved
}

// attempt waits for room as long as patience lasts, makes the call, and reports it unless it gave way.
func (s *summarizer) attempt(ctx, patience context.Context, call *summaryCall) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := call.claim.Await(patience, cancel); err != nil {
		return "", err
	}
	defer call.claim.Release()

	began := time.Now()
	summary, err := call.do(ctx)
	if errors.Is(err, errCollided) || err != nil && errors.Is(context.Cause(ctx), provider.ErrGaveWay) {
		return "", provider.ErrGaveWay
	}
	if err == nil && !s.settings.summaries.foreign && s.settings.Summary.APIKey == "" { // the chat's own key was taken
		s.server.engine.Accept(s.scope)
	}
	price, priced := s.settings.summaryPrice(s.chatModel)
	aborted := err != nil && errors.Is(ctx.Err(), context.Canceled)
	s.server.sink.SummaryCall(&events.SummaryCall{
		Conversation: s.conversation, Scope: s.scope.String(), Model: s.model(), Duration: time.Since(began), Usage: call.usage,
		Failed: err != nil && !aborted, Aborted: aborted, API: call.caller.API.Name, Price: price, Priced: priced,
	})
	return summary, err
}
