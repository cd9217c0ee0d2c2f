package proxy

import (
	"context"

	"abridge/compact"
	"abridge/proxy/provider"
)

// isChatsOwn reports whether summaries go to the chat's model, server and key, and so to its
// prompt cache. With summary.forward_meta, a router may send them anywhere.
func (s *summarizer) isChatsOwn() bool {
	return s.model() == s.chatModel && s.settings.summaries == s.settings.upstream && !s.settings.Summary.ForwardMeta
}

// Continue implements compact.Continuer.
func (s *summarizer) Continue(ctx context.Context, q compact.Sequel) (string, error) {
	sequel, err := provider.NewSequel(q.Request.Fields)
	if err != nil {
		return "", err
	}
	to := s.settings.summaryRoute(s.chat)
	caller := provider.Caller{Scope: string(s.scope[:]), Model: s.model(), Sequel: true}
	manner := to.finder.Manner(caller, provider.Manner{CapField: s.capField, Window: s.modelWindow(ctx, to).Total})
	manner.Stream = manner.Stream || q.Request.Field(provider.Stream).Bool()
	manner.NoUsage = manner.NoUsage || to.refusesOption(s.model())
	call := &summaryCall{
		settings: s.settings, to: to, caller: caller, size: q.Tokens,
		body:   func(fields []compact.Edit) []byte { return []byte(q.Body(sequel.Edits(fields)...).String()) },
		manner: sequel.Manner(manner, q.Answer, q.Request.OutputCap()), leastCap: sequel.LeastCap(q.Answer),
	}
	if !call.hasRoom(call.manner) {
		return "", errNoRoomToAnswer
	}
	return s.persist(ctx, call, func(shared *provider.SharedWindow) *provider.Claim {
		return shared.Sequel(s.conversation, q.Cached, q.Tokens, q.Answer)
	})
}
