package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/viper"
)

const defaultFile = "config.yaml"

// Load reads and checks the settings. Overrides are flag values by key, such as
// "upstream.url"; they beat ABRIDGE_* variables, which beat the file at path.
// An empty path means ./config.yaml, if there is one.
// An error says where the faulty key was set, and holds no secret.
func Load(path string, overrides map[string]string) (*Config, error) {
	l := loader{values: viper.New(), sources: map[string]string{}}
	if err := l.addFile(path); err != nil {
		return nil, err
	}
	if err := l.addOverrides(overrides); err != nil {
		return nil, err
	}
	c, err := l.config()
	if e, ok := errors.AsType[*keyError](err); ok && l.given(e.key) {
		return nil, fmt.Errorf("%s: %w", l.sources[e.key], err)
	}
	return c, err
}

type loader struct {
	values  *viper.Viper
	file    string
	sources map[string]string // by key: the file, a variable or the command line
}

func (l *loader) given(key string) bool { return l.sources[key] != "" }

func (l *loader) addFile(path string) error {
	l.file = path
	if path == "" {
		l.file = defaultFile
	}
	text, err := readText(l.file)
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read config: %w", err)
	}
	values, err := parseFile(text)
	if err != nil {
		return fmt.Errorf("%s: %w", l.file, err)
	}
	for key, value := range values {
		if value != nil {
			l.sources[key] = l.file
		}
	}
	return l.values.MergeConfigMap(values)
}

// addOverrides adds the variables and flags. Empty ones are ignored, since
// Compose and shells produce them by accident, but for the one that turns the
// admin listener off.
func (l *loader) addOverrides(flags map[string]string) error {
	counts := func(key, value string) bool { return value != "" || key == "admin.listen" }
	known := keysOf(&Config{})
	l.values.AllowEmptyEnv(true)
	for _, key := range known {
		if value, ok := os.LookupEnv(variable(key)); ok && counts(key, value) {
			l.values.MustBindEnv(key, variable(key))
			l.sources[key] = variable(key)
		}
	}
	for key, value := range flags {
		if !slices.Contains(known, key) {
			return fmt.Errorf("command line: %w", unknownKey(key, known))
		}
		if counts(key, value) {
			l.values.Set(key, value)
			l.sources[key] = "command line"
		}
	}
	return nil
}

func (l *loader) config() (*Config, error) {
	c := Default()
	for _, f := range fields("", c) {
		if !l.given(f.key) {
			continue
		}
		if err := decode(f.ptr, l.values.Get(f.key)); err != nil {
			return nil, bad(f.key, "%v", err)
		}
	}
	c.lowerWords()
	for _, f := range fields("", c) {
		if text, ok := f.ptr.(*string); ok && l.given(f.key) && l.sources[f.key] == l.file {
			*text = besideFile(l.file, f.key, *text)
		}
	}
	c.fitDefaults(l.given)
	trimToBase(c.Upstream.URL)
	trimToBase(c.Summary.URL)
	for i, origin := range c.AllowedOrigins {
		c.AllowedOrigins[i] = strings.ToLower(strings.TrimRight(origin, "/"))
	}
	if err := c.readKeyFiles(); err != nil {
		return nil, err
	}
	if !l.given("upstream.url") {
		c.chooseProviders()
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return c, nil
}

// besideFile makes a relative path in the config file start from that file's
// folder. Values that are not paths are returned as they are.
func besideFile(file, key, value string) string {
	path, isPath := value, strings.HasSuffix(key, "_file")
	if key == "store.url" && !strings.HasPrefix(value, "file://~/") {
		path, isPath = strings.CutPrefix(value, "file://")
	}
	if !isPath || path == "" || os.IsPathSeparator(path[0]) || filepath.IsAbs(path) {
		return value
	}
	dir, _ := filepath.Split(file) // Join would drop the final slash that marks a folder
	return strings.TrimSuffix(value, path) + dir + path
}

// trimToBase turns what people paste into the URL that stands for /v1. An
// endpoint at the root of its host, https://host/chat/completions, gets no /v1.
func trimToBase(u *url.URL) {
	if u == nil {
		return
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = "/v1"
	}
	for _, path := range []*string{&u.Path, &u.RawPath} {
		*path = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(*path, "/"), "/chat/completions"), "/")
	}
}
