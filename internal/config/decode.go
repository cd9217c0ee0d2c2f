package config

import (
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"abridge/tokens"
)

// decode stores raw, a tree from parseYAML or the text of a variable, at ptr.
// Errors never quote a list, a map or a plain string, which may be secret.
func decode(ptr, raw any) (err error) {
	switch p := ptr.(type) {
	case *string:
		*p, err = scalar(raw, parseText)
	case *bool:
		*p, err = scalar(raw, parseBool)
	case *int:
		*p, err = scalar(raw, ParseCount[int])
	case *Tokens:
		*p, err = scalar(raw, ParseCount[Tokens])
	case *Bytes:
		*p, err = scalar(raw, parseBytes)
	case *Share:
		*p, err = scalar(raw, parseShare)
	case *time.Duration:
		*p, err = scalar(raw, parseDuration)
	case **url.URL:
		*p, err = scalar(raw, parseURL)
	case *[]string:
		*p, err = list(raw, ",", parseText)
	case *[]*regexp.Regexp:
		*p, err = list(raw, "\n", parsePattern)
	case *map[string]string:
		*p, err = decodeHeaders(raw)
	case *[]Model:
		*p, err = decodeModels(raw)
	case **tokens.Price:
		*p, err = decodePrice(raw)
	default:
		err = fmt.Errorf("no decoder for %T", ptr)
	}
	return err
}

func scalar[T any](raw any, parse func(string) (T, error)) (T, error) {
	text, ok := raw.(string)
	if !ok && raw != nil {
		var zero T
		return zero, errors.New("want a single value, not a list or a section")
	}
	return parse(strings.TrimSpace(text))
}

// list takes a YAML list, or text with a separator between the entries.
func list[T any](raw any, separator string, parse func(string) (T, error)) ([]T, error) {
	entries, ok := raw.([]any)
	if text, isText := raw.(string); isText {
		if separator == "," && strings.HasPrefix(text, "[") {
			return nil, errors.New("write the entries as a,b with no brackets or quotes")
		}
		for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return string(r) == separator }) {
			entries = append(entries, entry)
		}
	} else if !ok {
		return nil, errors.New("want a list, such as [a, b]")
	}
	var values []T
	for i, entry := range entries {
		value, err := scalar(entry, parse)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		values = append(values, value)
	}
	return values, nil
}

// nested takes a YAML list or map, which a variable holds as text.
func nested[T []any | map[string]any](raw any, example string) (T, error) {
	if text, ok := raw.(string); ok {
		if tree, err := parseYAML(text); err == nil {
			raw = tree
		}
	}
	value, ok := raw.(T)
	if !ok {
		return nil, errors.New("want the form " + example)
	}
	return value, nil
}

func decodeHeaders(raw any) (map[string]string, error) {
	entries, err := nested[map[string]any](raw, "{Name: value}")
	if len(entries) == 0 {
		return nil, err
	}
	headers := map[string]string{}
	for name, value := range entries {
		if err := checkHeaderName(name); err != nil {
			return nil, err
		}
		name = textproto.CanonicalMIMEHeaderKey(name)
		if headers[name], err = scalar(value, parseText); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return headers, nil
}

func decodeModels(raw any) ([]Model, error) {
	entries, err := nested[[]any](raw, `[{name: "llama3*", window: 32768}]`)
	if len(entries) == 0 {
		return nil, err
	}
	models := make([]Model, len(entries))
	for i, entry := range entries {
		if err := decodeModel(&models[i], entry); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return models, nil
}

func decodeModel(m *Model, raw any) error {
	values, err := nested[map[string]any](raw, `{name: "llama3*", window: 32768}`)
	if err != nil {
		return err
	}
	known := keysOf(m)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, key) {
			return unknownKey(key, known)
		}
	}
	for _, f := range fields("", m) {
		if values[f.key] == nil {
			continue
		}
		if err := decode(f.ptr, values[f.key]); err != nil {
			return fmt.Errorf("%s: %w", f.key, err)
		}
	}
	return nil
}
