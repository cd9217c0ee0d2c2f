package compact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/tokens"
)

var refusals = map[string]func(int) compact.Refusal{
	"limit and count": func(prompt int) compact.Refusal { return compact.Refusal{Limit: window, Prompt: prompt} },
	"limit alone":     func(int) compact.Refusal { return compact.Refusal{Limit: window} },
	"no number":       func(int) compact.Refusal { return compact.Refusal{} },
}

func TestARefusalTeachesTheWindow(t *testing.T) {
	for name, refusal := range refusals {
		for _, known := range []int{0, 100_000} {
			c := newChat(t).grow(3 * window)
			c.Window.Total, c.density, c.limit, c.refusal = known, 1.5, window, refusal
			later := 0
			for i := range 30 {
				f := c.talk()
				require.False(t, f.failed, name)
				f.requireStrict(t)
				later += min(i, 1) * f.refusals
			}
			assert.LessOrEqual(t, later, 2, "%s, %d known", name, known)
		}
	}
}

func TestAnOutputCapThatFillsTheWindowIsRefusedOnlyOnce(t *testing.T) {
	for name, refusal := range refusals {
		for _, known := range []int{0, window} {
			c := newChat(t).grow(600).add(user("Go on."))
			c.fields += `"max_tokens":3900,`
			c.Window.Total, c.limit, c.refusal = known, window, refusal
			for i := range 8 {
				f := c.send()
				assert.True(t, f.Lowered && !f.failed, name)
				assert.Equal(t, c.messages, f.messages[1:], name)
				assert.Equal(t, i == 0, f.refusals > 0, "%s, %d known, turn %d", name, known, i)
				c.add(assistant(c.filler(60)), user("Go on."))
			}
		}
	}
}

func TestARequestThatCannotShrinkIsNotSentAgain(t *testing.T) {
	c := newChat(t)
	c.system = []string{message("system", c.filler(2*window))}
	turn := c.add(user("Hello.")).prepare()
	defer turn.Finish()
	turn.Refused(ctx, compact.Refusal{})
	assert.False(t, turn.Retry(ctx))
	c.system, c.messages = nil, nil
	assert.Equal(t, window, c.talk().Window, "a guess that nothing confirmed is not kept")
}

func TestALearnedWindowStaysWithItsScopeAndModel(t *testing.T) {
	c := newChat(t).grow(2 * window).add(user("Go on."))
	c.Window = tokens.Window{}
	c.refusePast(window).send()
	c.limit = 0
	otherKey, otherModel := c.fork(), c.fork()
	otherKey.scope, otherModel.fields = compact.NewScope("other"), `"model":"other",`
	assert.Equal(t, window, c.send().Window)
	assert.Zero(t, otherKey.send().Window)
	assert.Zero(t, otherModel.send().Window)
}

func TestUsageThatStopsGrowingTeachesTheWindow(t *testing.T) {
	c := newChat(t)
	c.Window = tokens.Window{}
	var truncated []int
	for i := range 80 {
		turn := c.add(user(c.filler(40))).prepare()
		weight := forwardedBy(turn).weight()
		if weight > window {
			truncated = append(truncated, i)
		}
		turn.Accepted(ctx)
		if turn.Counted(ctx, tokens.Usage{Prompt: min(weight, window)}) {
			require.True(t, turn.Retry(ctx))
			require.Less(t, forwardedBy(turn).weight(), window)
		}
		turn.Finish()
		c.add(assistant(c.filler(60)))
	}
	assert.LessOrEqual(t, len(truncated), 8, truncated)
	assert.Equal(t, window, c.talk().Window)
}

func TestEstimatesFollowTheProvidersCounts(t *testing.T) {
	for _, density := range []float64{0.6, 2.2} {
		c := newChat(t)
		c.density = density
		for i := range 60 {
			if f := c.talk(); i > 2 {
				require.InEpsilon(t, density*float64(f.weight()), f.Tokens, 0.03)
			}
		}
	}
}

func TestARefusalThatComesAfterReleaseTeachesTheNextRequest(t *testing.T) {
	c := newChat(t).grow(window * 7 / 10)
	c.talk() // so the limit is one that binds this conversation alone
	turn := c.prepare()
	turn.Release()
	turn.Refused(ctx, compact.Refusal{Limit: window / 2})
	assert.False(t, turn.Retry(ctx))
	turn.Finish()
	assert.Equal(t, window/2, c.talk().Window)
}
