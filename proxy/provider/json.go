package provider

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxTokens is beyond any real count, and keeps sums of counts within 32 bits.
const maxTokens = 500_000_000

// Untrusted JSON is read only with gjson's Parse, ForEach and Get on a fixed
// path. Unlike Valid and Value, they do not recurse as deep as the document.
// It is not copied, so nothing taken from it may outlive the call that was given it.

// isDocument tells a JSON object, or an array of them, from prose.
func isDocument(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, "[ \t\r\n"), "{")
}

// count is a plausible number of tokens, or zero.
func count(value gjson.Result) int {
	if n := value.Float(); n >= 1 && n <= maxTokens && value.Type != gjson.True {
		return int(n)
	}
	return 0
}

// firstCount is the count at the first of the paths that has one, or zero.
func firstCount(object gjson.Result, paths []string) int {
	for _, path := range paths {
		if n := count(object.Get(path)); n > 0 {
			return n
		}
	}
	return 0
}

// inner is the object that an event holds under a name, or else the document itself.
func inner(doc gjson.Result, name string) gjson.Result {
	if object := doc.Get(name); object.IsObject() {
		return object
	}
	return doc
}

// hasType reports whether a list has an object of one of the types.
func hasType(list gjson.Result, types []string) bool {
	return slices.ContainsFunc(elements(list), func(object gjson.Result) bool { return slices.Contains(types, object.Get("type").Str) })
}

// Encode is json.Marshal, but leaves <, > and & as they are.
func Encode[T any](value T) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return body.Bytes(), err
}
