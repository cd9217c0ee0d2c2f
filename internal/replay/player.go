// Package replay runs the engine over saved conversations, offline, and
// compares the result with sending everything.
package replay

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/compact/wire"
)

// player sends one conversation through an engine of its own.
type player struct {
	*Conversation
	policy *compact.Policy
	engine *compact.Engine
	// opening is a request's text before its first message.
	opening string
	// asked counts the messages of this turn's request, as sent.
	asked int
	// done is the compaction that went into force at this turn, or nil.
	done *compact.Event
}

func newPlayer(policy *compact.Policy, c *Conversation) *player {
	p := &player{Conversation: c, policy: policy, opening: `{"messages":[`}
	if fields := strings.TrimSpace(c.fields[1 : len(c.fields)-1]); fields != "" {
		p.opening = "{" + fields + `,"messages":[`
	}
	p.engine = compact.New(compact.Options{Report: func(e *compact.Event) {
		if e.Kind == compact.EventDone {
			p.done = new(*e)
		}
	}})
	return p
}

// play shows each turn to visit, until that returns false. The requests grow in
// one buffer, so only the bytes of their messages outlast a visit.
func (p *player) play(ctx context.Context, visit func(*compact.Turn) bool) error {
	defer p.engine.Close()
	body := []byte(p.opening)
	for i, m := range p.messages {
		if i > 0 {
			body = append(body, ',')
		}
		if body = append(body, m.raw...); !p.asksAt(i) {
			continue
		}
		history, err := p.engine.Parse(wire.Chat, append(body, "]}"...), compact.Scope{}, i+1)
		if err != nil {
			return fmt.Errorf("line %d: the request that ends with message %d: %w", p.line, i+1, err)
		}
		request := compact.Request{History: history, Policy: p.policy, Window: p.Window}
		if p.Tariff.Dollars {
			request.Price, request.SummaryPrice = p.Tariff.Chat, p.Tariff.Summary
		}
		p.asked = i + 1
		turn := p.engine.Prepare(ctx, request)
		turn.Accepted(ctx)
		more := visit(turn)
		p.done = nil
		turn.Finish()
		p.engine.Wait()
		if !more || ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// Show returns the request body that would be forwarded at a turn, counted from 1.
func Show(ctx context.Context, policy *compact.Policy, c *Conversation, turn int) (body string, err error) {
	err = newPlayer(policy, c).play(ctx, func(t *compact.Turn) bool {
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
