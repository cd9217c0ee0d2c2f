package compact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/compact/internal/chattest"
	"abridge/compact/wire"
	"abridge/tokens"
)

const roomy = 100_000

func roomyChat(t *testing.T) *chat {
	c := newChat(t)
	c.Window.Total = roomy
	return c
}

// refuse has the provider refuse the next request so many times, whatever its size, and returns what it then takes.
func (c *chat) refuse(times int, r compact.Refusal) forwarded {
	turn := c.add(user("Go on.")).prepare()
	defer turn.Finish()
	for range times {
		turn.Refused(ctx, r)
		require.True(c.t, turn.Retry(ctx), "it gave up")
	}
	f := forwardedBy(turn)
	turn.Accepted(ctx)
	turn.Counted(ctx, tokens.Usage{Prompt: c.count(f)})
	c.add(assistant("Yes."))
	return f
}

func TestOddCountsCutNoChatThatFits(t *testing.T) {
	for name, miscount := range map[string]func(turn int, f forwarded) int{
		"stuck for good": func(_ int, f forwarded) int { return min(f.weight(), 3000) },
		"with search results": func(turn int, f forwarded) int {
			return f.weight() + []int{9000, 8000, 6500, 6000, 5500, 0, 0}[turn%7]
		},
		"three times too high": func(_ int, f forwarded) int { return f.weight() * 29 / 10 },
	} {
		t.Run(name, func(t *testing.T) {
			c := roomyChat(t).grow(2000)
			for turn := range 30 {
				c.miscount = func(f forwarded) int { return miscount(turn, f) }
				c.grow(300).requireWhole()
			}
			c.another("long").grow(roomy * 7 / 10).requireWhole()
			assert.Empty(t, c.reasons(compact.EventWindow))
		})
	}
}

func TestReasoningThatTheTemplateLeavesOutIsNoTruncation(t *testing.T) {
	for _, known := range []int{0, 8000} {
		c := newChat(t)
		c.Window.Total, c.system = known, []string{message("system", c.filler(2000))}
		thought := "<think>" + c.filler(900) + "</think>"
		c.miscount = func(f forwarded) int {
			return forwardedAs(strings.ReplaceAll(f.body, quoted(thought)[1:len(quoted(thought))-1], "")).weight()
		}
		for range 25 {
			c.requireWhole()
			c.last(1)[0] = assistant(thought + c.filler(60))
		}
	}
}

func TestImagesCutNoChatThatTheyFitIn(t *testing.T) {
	c := newChat(t).grow(1000)
	c.miscount = func(f forwarded) int { return f.weight() - 750*strings.Count(f.body, `"type":"image_url"`) }
	for range 2 {
		c.add(parts("user", imagePart(40), imagePart(40), imagePart(40), imagePart(40)), assistant("Four cats."))
		c.requireWhole()
	}
}

func TestAStrayRefusalChangesNothing(t *testing.T) {
	for _, refusal := range []compact.Refusal{{}, {Limit: 2048}} {
		c := roomyChat(t).grow(3000)
		assert.Equal(t, "none", c.refuse(1, refusal).Compaction)
		c.requireWhole()
		c.another("long").grow(roomy / 2).requireWhole()
	}
}

func TestAGuessFarBelowTheKnownWindowServesOneRequest(t *testing.T) {
	c := roomyChat(t).grow(3000)
	for _, each := range []*chat{c, c.another("second").grow(3000)} {
		assert.Equal(t, "new", each.refuse(2, compact.Refusal{}).Compaction)
		each.requireWhole()
	}
	c.another("long").grow(roomy / 2).requireWhole()
}

func TestALimitBelowWhatWasAcceptedBindsOneChatUntilASecondMeetsIt(t *testing.T) {
	c := roomyChat(t).grow(20_000)
	c.requireWhole()
	smaller := compact.Refusal{Limit: window}

	first := c.another("first").grow(2 * window)
	assert.Equal(t, "new", first.refuse(2, smaller).Compaction)
	assert.Equal(t, window, first.talk().Window)
	c.requireWhole()

	c.another("second").grow(2*window).refuse(2, smaller)
	assert.Equal(t, window, c.talk().Window, "the server was restarted with a smaller window")
	assert.Equal(t, []string{compact.WindowGuessed, compact.WindowGuessed, compact.WindowConfirmed}, c.reasons(compact.EventWindow))
}

