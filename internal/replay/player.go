// Package replay runs the engine over saved conversations, offline, and
// compares the result with sending everything.
package replay

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact"
)

// player sends one conversation through an engine of its own.
type player struct {
	*Conversation
	policy *compact.Policy
	engine *compact.Engine
	// opening is a request's text before its first message.
	opening string
	// done is the latest compaction.
	done compact.Event
}

func newPlayer(policy *compact.Policy, c *Conversation) *player {
	p := &player{Conversation: c, policy: policy, opening: `{"messages":[`}
	if fields := strings.TrimSpace(c.fields[1 : len(c.fields)-1]); fields != "" {
		p.opening = "{" + fields + `,"messages":[`
	}
	p.engine = compact.New(compact.Options{Report: func(e *compact.Event) {
		if e.Kind == compact.EventDone {
			p.done = *e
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
		history, err := p.engine.Parse(append(body, "]}"...), compact.Scope{}, i+1)
		if err != nil {
			return fmt.Errorf("line %d: the request that ends with message %d: %w", p.line, i+1, err)
		}
		turn := p.engine.Prepare(ctx, compact.Request{History: history, Policy: p.policy, Window: p.Window})
		turn.Accepted(ctx)
		more := visit(turn)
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
	for _, m := range gjson.Get(body, "messages").Array() {
		fmt.Fprintf(&out, "\n──── %s ────\n", m.Get("role").Str)
		for _, part := range m.Get("content").Array() {
			switch text := part.Get("text"); {
			case !part.IsObject():
				fmt.Fprintln(&out, part.String())
			case text.Exists():
				fmt.Fprintln(&out, text.Str)
			default:
				fmt.Fprintf(&out, "[%s]\n", part.Get("type").Str)
			}
		}
		for _, call := range append(m.Get("tool_calls.#.function").Array(), m.Get("function_call").Array()...) {
			fmt.Fprintf(&out, "[calls %s] %s\n", call.Get("name").Str, call.Get("arguments").String())
		}
	}
	return strings.Trim(out.String(), "\n")
}
