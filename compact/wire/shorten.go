package wire

import (
	"cmp"
	"strings"

	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
	"abridge/tokens"
)

// stub stands for a text of which nothing fits, and StubWeight covers it.
const (
	stub       = "[... left out to fit ...]"
	StubWeight = 10
)

// Shorten returns a message without its media, and without the middle of its
// longest texts and arguments, and what its text and calls then weigh. That is
// more than weight only if there are too many parts.
func Shorten(f Format, raw string, weight int) (shortened string, left int) {
	var parts []weighed
	for _, p := range Decode(f, raw).Parts {
		if p.Value != (Span{}) && p.Kind != Reasoning {
			own := tokens.Estimate(p.Text)
			parts = append(parts, weighed{p, own, own})
		}
	}
	for budget, tries := weight, 0; tries < 6; tries++ {
		shortened = shortenParts(f, raw, parts, budget)
		m := Decode(f, shortened)
		if left = tokens.Estimate(m.Text()) + tokens.Estimate(m.Calls()); left <= weight {
			break
		}
		budget = budget*weight/left - 2<<(2*tries) // names weigh too, and escapes may be bunched
	}
	return shortened, left
}

// weighed is a part with the weight of its text, and of the form in which the model reads that: an argument's is escaped.
type weighed struct {
	Part
	decoded, asRead int
}

// shortenParts returns raw with its longest parts cut to one size, so that all come to about weight as they are read.
func shortenParts(f Format, raw string, parts []weighed, weight int) string {
	weights := make([]int, len(parts))
	for i, p := range parts {
		weights[i] = p.asRead
	}
	level := max(text.LevelFor(weights, weight), min(max(weight, StubWeight), text.MarkerWeight+8))
	var out strings.Builder
	written := 0
	for _, p := range parts {
		if p.asRead > level || p.Kind == Media {
			out.WriteString(raw[written:p.Value.Start])
			out.WriteString(shortenPart(f, p.Part, raw[p.Value.Start:p.Value.End], level*p.decoded/max(p.asRead, 1)))
			written = p.Value.End
		}
	}
	out.WriteString(raw[written:])
	return out.String()
}

// shortenPart returns the JSON to put in place of p's value.
func shortenPart(f Format, p Part, value string, weight int) string {
	switch {
	case p.Kind == Media:
		return marked(f.TextPart("[... "+p.Text+" left out to fit ...]"), markerOn(jsonscan.Parse(value)))
	case p.Encoding == JSONObject:
		return shortenArguments(f, p.Text, weight)
	case p.Encoding == JSONInString:
		return jsonscan.Quote(shortenArguments(f, p.Text, weight))
	}
	return jsonscan.Quote(cmp.Or(text.Clip(p.Text, weight), stub))
}

// shortenArguments returns a JSON object, since providers parse arguments. It keeps
// their names, which a model copies, unless there are too many of those.
func shortenArguments(f Format, arguments string, weight int) string {
	arguments = strings.TrimSpace(arguments)
	object, _ := jsonscan.Object(arguments) // anything else has no members
	var values []weighed
	_ = jsonscan.Members(object, nil, func(_ string, v Value) error {
		value := Part{Text: cmp.Or(v.Str, v.Raw), Value: spanOf(v)}
		values = append(values, weighed{value, tokens.Estimate(value.Text), tokens.Estimate(v.Raw)})
		return nil
	})
	if len(values) == 0 || len(values)*text.MarkerWeight > 4*weight {
		return `{"arguments":` + jsonscan.Quote(cmp.Or(text.Clip(arguments, weight), stub)) + `}`
	}
	return shortenParts(f, arguments, values, weight)
}
