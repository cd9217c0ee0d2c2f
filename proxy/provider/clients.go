package provider

import (
	"net/http"
	"slices"
	"strings"

	"abridge/tokens"
)

// ownLimit is the size in tokens at which a client compacts a conversation by itself, and makes its user wait.
type ownLimit struct {
	models string // the beginnings of their names in the catalogue, with spaces between; empty for any
	tokens int
	// lifted is a beta that rules the row out.
	lifted string
}

// The first row that fits counts. Claude Code 2.1.358 compacts 33,000 tokens below the
// size that its /context shows, and Codex 0.177.4 at 90% of the window in its own table.
var (
	claudeCode = []ownLimit{
		{"claude-opus-4-6 claude-sonnet-4-6", 167_000, "context-1m-"},
		{"claude-opus-4-7 claude-opus-4-8 claude-opus-5 claude-sonnet-5 claude-haiku-5 claude-fable- claude-mythos-", 367_000, ""},
		{"", 967_000, ""},
	}
	codex = []ownLimit{
		{"gpt-6-1-sol gpt-6-1-terra gpt-6-2-sol", 450_000, ""},
		{"", 244_800, ""},
	}
)

// Ceiling is the usable window that keeps a client from compacting by itself, or zero if it is not known to.
// A tenth is left for the reply and the tools' results, which a client adds to the usage that it was told.
func Ceiling(header http.Header, model string) int {
	var limits []ownLimit
	switch agent := header.Get("User-Agent"); {
	case strings.HasPrefix(agent, "claude-cli/"):
		limits = claudeCode
	case strings.HasPrefix(agent, "codex"), strings.HasPrefix(strings.ToLower(header.Get("Originator")), "codex"):
		limits = codex
	default:
		return 0
	}
	key := tokens.CatalogueKey(model)
	at := slices.IndexFunc(limits, func(l ownLimit) bool {
		named := slices.ContainsFunc(strings.Fields(l.models), func(start string) bool { return strings.HasPrefix(key, start) })
		return l.models == "" || named && (l.lifted == "" || !hasBeta(header, l.lifted))
	})
	return limits[at].tokens / 10 * 9
}
