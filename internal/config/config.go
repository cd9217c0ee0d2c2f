// Package config reads and checks the proxy's settings.
package config

import (
	"net/url"
	"regexp"
	"time"

	"abridge/tokens"
)

// Config is every setting, checked. Nothing changes it after Load.
// config.yaml documents each key.
type Config struct {
	Listen           string     `mapstructure:"listen"`
	TLS              TLS        `mapstructure:"tls"`
	Upstream         Upstream   `mapstructure:"upstream"`
	ClientKeys       []string   `mapstructure:"client_keys"`
	ClientKeysFile   string     `mapstructure:"client_keys_file"` // Load adds its lines to ClientKeys
	ScopeHeaders     []string   `mapstructure:"scope_headers"`
	ScopeHeadersOnly bool       `mapstructure:"scope_headers_only"`
	AllowedOrigins   []string   `mapstructure:"allowed_origins"`
	AutoCompact      bool       `mapstructure:"auto_compact"`
	Thresholds       Thresholds `mapstructure:"thresholds"`
	KeepRecent       int        `mapstructure:"keep_recent"`
	Summary          Summary    `mapstructure:"summary"`
	Recall           Recall     `mapstructure:"recall"`
	Models           []Model    `mapstructure:"models"`
	Store            Store      `mapstructure:"store"`
	Hooks            Hooks      `mapstructure:"hooks"`
	Limits           Limits     `mapstructure:"limits"`
	Admin            Admin      `mapstructure:"admin"`
	Log              Log        `mapstructure:"log"`
}

// Share is a fraction, written as 0.9 or 90%.
type Share float64

// Tokens is a count, written as 128000 or 128k.
type Tokens int

// Bytes is a size, written as 1048576 or 1MB.
type Bytes int64

// TLS makes the main listener speak HTTPS.
type TLS struct {
	CertFile string `mapstructure:"cert_file"`
	KeyFile  string `mapstructure:"key_file"`
}

// Upstream is the provider.
type Upstream struct {
	URL              *url.URL          `mapstructure:"url"` // its path never ends in a slash
	APIKey           string            `mapstructure:"api_key"`
	APIKeyFile       string            `mapstructure:"api_key_file"` // Load reads it into APIKey
	Headers          map[string]string `mapstructure:"headers"`
	CAFile           string            `mapstructure:"ca_file"`
	KeyPaths         []string          `mapstructure:"key_paths"`  // get the key, beside the inference paths
	OpenPaths        []string          `mapstructure:"open_paths"` // relayed for anyone, likewise
	OverflowPatterns []*regexp.Regexp  `mapstructure:"overflow_patterns"`

	// AnthropicURL takes the calls of Anthropic's clients in place of URL. It is not a
	// key: Load sets it if upstream.url is not given, and otherwise it is nil.
	AnthropicURL *url.URL `mapstructure:"-"`
	// DropsLogins is no key either. It is set where URL has taken the place of a client's own
	// provider, and must not get a subscription's token.
	DropsLogins bool `mapstructure:"-"`
}

// Thresholds say when to compact, and how far.
type Thresholds struct {
	Warn        Share  `mapstructure:"warn"`
	Danger      Share  `mapstructure:"danger"`
	Target      Share  `mapstructure:"target"`
	MaxTokens   Tokens `mapstructure:"max_tokens"`
	MaxMessages int    `mapstructure:"max_messages"`
}

// Summary says who writes summaries.
type Summary struct {
	Mode        string        `mapstructure:"mode"`
	Model       string        `mapstructure:"model"`
	URL         *url.URL      `mapstructure:"url"` // nil for the upstream
	APIKey      string        `mapstructure:"api_key"`
	APIKeyFile  string        `mapstructure:"api_key_file"` // Load reads it into APIKey
	Prompt      string        `mapstructure:"prompt"`
	Role        string        `mapstructure:"role"`
	Wait        time.Duration `mapstructure:"wait"`
	Timeout     time.Duration `mapstructure:"timeout"`
	ForwardMeta bool          `mapstructure:"forward_meta"`
}

// Recall says how much dropped text may come back.
type Recall struct {
	Enabled    bool   `mapstructure:"enabled"`
	MaxTokens  Tokens `mapstructure:"max_tokens"`
	ToolOutput bool   `mapstructure:"tool_output"`
}

// Model gives the window, the price or both of the models whose name matches; * matches any text.
type Model struct {
	Name   string        `mapstructure:"name"`
	Window Tokens        `mapstructure:"window"` // zero if not given
	Input  Tokens        `mapstructure:"input"`
	Price  *tokens.Price `mapstructure:"price"` // nil if not given
}

// Store says where checkpoints are kept.
type Store struct {
	URL     string        `mapstructure:"url"`
	TTL     time.Duration `mapstructure:"ttl"`
	MaxSize Bytes         `mapstructure:"max_size"`
}

// Hooks are URLs that may steer a compaction; nil where there is none.
type Hooks struct {
	Before  *url.URL      `mapstructure:"before"`
	After   *url.URL      `mapstructure:"after"`
	Timeout time.Duration `mapstructure:"timeout"`
}

// Limits bound what clients and the upstream can make the proxy hold.
type Limits struct {
	MaxBody       Bytes         `mapstructure:"max_body"`
	MaxInFlight   Bytes         `mapstructure:"max_in_flight"` // zero follows the process's memory limit
	MaxMessages   int           `mapstructure:"max_messages"`
	MaxSummaries  int           `mapstructure:"max_summaries"`
	HeaderTimeout time.Duration `mapstructure:"header_timeout"`
	IdleTimeout   time.Duration `mapstructure:"idle_timeout"`
	DrainTimeout  time.Duration `mapstructure:"drain_timeout"`
}

// Admin is the listener for the dashboard, /metrics and /events.
type Admin struct {
	Listen    string `mapstructure:"listen"` // empty turns it off
	Token     string `mapstructure:"token"`
	TokenFile string `mapstructure:"token_file"` // Load reads it into Token
}

// Log sets what is written to standard error.
type Log struct {
	Level  string `mapstructure:"level"`
	Format string `mapstructure:"format"`
}
