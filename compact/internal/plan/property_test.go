package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"abridge/compact/internal/chattest"
	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/summary"
	"abridge/compact/wire"
)

// grow adds a few steps of a chat or a tool loop, mostly short ones.
func grow(t *rapid.T, c *chattest.Chat) {
	text := func() string { return c.Filler(chattest.OneOf(t, 5, 100, 100, 100, 300, 300, 1000, 3000)) }
	for range rapid.IntRange(1, 8).Draw(t, "steps") {
		switch chattest.OneOf(t, "talk", "call", "call", "add", "remind") {
		case "talk":
			c.Add(assistant(text()), user(text()))
		case "call":
			c.Add(chattest.OneOf(t, chattest.Forms...).Round("a", text(), text())...)
		case "add":
			c.Add(user(chattest.OneOf(t, "", "Observation: ") + text()))
		case "remind":
			c.Add(chattest.System("Stay on task."))
		}
	}
}

// requireSound checks a plan that is made under p.Active, and returns its checkpoint.
func requireSound(t *rapid.T, p plan.Planner, chosen plan.Plan) *checkpoint.Checkpoint {
	h, next := p.History, p.Checkpoint(chosen)
	require.True(t, next.AppliesTo(h), "it leaves no exchange to answer")
	require.GreaterOrEqual(t, next.Cut, p.Active.Cut)
	require.True(t, next.Span > p.Active.Span && next.Span >= next.Cut && next.Span <= h.Len(), "span %d", next.Span)
	require.LessOrEqual(t, next.Weight, chosen.RecapWeight+chosen.Spare)
	require.IsIncreasing(t, trimmed(next))
	for _, i := range trimmed(next) {
		require.True(t, i < next.Span && slices.Contains(slices.Collect(h.Kept(next.Cut)), i), "message %d", i)
		require.True(t, h.Role(i) != wire.User || h.DeclaresOutput(i), "a person's words are trimmed")
	}
	shown := chattest.ParseBody(t, "key", h.Render(next.View(h, checkpoint.RoleAuto, nil), nil).String())
	require.LessOrEqual(t, shown.Weight(), next.Size(h).Weight, "the request is heavier than planned")
	return next
}

func TestEveryPlanIsSoundAndCanBeMadeAgain(t *testing.T) {
	chattest.Check(t, 25, func(t *rapid.T) {
		c := chattest.New()
		p := plannerOf(t, c.Add(chattest.System(c.Filler(chattest.OneOf(t, 10, 1000))), user("Begin.")))
		p.Usable, p.Scale.Density = rapid.IntRange(1500, 6000).Draw(t, "window"), chattest.OneOf(t, 1, 0.7, 1.6)
		p.KeepRecent, p.MaxMessages = chattest.OneOf(t, 10, 0, 40), chattest.OneOf(t, 0, 0, 12)
		for range 3 {
			grow(t, c)
			p.History = c.Parse(t)
			best := p.Active.Summary
			if span := p.DraftSpan(best, chattest.Chance(t, 3)); span > 0 {
				require.True(t, span > p.Active.Cut && span <= p.History.LastCut() && p.History.CanCut(span), "span %d", span)
				best = chattest.OneOf(t, best, summary.Summary{Span: span, Text: c.Filler(300)})
			}
			cut, ok := p.ChooseCut(chattest.OneOf(t, plan.AtDanger, plan.OnRequest), best)
			if !ok {
				continue
			}
			chosen := p.Choose(cut.At, best)
			next := requireSound(t, p, chosen)
			require.Equal(t, chosen, p.Choose(cut.At, best))
			require.Equal(t, next.Notes, p.Checkpoint(chosen).Notes)
			p.Active = next
		}
	})
}
