package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads UTF-8, or what a byte-order mark announces.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return text, err
}

// parseFile returns the values in a config file by their dotted keys.
func parseFile(text string) (map[string]any, error) {
	doc, err := parseYAML(text)
	if err != nil {
		return nil, explain(text, err)
	}
	top, ok := doc.(map[string]any)
	if !ok && doc != nil {
		return nil, explain(text, errors.New(`want lines of "key: value", with a space after the colon`))
	}
	values := map[string]any{}
	if err := flatten(values, "", top, keysOf(&Config{})); err != nil {
		return nil, explain(text, err)
	}
	return values, nil
}

// explain adds the likely cause of err, where pasting text left one that
// YAML's own message does not name.
func explain(text string, err error) error {
	for _, hint := range [][2]string{
		{`^ *\t\s*[\w-]`, "is indented with a tab; YAML needs spaces"},
		{`^[\s\w.:-]*\x{a0}`, "has a no-break space; YAML needs a plain one"},
		{"^```", "is a Markdown fence; remove it"},
	} {
		if i := slices.IndexFunc(strings.Split(text, "\n"), regexp.MustCompile(hint[0]).MatchString); i >= 0 {
			return fmt.Errorf("%w (line %d %s)", err, i+1, hint[1])
		}
	}
	return err
}

func flatten(values map[string]any, prefix string, section map[string]any, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(section)) {
		key, value := prefix+name, section[name]
		if _, twice := values[key]; twice {
			return bad(key, "is set twice")
		}
		if slices.Contains(known, key) {
			values[key] = value
			continue
		}
		first := slices.IndexFunc(known, func(k string) bool { return strings.HasPrefix(k, key+".") })
		if first < 0 {
			return unknownKey(key, known)
		}
		inner, ok := value.(map[string]any)
		if !ok && value != nil {
			return bad(key, "is a section; indent its keys below it, such as %q", known[first][len(key)+1:]+": ...")
		}
		if err := flatten(values, key+".", inner, known); err != nil {
			return err
		}
	}
	return nil
}

// parseYAML returns a tree of map[string]any, []any, string and nil.
func parseYAML(text string) (any, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var tree any
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return tree, nil
		} else if err != nil {
			return nil, err
		}
		keepText(&node)
		var doc any
		if err := node.Decode(&doc); err != nil {
			return nil, err
		}
		if doc == nil {
			continue
		}
		if tree != nil {
			return nil, fmt.Errorf("line %d: --- starts a second YAML document; remove it", node.Line)
		}
		tree = doc
	}
}

// keepText stops YAML from taking the key 0123 for a number or the header value
// 2024-02-01 for a date. It folds the case of keys, as viper will, so that
// duplicates are reported and not merged.
func keepText(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge" {
		node.Tag = "!!str"
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			child.Value = strings.ToLower(child.Value)
		}
		keepText(child)
	}
}
