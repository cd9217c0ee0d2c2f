package proxy

import (
	"crypto/sha256"
	"net/http"

	"abridge/compact"
	"abridge/internal/config"
)

// settings is a config with all that is derived from it. A request keeps the
// settings that it began with.
type settings struct {
	*config.Config
	policy     *compact.Policy
	outbound   *http.Client // of upstreams, summarizers and hooks
	upstream   *destination
	summaries  *destination // upstream, unless summary.url or its key is another
	loops      *loopGuard
	clientKeys [][sha256.Size]byte
	// scopeHeaders are scope_headers in canonical form.
	scopeHeaders []string
	// localOnly guards a configured key that no client key does.
	localOnly bool
	// unguarded is set on a loopback listener that asks for no key.
	unguarded bool
	// public is set if other machines can call with no key, and the upstream may want none either.
	public bool
	// anthropic serves Anthropic's clients if no upstream is configured, and is otherwise nil.
	anthropic *settings
}

func newSettings(cfg *config.Config) (*settings, error) {
	client, err := newClient(cfg.Upstream.CAFile)
	if err != nil {
		return nil, err
	}
	s := &settings{Config: cfg, outbound: client, loops: newLoopGuard(), policy: Policy(cfg), localOnly: cfg.HoldsKey() && len(cfg.ClientKeys) == 0}
	s.unguarded = len(cfg.ClientKeys) == 0 && config.IsLoopback(cfg.Listen)
	s.public = len(cfg.ClientKeys) == 0 && !config.IsLoopback(cfg.Listen) && !config.IsDefaultProvider(cfg.Upstream.URL)
	s.upstream, s.summaries = newDestinations(cfg, client, s.loops)
	for _, key := range cfg.ClientKeys {
		s.clientKeys = append(s.clientKeys, sha256.Sum256([]byte(key)))
	}
	for _, name := range cfg.ScopeHeaders {
		s.scopeHeaders = append(s.scopeHeaders, http.CanonicalHeaderKey(name))
	}
	if cfg.Hooks.Before != nil {
		s.policy.Selector = hook{client, cfg.Hooks.Before, cfg.Hooks.Timeout}.selectCut
	}
	if cfg.Hooks.After != nil {
		s.policy.Reviewer = hook{client, cfg.Hooks.After, cfg.Hooks.Timeout}.review
	}
	if cfg.Upstream.AnthropicURL != nil {
		other := *s
		other.Config = cfg.ForAnthropic()
		other.upstream, other.summaries = newDestinations(other.Config, client, s.loops)
		other.upstream.anthropicKeysOnly = true
		s.anthropic = &other
	}
	return s, nil
}

// Policy is what cfg asks of the engine, hooks aside.
func Policy(cfg *config.Config) *compact.Policy {
	p := &compact.Policy{
		Auto:             cfg.AutoCompact,
		Warn:             float64(cfg.Thresholds.Warn),
		Danger:           float64(cfg.Thresholds.Danger),
		Target:           float64(cfg.Thresholds.Target),
		MaxTokens:        int(cfg.Thresholds.MaxTokens),
		MaxMessages:      cfg.Thresholds.MaxMessages,
		KeepRecent:       cfg.KeepRecent,
		Wait:             cfg.Summary.Wait,
		Prompt:           cfg.Summary.Prompt,
		SummaryRole:      compact.SummaryRole(cfg.Summary.Role),
		RecallToolOutput: cfg.Recall.ToolOutput,
	}
	if cfg.Recall.Enabled {
		p.RecallTokens = int(cfg.Recall.MaxTokens)
	}
	return p
}

// close frees what is idle. Requests under way go on.
func (s *settings) close() {
	s.upstream.finder.Close()
	s.summaries.finder.Close()
	s.outbound.CloseIdleConnections()
	if s.anthropic != nil {
		s.anthropic.close()
	}
}
