package wire

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/compact/internal/jsonscan"
)

// Thinned returns a message that stands on its own far from where it was sent: without cache markers, media
// or ties to reasoning, and with each text, result and unsigned reasoning as reword gives it. The parts are
// numbered. It shares no memory with raw.
func Thinned(f Format, raw string, reword func(part int, p Part) string) string {
	var out strings.Builder
	written := 0
	for i, p := range Decode(f, raw).Parts {
		if p.Value == (Span{}) || p.Kind == Call || p.Signed {
			continue
		}
		value := raw[p.Value.Start:p.Value.End]
		if p.Kind == Media {
			value = f.TextPart(p.Gone())
		} else if words := reword(i, p); words != p.Text {
			value = jsonscan.Quote(words)
		}
		out.WriteString(raw[written:p.Value.Start] + value)
		written = p.Value.End
	}
	out.WriteString(raw[written:])
	raw = withoutMarkers(out.String())
	if f == Responses { // an item with an ID must come with its reasoning
		raw, _ = sjson.Delete(raw, "id") // the path is constant
	}
	return raw
}

func withoutMarkers(raw string) string {
	if MarkerIn(raw) == "" {
		return raw
	}
	for _, name := range markerNames {
		paths := []string{name}
		for _, list := range markedLists {
			for i := range int(gjson.Get(raw, list+".#").Int()) {
				paths = append(paths, list+"."+strconv.Itoa(i)+"."+name)
			}
		}
		for _, path := range paths {
			raw, _ = sjson.Delete(raw, path) // the paths are plain
		}
	}
	return raw
}
