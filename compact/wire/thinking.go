package wire

import (
	"slices"
	"strings"
)

// thinkingPart reads a block of Claude's thinking, as Anthropic or a gateway writes it.
func thinkingPart(block Value) Part {
	part := Part{Kind: Reasoning, Text: block.Get("thinking").String()}
	if signature := block.Get("signature").Str + block.Get("data").Str; signature != "" {
		// The text may be a digest or empty, while the model reads all that the signature holds.
		part.Value, part.Signed, part.Weight = spanOf(block), true, len(signature)/opaqueBytes+1
	}
	return part
}

// WithoutSigned returns a message without its signed thinking.
func WithoutSigned(f Format, raw string) string {
	parts := Decode(f, raw).Parts
	alone := !slices.ContainsFunc(parts, func(p Part) bool { return p.Kind != Reasoning })
	var out strings.Builder
	out.Grow(len(raw))
	written := 0
	for _, p := range parts {
		if !p.Signed {
			continue
		}
		before, after := raw[written:p.Value.Start], strings.TrimLeft(raw[p.Value.End:], space)
		written = p.Value.End
		switch {
		case alone && p.InContent: // a message may not be empty
			before, alone = before+f.TextPart("[thinking left out]"), false
		case after[0] == ',':
			written = len(raw) - len(after) + 1
		default:
			all := strings.TrimSuffix(strings.TrimRight(out.String()+before, space), ",")
			out.Reset()
			before = all
		}
		out.WriteString(before)
	}
	out.WriteString(raw[written:])
	return out.String()
}

const space = " \t\r\n"
