package transcript

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// encode returns JSON as clients write it, with <, > and & as they are.
func encode[T string | *chatMessage](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // these types always encode
	return strings.TrimSuffix(out.String(), "\n")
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
