package provider

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/wire"
)

// Sequel is what becomes of a chat's top-level fields in a request that repeats the chat
// and then asks for a summary. All that the provider's cache or routing may depend on stays.
type Sequel struct {
	changed  []wire.Edit
	thinking int // the chat's budget for reasoning, in tokens
}

// thinkingBudgets are where a request may set one, by field.
var thinkingBudgets = map[string]string{
	"thinking":               "budget_tokens", // Anthropic
	"reasoning":              "max_tokens",    // OpenRouter
	"extra_body":             "google.thinking_config.thinking_budget",
	"thinking_budget":        "@this", // Qwen
	"thinking_budget_tokens": "@this", // llama.cpp
	"thinking_token_budget":  "@this", // vLLM
}

// NewSequel reads a chat's fields. It fails if the reply could be no summary, or the server could act on it.
func NewSequel(fields iter.Seq2[string, string]) (s Sequel, err error) {
	responses := false
	for name := range fields {
		responses = responses || name == wire.Responses.Layout().Messages
	}
	for name, value := range fields {
		value = strings.TrimSpace(value)
		switch {
		case !barsSequel(name, gjson.Parse(value), maxWrappers):
		case responses && name == "tools": // there, unlike in Messages, this leaves the cache alone
			s.changed = append(s.changed, wire.Edit{Name: "tool_choice", Value: `"none"`})
		default:
			return Sequel{}, fmt.Errorf("a summary call cannot repeat the chat's %.64q", name)
		}
		if path, ok := thinkingBudgets[name]; ok {
			s.thinking = max(s.thinking, count(gjson.Get(value, path)))
		} else if p := purposeOf(name); p == passing || p == unheardOf && isSampler(value) {
			s.changed = append(s.changed, wire.Edit{Name: name})
		}
	}
	return s, nil
}

// Edits returns the edits to the chat's fields, with those that a Manner gives.
func (s Sequel) Edits(fields []wire.Edit) []wire.Edit {
	edits := slices.Clone(fields)
	for _, change := range s.changed {
		if !slices.ContainsFunc(fields, func(f wire.Edit) bool { return f.Name == change.Name }) {
			edits = append(edits, change)
		}
	}
	return edits
}

// LeastCap is the lowest output cap that holds an answer of this many tokens. Anthropic refuses one within the thinking budget.
func (s Sequel) LeastCap(answer int) int { return max(answer, s.thinking+1, leastCap+1) }

// Manner returns m with a cap for an answer and the reasoning before it. The chat's own
// cap, or zero, is one that the model is known to take, so it stands if it is ample.
func (s Sequel) Manner(m Manner, answer, chatCap int) Manner {
	most := s.thinking + max(usualCap, 2*answer)
	if chatCap >= max(s.LeastCap(answer), usualCap/2, 2*answer) {
		most = min(most, chatCap)
	}
	m.most, m.counted = min(most, cmp.Or(m.most, most)), true
	return m
}

// clientsTools begin the types of tool for which the server runs nothing.
var clientsTools = []string{"function", "custom", "namespace", "local_shell", "apply_patch", "computer", "bash_", "text_editor_", "memory_", "tool_search"}

func runsOnServer(tool gjson.Result) bool {
	switch kind := tool.Get("type").Str; kind {
	case "":
		return !tool.Get("name").Exists() && !tool.Get("function").Exists()
	case "shell":
		return tool.Get("environment.type").Str != "local"
	default:
		return !slices.ContainsFunc(clientsTools, func(start string) bool { return strings.HasPrefix(kind, start) })
	}
}

func barsSequel(name string, value gjson.Result, depth int) bool {
	switch name {
	case "functions", "parallel_tool_calls", "tool_stream", "parse_tool_calls", "max_tool_calls":
		return false
	case "tool_choice", "function_call":
		mode := cmp.Or(value.Str, value.Get("mode").Str, value.Get("type").Str)
		return !isOff(value) && mode != "auto" && mode != "none"
	case "tools":
		return slices.ContainsFunc(value.Array(), runsOnServer)
	case "text", "output_config":
		return barsSequel("format", value.Get("format"), 0)
	case "input": // an item may bring tools, or a format
		return slices.ContainsFunc(value.Array(), func(item gjson.Result) bool {
			return barsSequel("tools", item.Get("tools"), 0) || barsSequel("format", item.Get("text.format"), 0)
		})
	case "plugins": // OpenRouter
		return slices.ContainsFunc(value.Array(), func(plugin gjson.Result) bool { return plugin.Get("enabled").Type != gjson.False })
	}
	barred := false
	switch purposeOf(name) {
	case constraining:
		barred = !isOff(value) && value.Get("type").Str != "text"
	case acting:
		barred = !isOff(value)
	case wrapping:
		value.ForEach(func(name, member gjson.Result) bool {
			barred = depth > 0 && barsSequel(name.Str, member, depth-1)
			return !barred
		})
	}
	return barred
}

// isOff reports whether a value asks for nothing. An empty object asks for the defaults.
func isOff(value gjson.Result) bool {
	switch value.Type {
	case gjson.Null, gjson.False:
		return true
	case gjson.String:
		return value.Str == "" || value.Str == "off" || value.Str == "none"
	}
	return value.IsArray() && !value.Get("0").Exists()
}
