package replay

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/compact/wire"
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

// Transcript lays out a request's messages for reading.
func Transcript(body string) string {
	var out strings.Builder
	tools := map[string]string{} // by call ID
	for _, raw := range gjson.Get(body, wire.Chat.Layout().Messages).Array() {
		m := wire.Decode(wire.Chat, raw.Raw)
		heading := m.RoleName
		for _, part := range m.Parts {
			if part.Kind == wire.Call && part.CallID != "" {
				tools[part.CallID] = part.Tool
			} else if tool := tools[part.CallID]; tool != "" {
				heading = m.RoleName + ": " + tool
			}
		}
		fmt.Fprintf(&out, "\n──── %s ────\n", heading)
		if text := m.Text(); text != "" {
			fmt.Fprintln(&out, text)
		}
		for _, part := range m.Parts {
			if part.Kind == wire.Call {
				fmt.Fprintf(&out, "[calls %s] %s\n", part.Tool, part.Text)
			}
		}
	}
	return strings.Trim(out.String(), "\n")
}
