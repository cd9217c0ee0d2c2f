package provider

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var thinkingWordings = sync.OnceValue(func() (w struct{ stale, version *regexp.Regexp }) {
	w.stale = regexp.MustCompile(`(?i)bound to a different conversation|invalid\W+(?:signature|data)\W+in\W+(?:redacted_)?thinking`)
	w.version = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d)\b)?`)
	return w
})

// IsStaleThinking reports whether an error refuses signed thinking that was made after another history.
func IsStaleThinking(body []byte) bool {
	return slices.ContainsFunc(complaintIn(body, true).messages, thinkingWordings().stale.MatchString)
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
