package transcript

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDepth bounds nesting as the engine does, because gjson recurses.
const maxDepth = 200

// reach is how far a value may go.
type reach bool

const acrossLines, withinLine reach = true, false

// outermost returns text up to the bracket that closes its first one, or all within reach, and how deep that is nested.
func outermost(text string, far reach) (raw string, deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' && far == withinLine:
			return text[:i], deepest
		case c == '"':
			quoted = !quoted
		case c == '\\' && !strings.HasPrefix(text[i+1:], "\n"):
			i++
		case quoted:
		case c == '{', c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}', c == ']':
			if depth--; depth <= 0 {
				return text[:i+1], deepest
			}
		}
	}
	return text, deepest
}

// parseNested reads JSON that stood in a string. The result does not exist if that is no JSON, or nested too deep.
func parseNested(text string) gjson.Result {
	if _, depth := outermost(text, acrossLines); depth > maxDepth || !gjson.Valid(text) {
		return gjson.Result{}
	}
	return gjson.Parse(text)
}

// has reports whether a value has anything at one of the paths.
func has(value gjson.Result, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return value.Get(path).Exists() })
}

// first returns what is at the first of the paths that has more than null or an empty string.
func first(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.Type != gjson.Null && found.Raw != `""` {
			return found
		}
	}
	return gjson.Result{}
}

// elements returns an array's, each with its place in the file. Any other value has none.
func elements(array gjson.Result) (all []gjson.Result) {
	if array.IsArray() {
		for _, element := range array.ForEach {
			all = append(all, element)
		}
	}
	return all
}

// encode returns JSON as clients write it, with <, > and & as they are.
func encode[T string | *chatMessage](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // these types always encode
	return strings.TrimSuffix(out.String(), "\n")
}

// textMember is an object's member, or empty if its text is.
func textMember(name, text string) string {
	if text == "" {
		return ""
	}
	return member(name, encode(text))
}

// member is an object's member, or empty if its JSON value is.
func member(name, value string) string {
	if value == "" {
		return ""
	}
	return `"` + name + `":` + value
}

// membersBut returns an object's members, but for those with these names.
func membersBut(object gjson.Result, names ...string) (members []string) {
	for name, value := range object.ForEach {
		if !slices.Contains(names, name.Str) {
			members = append(members, name.Raw+":"+value.Raw)
		}
	}
	return members
}

func objectOf(members ...string) string { return "{" + joinFilled(",", members) + "}" }

func arrayOf(elements ...string) string { return "[" + joinFilled(",", elements) + "]" }

func paragraphs(texts ...string) string { return joinFilled("\n\n", texts) }

func joinFilled(separator string, texts []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), separator)
}
