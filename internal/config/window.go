package config

import (
	"strings"

	"abridge/tokens"
)

// Window returns the window that models gives for a model. It does not allocate.
func (c *Config) Window(model string) (tokens.Window, bool) {
	if m, ok := c.entry(model, func(m Model) bool { return m.Window > 0 }); ok {
		return tokens.Window{Total: int(m.Window), Input: int(m.Input), Source: tokens.Configured}, true
	}
	return tokens.Window{}, false
}

// entry finds a model among the wanted entries: by its exact name, else by the first pattern that matches.
func (c *Config) entry(model string, wanted func(Model) bool) (Model, bool) {
	for _, patterns := range [...]bool{false, true} {
		for _, m := range c.Models {
			if wanted(m) && strings.Contains(m.Name, "*") == patterns && matches(m.Name, model) {
				return m, true
			}
		}
	}
	return Model{}, false
}

// matches compares without regard to case; * in the pattern stands for any text.
func matches(pattern, name string) bool {
	part, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return strings.EqualFold(part, name)
	}
	if !startsWith(name, part) {
		return false
	}
	for {
		name = name[len(part):]
		if part, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return len(name) >= len(part) && strings.EqualFold(name[len(name)-len(part):], part)
		}
		for !startsWith(name, part) {
			if name == "" {
				return false
			}
			name = name[1:]
		}
	}
}

func startsWith(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
