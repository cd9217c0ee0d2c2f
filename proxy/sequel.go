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
	call := s.newCall(ctx, true)
	call.body = func(_ *provider.API, fields []compact.Edit) []byte {
		return []byte(q.Body(sequel.Edits(fields)...).String())
	}
	call.size, call.leastCap = q.Tokens, sequel.LeastCap(q.Answer)
	call.manner = sequel.Manner(call.manner, q.Answer, q.Request.OutputCap())
	call.manner.Stream = call.manner.Stream || q.Request.Field(provider.Stream).Bool()
	call.manner.NoUsage = call.manner.NoUsage || s.chat.refusesOption(s.model())
	if !call.hasRoom(call.manner) {
		return "", errNoRoomToAnswer
	}
	return s.persist(ctx, call, func(shared *provider.SharedWindow) *provider.Claim {
		return shared.Sequel(s.conversation, q.Cached, q.Tokens, q.Answer)
	})
}
