package config

import (
	"slices"
	"strings"
)

// A choice is a setting whose value is one of some words.
type choice struct {
	key   string
	value *string
	words []string
}

func (c *Config) choices() []choice {
	return []choice{
		{"summary.mode", &c.Summary.Mode, []string{"model", "extractive"}},
		{"summary.role", &c.Summary.Role, []string{"auto", "system", "user"}},
		{"log.level", &c.Log.Level, []string{"debug", "info", "warn", "error"}},
		{"log.format", &c.Log.Format, []string{"json", "console"}},
	}
}

// lowerWords lets each choice, and the kind of store, be written in any letter case. A wrong word stays as it was written.
func (c *Config) lowerWords() {
	for _, setting := range c.choices() {
		if word := strings.ToLower(*setting.value); slices.Contains(setting.words, word) {
			*setting.value = word
		}
	}
	if scheme, rest, ok := strings.Cut(c.Store.URL, "://"); ok {
		c.Store.URL = strings.ToLower(scheme) + "://" + rest
	}
}

func (c *Config) checkWords() error {
	for _, setting := range c.choices() {
		if !slices.Contains(setting.words, *setting.value) {
			return bad(setting.key, "%q is not one of %s", *setting.value, strings.Join(setting.words, ", "))
		}
	}
	return nil
}
