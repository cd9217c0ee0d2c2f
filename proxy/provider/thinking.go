package provider

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var thinkingWordings = sync.OnceValue(func() (w struct{ stale, version *regexp.Regexp }) {
	w.stale = regexp.MustCompile(`(?i)invalid\W+(?:signature|data)\W+in\W+(?:redacted_)?thinking`)
	w.version = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d)\b)?`)
	return w
})

// ReadStaleThinking reports whether an error refuses signed thinking, and whether it says that this was made after another history.
func ReadStaleThinking(body []byte) (stale, bound bool) {
	messages := complaintIn(body, true).messages
	bound = slices.ContainsFunc(messages, func(m string) bool { return strings.Contains(m, "bound to a different conversation") })
	return bound || slices.ContainsFunc(messages, thinkingWordings().stale.MatchString), bound
}

// BindsThinking reports whether a model is known to check what came before its signed thinking, as Claude does from
// version 5.1. Other models keep theirs until they refuse it, since some refuse a tool call that has lost its thinking.
func BindsThinking(model string) bool {
	if !strings.Contains(model, "claude-") {
		return false
	}
	version := thinkingWordings().version.FindStringSubmatch(model)
	return version != nil && version[1]+version[2] >= "51"
}
