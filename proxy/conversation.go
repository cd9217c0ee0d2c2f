package proxy

import (
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"abridge/compact"
	"abridge/proxy/provider"
)

// conversation is the ID that the client gave, or else one derived from the history.
func (x *exchange) conversation(history *compact.History) string {
	for _, name := range conversationHeaders {
		if values := x.header[name]; len(values) > 0 && values[0] != "" {
			if agent := x.header.Get(provider.AgentHeaders[name]); agent != "" {
				return label(values[0] + "/" + agent)
			}
			return label(values[0])
		}
	}
	if history == nil {
		return ""
	}
	for _, name := range provider.ConversationFields {
		if id := history.Field(name).Str; id != "" {
			return label(strings.Clone(id))
		}
	}
	return history.Opening()
}

var conversationHeaders = func() (names []string) {
	for _, name := range provider.ConversationHeaders {
		names = append(names, http.CanonicalHeaderKey(name))
	}
	return names
}()

// label returns an ID that is fit for a header and a log line, or else its hash.
func label(id string) string {
	if len(id) > 200 || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return compact.NewScope(id).String()
	}
	return id
}