func TestACheckpointForAMuchSmallerWindowIsGivenUp(t *testing.T) {
	s := newStore()
	c := newChat(t).restart(s)
	m := c.withModel()
	narrow := c.talkUntilCompacted(4)

	c.Window = tokens.Window{}
	assert.Equal(t, "reused", c.restart(s).talk().Compaction, "an unknown window is no larger one")

	c.Window.Total = 2 * window
	calls, wider := m.calls(), c.restart(s).talk()
	assert.Equal(t, "new", wider.Compaction)
	assert.Greater(t, len(wider.messages), len(narrow.messages))
	assert.Equal(t, calls, m.calls(), "the summary serves again")
	assert.Equal(t, wider.summary+wider.carried, func(f forwarded) string { return f.summary + f.carried }(c.restart(s).talk()))

	c.Window.Total = roomy
	c.requireWhole()
	c.restart(s).requireWhole()
}

func TestACheckpointMadeOnRequestOutlastsALargerWindow(t *testing.T) {
	c := newChat(t).grow(window / 2)
	_, err := c.compact()
	require.NoError(t, err)
	c.Window.Total = roomy
	assert.Equal(t, "reused", c.talk().Compaction)
}

func TestOneKeysCountsChangeNothingForAnother(t *testing.T) {
	c := roomyChat(t)
	for _, id := range []string{"a", "b", "c"} {
		odd := c.another(id).grow(5000)
		odd.scope, odd.density = compact.NewScope("odd"), 2.9
		odd.talk()
	}
	c.grow(roomy / 2).requireWhole()
}

func TestAWindowThatShrankAndGrewBackIsUsedAgain(t *testing.T) {
	for _, s := range []compact.Store{nil, newSharedStore()} {
		c := roomyChat(t).restart(s).refusePast(roomy / 2)
		require.Equal(t, roomy/2, c.grow(roomy*6/10).talk().Window)
		c.Window.Total = roomy / 2 // the server's own report follows
		c.talk()
		c.Window.Total, c.limit = roomy, roomy
		c.another("later").grow(roomy * 6 / 10).requireWhole()
	}
}

func TestALargeChatTemplateCutsNoLongChat(t *testing.T) {
	c := roomyChat(t)
	for _, id := range []string{"one", "two", "three"} {
		short := c.another(id)
		short.miscount = func(f forwarded) int { return f.weight() + 500 }
		short.ask(short.filler(300))
		short.ask(short.filler(300))
	}
	c.another("long").grow(roomy * 7 / 10).requireWhole()
}

func TestAForgottenWindowIsForgottenOnEveryReplica(t *testing.T) {
	for name, teach := range map[string]func(*chat){
		"named in a refusal": func(c *chat) { c.grow(2*window).refuse(2, compact.Refusal{Limit: window}) },
		"guessed":            func(c *chat) { c.grow(roomy*7/10).refuse(2, compact.Refusal{}) },
		"accepted": func(c *chat) {
			c.grow(roomy * 21 / 20).Mode = compact.ModeOff
			c.talk()
			c.Mode = compact.ModeAuto
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSharedStore()
			c := roomyChat(t).restart(s)
			believed := func(c *chat) tokens.Window {
				turn := c.fork().add(user("Go on.")).prepare()
				defer turn.Finish()
				return turn.Gauge().Believed
			}
			teach(c)
			replica := c.fork().restart(s)
			forget := func() error { return replica.engine.ForgetWindow(ctx, c.scope, wire.Chat, "m") }

			s.Err = chattest.ErrDown
			require.ErrorIs(t, forget(), chattest.ErrDown)
			s.Err = nil
			require.NotEqual(t, c.Window, believed(c))

			require.NoError(t, forget())
			assert.Equal(t, c.Window, believed(c))
			assert.Equal(t, c.Window, believed(replica))
			assert.Contains(t, c.reasons(compact.EventWindow), compact.WindowForgotten)

			again := c.another("again").grow(4 * window)
			again.refuse(2, compact.Refusal{Limit: 2 * window})
			assert.Equal(t, 2*window, believed(replica.another("later")).Total, "it can be learned anew")
		})
	}
}
