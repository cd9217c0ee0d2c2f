package config

import (
	"net/url"
	"slices"
	"strings"
)

// A secret is given either in place, under key, or in the file at key_file.
type secret struct {
	key   string
	value *string
	file  string
}

func (c *Config) secrets() []secret {
	return []secret{
		{"upstream.api_key", &c.Upstream.APIKey, c.Upstream.APIKeyFile},
		{"summary.api_key", &c.Summary.APIKey, c.Summary.APIKeyFile},
		{"admin.token", &c.Admin.Token, c.Admin.TokenFile},
	}
}

func (c *Config) readKeyFiles() error {
	for _, s := range c.secrets() {
		if s.file == "" {
			continue
		}
		if *s.value != "" {
			return bad(s.key+"_file", "%s is set too; keep one of them", s.key)
		}
		keys, err := readKeys(s.key+"_file", s.file)
		if err != nil {
			return err
		}
		if len(keys) > 1 {
			return bad(s.key+"_file", "%s holds %d lines; want one key", s.file, len(keys))
		}
		*s.value = keys[0]
	}
	if c.ClientKeysFile == "" {
		return nil
	}
	keys, err := readKeys("client_keys_file", c.ClientKeysFile)
	c.ClientKeys = append(c.ClientKeys, keys...)
	return err
}

// readKeys returns the lines of a file, at least one, without blanks and comments.
func readKeys(setting, path string) ([]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, bad(setting, "%v", err)
	}
	var keys []string
	for i, line := range strings.Split(text, "\n") {
		key := strings.TrimSpace(line)
		if key == "" || key[0] == '#' {
			continue
		}
		if !isKey(key) {
			return nil, bad(setting, "%s: line %d %s", path, i+1, notAKey)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, bad(setting, "%s holds no key", path)
	}
	return keys, nil
}

const notAKey = "has a space or a character outside printable ASCII; give the key alone"

func isKey(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// HoldsKey reports whether the proxy has a credential of its own, which anyone
// whom it serves could spend.
func (c *Config) HoldsKey() bool { return c.heldKey() != "" }

// heldKey names a setting that holds a credential, or is empty.
func (c *Config) heldKey() string {
	switch {
	case c.Upstream.APIKey != "":
		return "upstream.api_key"
	case c.Summary.APIKey != "":
		return "summary.api_key"
	case hasCredential(c.Upstream.URL):
		return "upstream.url"
	case hasCredential(c.Summary.URL):
		return "summary.url"
	}
	for name, value := range c.Upstream.Headers {
		if value != "" && namesCredential(name) {
			return "upstream.headers"
		}
	}
	return ""
}

func hasCredential(u *url.URL) bool {
	if u == nil {
		return false
	}
	for name := range u.Query() {
		if namesCredential(name) {
			return true
		}
	}
	return u.User != nil
}

func namesCredential(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(
		[]string{"authorization", "auth", "key", "token", "secret", "password", "credential", "cookie", "jwt"},
		func(ending string) bool { return strings.HasSuffix(name, ending) })
}
