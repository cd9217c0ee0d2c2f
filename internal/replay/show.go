package replay

import (
	"cmp"
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/internal/transcript"
)

// Show returns the request body that would be forwarded at a turn, counted from 1.
func Show(ctx context.Context, policy *compact.Policy, c *Conversation, turn int) (body string, err error) {
	p := NewPlayer(policy, c)
	defer p.Close()
	err = p.Play(ctx, func(t Step) bool {
		if turn--; turn == 0 {
			body = strings.Clone(t.Body().String())
		}
		return turn > 0
	})
	return body, err
}

// Transcript lays out a request's system prompt and messages for reading. Each result is headed by its tool.
func Transcript(format wire.Format, body string) string {
	var lines []string
	head := func(heading string) { lines = append(lines, "", "──── "+heading+" ────") }
	if system := transcript.SystemPrompt(body); system != "" && format != wire.Chat {
		head("system")
		lines = append(lines, system)
	}
	tools := map[string]string{} // by call ID
	for _, raw := range gjson.Get(body, format.Layout().Messages).Array() {
		m := wire.Decode(format, raw.Raw)
		speaker := cmp.Or(raw.Get("role").Str, strings.ToLower(m.Role.String()))
		if len(m.Parts) == 0 {
			head(speaker)
		}
		var answering string
		for i, part := range m.Parts {
			heading, answers := speaker, ""
			if part.Kind == wire.Call {
				tools[part.CallID] = part.Tool
			} else if tool := tools[part.CallID]; part.CallID != "" && tool != "" {
				heading, answers = "tool: "+tool, part.CallID
			}
			if i == 0 || answers != answering {
				head(heading)
			}
			if answering = answers; describe(part) != "" {
				lines = append(lines, describe(part))
			}
		}
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

func describe(part wire.Part) string {
	switch part.Kind {
	case wire.Call:
		return "[calls " + part.Tool + "] " + part.Text
	case wire.Media, wire.Opaque:
		return "[" + part.Text + "]"
	case wire.Definitions:
		return "[tool definitions]"
	case wire.Reasoning:
		if part.Text != "" || part.Weight > 0 {
			return "[reasoning]"
		}
	}
	return part.Text
}
