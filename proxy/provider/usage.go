package provider

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/tokens"
)

// usagePaths are where a reply or an event holds its usage.
var usagePaths = []string{
	"usage",
	"x_groq.usage",
	"choices.0.usage", // Moonshot
}

// readUsage reads the usage of a chat completion, or of one of its events. It
// reports false unless the prompt was counted: some hosts send zeros for "unknown".
func readUsage(doc gjson.Result) (tokens.Usage, bool) {
	for _, path := range usagePaths {
		if usage := readCounts(doc.Get(path)); usage.Prompt > 0 {
			// Older builds of llama.cpp report their cache only beside the usage.
			if !usage.ReportsCache && strings.Contains(doc.Raw, `"cache_n"`) {
				cached := doc.Get("timings.cache_n")
				usage.Cached, usage.ReportsCache = min(count(cached), usage.Prompt), isCount(cached)
			}
			return usage, true
		}
	}
	return tokens.Usage{}, false
}

func readCounts(usage gjson.Result) tokens.Usage {
	var u tokens.Usage
	var input, apart int // Anthropic's input_tokens leaves out the cache; prompt_tokens never does
	readCache := func(key, value gjson.Result) bool {
		switch key.Str {
		case "cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens", "num_cached_tokens": // OpenAI, Anthropic, DeepSeek, Mistral
			u.Cached, u.ReportsCache = max(u.Cached, count(value)), u.ReportsCache || isCount(value)
		case "cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens": // OpenAI and OpenRouter, Anthropic, LiteLLM
			u.Written = max(u.Written, count(value))
		}
		return true
	}
	usage.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "prompt_tokens":
			u.Prompt = count(value)
		case "input_tokens":
			input = count(value)
		case "completion_tokens", "output_tokens":
			u.Completion = max(u.Completion, count(value))
		case "prompt_tokens_details", "input_tokens_details":
			value.ForEach(readCache)
		case "cache_read_input_tokens", "cache_creation_input_tokens":
			apart += count(value)
		}
		return readCache(key, value)
	})
	u.Prompt = cmp.Or(u.Prompt, input+apart)
	u.Cached = min(u.Cached, u.Prompt)
	u.Written = min(u.Written, u.Prompt-u.Cached)
	return u
}

// isCount tells a count, which may be zero, from a field that is absent, null or nonsense.
func isCount(value gjson.Result) bool {
	return count(value) > 0 || value.Type == gjson.Number && value.Num == 0 || value.Str == "0"
}
