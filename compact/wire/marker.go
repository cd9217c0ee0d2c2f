package wire

import (
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/internal/jsonscan"
)

// markerNames are those of the member that marks where a provider's cache entry ends.
var markerNames = []string{"cache_control", "prompt_cache_breakpoint"}

// markedLists are the members of a message whose elements may have one.
var markedLists = []string{"content", "output"}

// markerOn returns an object's own cache marker, as a comma and a member, or nothing.
func markerOn(object Value) string {
	for _, name := range markerNames {
		if strings.Contains(object.Raw, name) && object.Get(name).IsObject() {
			return `,"` + name + `":` + object.Get(name).Raw
		}
	}
	return ""
}

// MarkerIn returns the first cache marker on a message or its parts, as a comma and a member, or nothing.
func MarkerIn(raw string) string {
	message := gjson.Parse(raw)
	for _, list := range markedLists {
		for part := range jsonscan.Elements(message.Get(list)) {
			if marker := markerOn(part); marker != "" {
				return marker
			}
		}
	}
	return markerOn(message)
}

// marked returns a part with a marker, which may be empty.
func marked(part, marker string) string { return part[:len(part)-1] + marker + "}" }
