package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func assertParses[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, refused ...string) {
	t.Helper()
	for text, want := range good {
		got, err := parse(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range refused {
		_, err := parse(text)
		assert.Error(t, err, text)
	}
}

func TestCounts(t *testing.T) {
	assertParses(t, ParseCount[Tokens], map[string]Tokens{
		"0": 0, "128k": 128_000, "128 K": 128_000, "128,000": 128_000, "128_000": 128_000, "1M": 1_000_000, "32.768k": 32_768,
	}, "", "-1", "128.000", "1,5M", "0,128k", "12,80", "128kb", "9999M")
}

func TestSizes(t *testing.T) {
	assertParses(t, parseBytes, map[string]Bytes{
		"1048576": 1 << 20, "1MB": 1 << 20, "1 MiB": 1 << 20, "1Mi": 1 << 20, "1.5gb": 3 << 29, "512k": 1 << 19,
	}, "", "MB", "1.5", "-1MB", "99999999999TB")
}

func TestShares(t *testing.T) {
	assertParses(t, parseShare, map[string]Share{"0.9": 0.9, "90%": 0.9, "57.5 %": 0.575, "1": 1},
		"", "0", "90", "0,9", "101%", "NaN", "-0.5")
}

func TestBaseURLs(t *testing.T) {
	for text, want := range map[string]string{
		"http://localhost:11434":                      "http://localhost:11434/v1",
		"HTTP://[::1]:1/":                             "http://[::1]:1/v1",
		"https://h.test/api/v1/#top":                  "https://h.test/api/v1",
		"https://h.test/v1/chat/completions/":         "https://h.test/v1",
		"https://h.test/chat/completions":             "https://h.test",
		"https://h.test/a%2Fb/chat/completions?v=1&w": "https://h.test/a%2Fb?v=1&w",
	} {
		c := load(t, "upstream.url: "+text+"\nsummary.url: "+text)
		assert.Equal(t, want, c.Upstream.URL.String())
		assert.Equal(t, want, c.Summary.URL.String())
	}
}

func TestHookURLsStayAsWritten(t *testing.T) {
	assert.Equal(t, "http://h.test/hook/", load(t, "hooks.before: http://h.test/hook/").Hooks.Before.String())
}

func TestOriginsAreSpeltAsBrowsersSendThem(t *testing.T) {
	c := load(t, `allowed_origins: ["HTTPS://Chat.test/", "app://obsidian.md", "*"]`)
	assert.Equal(t, []string{"https://chat.test", "app://obsidian.md", "*"}, c.AllowedOrigins)
}
