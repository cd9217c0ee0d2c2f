package tokens

import (
	"slices"
	"strings"
	"sync"
)

//go:generate go run catalogue_generate.go

// Catalogue returns the published window of a model. It sees through a vendor's
// prefix, a full date, a routing suffix and a fine-tune's name, and nothing else:
// a model's relatives often have other windows. It does not allocate.
func Catalogue(model string) (Window, bool) {
	e := lookUp(model)
	return e.window, e.window.Known()
}

// CatalogueClosed is Catalogue for the models whose weights are not published,
// so that no server of the user's own can have set another window.
func CatalogueClosed(model string) (Window, bool) {
	if e := lookUp(model); e.closed {
		return e.window, true
	}
	return Window{}, false
}

type listing struct {
	name  string
	total int
}

// supplement has what the generated table lacks, and comes before it.
var supplement = []listing{
	{"gpt-3.5-turbo", 16385}, {"gpt-3.5-turbo-0125", 16385}, {"gpt-3.5-turbo-1106", 16385},
	{"gpt-3.5-turbo-16k", 16385}, {"gpt-35-turbo", 16385}, {"gpt-35-turbo-16k", 16385},
	{"gpt-4", 8192}, {"gpt-4-0314", 8192}, {"gpt-4-0613", 8192}, {"gpt-4-32k", 32768},
	{"gpt-4-0125-preview", 128000}, {"gpt-4-1106-preview", 128000}, {"chatgpt-4o-latest", 128000},
	{"gpt-5-chat", 128000}, {"gpt-5-chat-latest", 128000},
	{"gpt-5.1-chat-latest", 128000}, {"gpt-5.2-chat-latest", 128000},
	{"o1-mini", 128000}, {"o1-preview", 128000}, {"o1-pro", 200000},
	{"claude-3-opus", 200000}, {"claude-3-5-haiku", 200000}, {"claude-3-5-sonnet", 200000},
	{"claude-3-7-sonnet", 200000}, {"claude-opus-4-0", 200000}, {"claude-sonnet-4-0", 200000},
	{"claude-3-5-haiku-latest", 200000}, {"claude-3-5-sonnet-latest", 200000}, {"claude-3-7-sonnet-latest", 200000},
	{"gemini-2.0-flash", 1048576}, {"gemini-2.0-flash-001", 1048576}, {"gemini-2.0-flash-lite", 1048576},
	{"grok-3", 131072}, {"grok-3-mini", 131072}, {"grok-4", 256000}, {"grok-4-0709", 256000},
}

var (
	// inputCaps are OpenAI's, by total window: the rest is set aside for output.
	inputCaps = map[int]int{400_000: 272_000, 1_050_000: 922_000}

	closedFamilies = []string{"gpt-3", "gpt-4", "gpt-5", "gpt-6", "chatgpt-", "o1", "o3", "o4", "claude-", "gemini-", "grok-"}

	// routingSuffixes choose a host, not a model. Ollama's tags, such as ":8b", do choose one.
	routingSuffixes = []string{"free", "nitro", "floor", "online", "exacto", "thinking"}
)

type entry struct {
	window Window
	closed bool
}

const maxModelName = 128

var catalogue = sync.OnceValue(func() map[string]entry {
	entries := make(map[string]entry, len(supplement)+len(catwalk))
	for _, l := range slices.Concat(supplement, catwalk) {
		key := string(appendKey(nil, l.name))
		if _, ok := entries[key]; ok {
			continue
		}
		e := entry{window: Window{Total: l.total, Source: Catalogued}}
		e.closed = slices.ContainsFunc(closedFamilies, func(family string) bool { return strings.HasPrefix(key, family) })
		if strings.HasPrefix(key, "gpt-") {
			e.window.Input = inputCaps[l.total]
		}
		entries[key] = e
	}
	return entries
})

func lookUp(model string) entry {
	entries := catalogue()
	if e, ok := entries[model]; ok {
		return e
	}
	if tuned, ok := strings.CutPrefix(model, "ft:"); ok {
		model, _, _ = strings.Cut(tuned, ":")
	}
	model = model[strings.LastIndexByte(model, '/')+1:]
	if _, claude, ok := strings.Cut(model, "anthropic."); ok { // Bedrock: us.anthropic.NAME-v1:0
		model, _, _ = strings.Cut(claude, "-v")
	}
	if len(model) > maxModelName {
		return entry{}
	}
	var buf [maxModelName]byte
	e, ok := entries[string(appendKey(buf[:0], model))]
	if name, suffix, _ := strings.Cut(model, ":"); !ok && slices.Contains(routingSuffixes, suffix) {
		return entries[string(appendKey(buf[:0], name))]
	}
	return e
}

// appendKey spells Claude-Opus-4.5@20251101 as claude-opus-4-5, into the empty key.
func appendKey(key []byte, name string) []byte {
	key = append(key, name...)
	for i, c := range key {
		switch {
		case 'A' <= c && c <= 'Z':
			key[i] += 'a' - 'A'
		case c == '.', c == '@':
			key[i] = '-'
		}
	}
	// Four digits alone stay: gpt-4-1106 is not gpt-4.
	for _, date := range [...]string{"-20##-##-##", "-20######"} {
		if start := len(key) - len(date); start > 0 && hasShape(key[start:], date) {
			return key[:start]
		}
	}
	return key
}

// hasShape compares text with a shape of its length, in which # is any digit.
func hasShape(text []byte, shape string) bool {
	for i, c := range text {
		if c != shape[i] && (shape[i] != '#' || c < '0' || c > '9') {
			return false
		}
	}
	return true
}
