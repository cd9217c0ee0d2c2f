// Package replay runs the engine over saved conversations, offline, and
// compares the result with sending everything.
package replay

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"abridge/compact"
	"abridge/internal/transcript"
	"abridge/tokens"
)

// Conversation is a saved one, and what is assumed of its model.
type Conversation struct {
	*transcript.Conversation
	Window tokens.Window
	Tariff Tariff
}

// Request returns the body of a request with these messages.
func (c *Conversation) Request(messages []string) string {
	return c.opening() + strings.Join(messages, ",") + "]}"
}

// opening is a request's text before its first message.
func (c *Conversation) opening() string {
	list := strconv.Quote(c.Format.Layout().Messages) + ":["
	if fields := strings.TrimSpace(c.Fields[1 : len(c.Fields)-1]); fields != "" {
		return "{" + fields + "," + list
	}
	return "{" + list
}

// Player sends one conversation through an engine of its own. It must be closed.
type Player struct {
	*Conversation
	// Summarizer and Continuer may be nil, for excerpts in place of summaries.
	Summarizer compact.Summarizer
	Continuer  compact.Continuer

	policy *compact.Policy
	engine *compact.Engine
	// done is the compaction that this turn made, or nil.
	done *compact.Event
	// dropped counts the messages that the last compaction left out.
	dropped int
	failed  atomic.Int32 // summaries
}

// Step is one request as the engine has decided on it. It is valid only during the visit that is given it.
type Step struct {
	*compact.Turn
	// Asked counts the messages as the client sent them, and Dropped those before the cut, leading system messages aside.
	Asked, Dropped int
	// Compacted is the compaction that this request made, or nil.
	Compacted *compact.Event
}

// NewPlayer returns a Player that has yet to play c.
func NewPlayer(policy *compact.Policy, c *Conversation) *Player {
	p := &Player{Conversation: c, policy: policy}
	p.engine = compact.New(compact.Options{Report: func(e *compact.Event) {
		switch e.Kind {
		case compact.EventDone:
			p.done, p.dropped = new(*e), e.Dropped
		case compact.EventError:
			p.failed.Add(1)
		}
	}})
	return p
}

// FailedSummaries counts those that were asked for in vain.
func (p *Player) FailedSummaries() int { return int(p.failed.Load()) }

// Close ends the engine.
func (p *Player) Close() { p.engine.Close() }

// Play shows each turn to visit, until that returns false. The requests grow in
// one buffer, so only the bytes of their messages outlast a visit.
func (p *Player) Play(ctx context.Context, visit func(Step) bool) error {
	body, more := []byte(p.opening()), true
	for i := 0; i < len(p.Messages) && more; i++ {
		if i > 0 {
			body = append(body, ',')
		}
		if body = append(body, p.Messages[i]...); !p.AsksAt(i) {
			continue
		}
		if err := p.send(ctx, append(body, "]}"...), i+1, func(s Step) { more = visit(s) }); err != nil {
			return err
		}
	}
	return nil
}

// Branch shows visit one more turn, which has these messages.
func (p *Player) Branch(ctx context.Context, messages []string, visit func(Step)) error {
	return p.send(ctx, []byte(p.Request(messages)), len(messages), visit)
}

// send returns once any summary that the turn called for has been written.
func (p *Player) send(ctx context.Context, body []byte, messages int, visit func(Step)) error {
	history, err := p.engine.Parse(p.Format, body, compact.Scope{}, messages)
	if err != nil {
		return fmt.Errorf("line %d: the request that ends with message %d: %w", p.Line, messages, err)
	}
	request := compact.Request{History: history, Policy: p.policy, Window: p.Window, Summarizer: p.Summarizer, Continuer: p.Continuer}
	if p.Tariff.Dollars {
		request.Price, request.SummaryPrice = p.Tariff.Chat, p.Tariff.Summary
	}
	turn := p.engine.Prepare(ctx, request)
	turn.Accepted(ctx)
	visit(Step{turn, messages, p.dropped, p.done})
	p.done = nil
	turn.Finish()
	p.engine.Wait()
	return ctx.Err()
}

// Parse reads a request with these messages.
func (p *Player) Parse(messages []string) (*compact.History, error) {
	return p.engine.Parse(p.Format, []byte(p.Request(messages)), compact.Scope{}, len(messages))
}
