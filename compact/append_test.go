package compact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/compact/internal/record"
)

// quiz asks about one of the things that the filler speaks of.
func (c *chat) quiz(turn int) forwarded {
	things := strings.Fields("kettle river ladder market letter bridge pillow")
	return c.ask("Where was the " + things[turn%len(things)] + "?")
}

func TestEachRequestBeginsWithTheLastUntilTheHistoryIsRewritten(t *testing.T) {
	for name, next := range map[string]func(*testing.T) func(*chat){
		"on one engine": func(*testing.T) func(*chat) { return func(*chat) {} },
		"across restarts": func(*testing.T) func(*chat) {
			s := newStore()
			return func(c *chat) { c.restart(s) }
		},
		"across replicas": func(t *testing.T) func(*chat) {
			s, turn := newSharedStore(), 0
			replicas := []*compact.Engine{newChat(t).restart(s).engine, newChat(t).restart(s).engine, newChat(t).restart(s).engine}
			return func(c *chat) { c.engine, turn = replicas[turn*turn/3%3], turn+1 }
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, move := newChat(t).grow(window), next(t)
			rewrites, mostRecalls := 0, 0
			for turn := range 60 {
				move(c)
				previous := c.previous
				f := c.quiz(turn)
				require.Equal(t, f.Compaction == "reused", f.beginsWith(previous) && turn > 0, "turn %d", turn)
				if f.Compaction == "new" {
					rewrites++
				}
				mostRecalls = max(mostRecalls, strings.Count(f.text("user"), "<abridge-recall>"))
			}
			assert.LessOrEqual(t, rewrites, 30, "each question takes all the room that a recall may have")
			assert.Greater(t, mostRecalls, 1)
		})
	}
}

func TestARecallStaysThroughAToolLoopAndTheNextMessage(t *testing.T) {
	c := newChat(t).grow(window)
	asked := c.add(user("Where was the kettle?")).send()
	require.NotEmpty(t, asked.recalled)
	assert.True(t, c.round("ok").send().beginsWith(asked))
	assert.True(t, c.add(assistant("Done."), user("continue")).send().beginsWith(asked))
}

func TestAPassageThatIsStillShownIsNotQuotedAgain(t *testing.T) {
	c := newChat(t).add(user("Hello."), assistant("The vault was repaired by Ibsen.")).grow(window)
	require.Contains(t, c.ask("Who repaired the vault?").recalled, "Ibsen")
	again := c.ask("Who repaired the vault, again?")
	assert.Empty(t, again.recalled)
	assert.Equal(t, 1, strings.Count(again.text("user"), "Assistant: The vault was repaired by Ibsen."))
}

func TestOldRecallsAreSweptAwayWithNoSummary(t *testing.T) {
	c := newChat(t).grow(2 * window)
	m := c.withModel()
	first, calls := c.quiz(0), m.calls()
	f := first
	for turn := 1; turn < 7 && !f.Swept; turn++ {
		f = c.quiz(turn)
	}
	require.True(t, f.Swept)
	assert.Equal(t, "new", f.Compaction)
	assert.Equal(t, first.summary, f.summary)
	assert.Equal(t, 1, strings.Count(f.text("user"), "<abridge-recall>"))
	assert.Equal(t, calls, m.calls())
	assert.Len(t, c.reasons(compact.EventSwept), 1)
}

func TestAnotherQuestionInPlaceOfTheLastKeepsTheEarlierRecalls(t *testing.T) {
	s := newSharedStore()
	c := newChat(t).restart(s).grow(window)
	earlier := c.ask("Where was the kettle on day 3?")
	c.fork().ask("What was on day 17?")
	f := c.restart(s).ask("What was on day 40?")
	assert.True(t, f.beginsWith(earlier))
	assert.NotContains(t, f.body, "day 17?")
}

func TestTwoReplicasThatGetOneQuestionQuoteTheSame(t *testing.T) {
	s := newSharedStore()
	c := newChat(t).restart(s).grow(window)
	c.talk()
	c.add(user("Where was the kettle?"))
	other := c.fork().restart(s)
	other.Policy = compact.DefaultPolicy()
	other.Policy.RecallTokens = 150
	first := forwardedBy(c.prepare())
	require.NotEmpty(t, first.recalled)
	assert.Equal(t, first.body, forwardedBy(other.prepare()).body)
}

func TestALostRecallIsASweep(t *testing.T) {
	s := newStore()
	c := newChat(t).restart(s).grow(window)
	require.NotEmpty(t, c.quiz(0).recalled)
	for key := range s.Records {
		if key.Kind() == record.Overlay {
			delete(s.Records, key)
		}
	}
	f := c.restart(s).talk()
	assert.Equal(t, "reused", f.Compaction)
	assert.NotContains(t, f.body, "abridge-recall")
}

func TestTurningRecallOffTakesAwayTheRecallsThatStayed(t *testing.T) {
	c := newChat(t).grow(window)
	require.NotEmpty(t, c.quiz(0).recalled)
	c.Policy.RecallTokens = 0
	assert.NotContains(t, c.quiz(1).body, "abridge-recall")
}

// think sends a user's message, and keeps a reply whose thinking is signed with the turn's number.
func (c *chat) think(turn int) forwarded {
	f := c.add(user(c.filler(40))).send()
	c.add(fmt.Sprintf(`{"role":"assistant","content":%s,"thinking_blocks":[{"type":"thinking","thinking":"Hm.","signature":"sig-%d."}]}`, quoted(c.filler(200)), turn))
	return f
}

func TestThinkingThatARewriteVoidsGoesForGoodAndLaterThinkingStays(t *testing.T) {
	s := newStore()
	c := newChat(t)
	c.BindsThinking = true
	since := 0
	for turn := range 40 {
		f := c.restart(s).think(turn)
		if f.Compaction == "new" {
			since = turn
		}
		for made := range turn {
			require.Equal(t, made >= since, strings.Contains(f.body, fmt.Sprintf("sig-%d.", made)), "turn %d, made in %d", turn, made)
		}
	}
	assert.Positive(t, since)
}

func TestThinkingIsKeptUntilTheProviderRefusesIt(t *testing.T) {
	s := newStore()
	c := newChat(t).restart(s)
	turn := 0
	for ; c.previous.Compaction != "new"; turn++ {
		c.think(turn)
	}
	require.Contains(t, c.previous.body, "sig-", "some providers refuse a call that has lost its thinking")

	refused := c.add(user("Go on.")).prepare()
	require.True(t, refused.ThinkingRefused(ctx, true))
	assert.NotContains(t, refused.Body().String(), "sig-")
	assert.True(t, refused.Gauge().ThinkingRemoved)
	assert.False(t, refused.ThinkingRefused(ctx, true), "nothing is left to remove")
	refused.Accepted(ctx)
	refused.Finish()
	c.engine.Wait()

	c.add(assistant("Yes.")).restart(s)
	assert.NotContains(t, c.think(100).body, "sig-")
	assert.Contains(t, c.think(101).body, "sig-100.")
	for ; c.previous.Compaction != "new"; turn++ {
		c.think(turn)
	}
	assert.NotContains(t, c.previous.body, "sig-", "the next cut needs no refusal")
}

func TestThinkingThatWasMadeUnderALostCheckpointIsRemoved(t *testing.T) {
	c := newChat(t)
	for turn := 0; c.previous.Compaction != "reused"; turn++ {
		c.think(turn)
	}
	c.Window.Total *= 10
	refused := c.restart(nil).add(user("Go on.")).prepare()
	require.True(t, refused.ThinkingRefused(ctx, true))
	refused.Accepted(ctx)
	refused.Finish()

	f := c.add(assistant("Yes.")).think(100)
	assert.Len(t, f.messages, len(c.messages))
	assert.NotContains(t, f.body, "sig-")
}

func TestOneBadSignatureOrARefusedCountCostsNoOtherRequestItsThinking(t *testing.T) {
	c := newChat(t)
	for turn := 0; c.previous.Compaction != "reused"; turn++ {
		c.think(turn)
	}
	other, count := c.another("other"), c.fork()
	other.think(0)
	count.Mode = compact.ModeInForce
	for refused, bound := range map[*chat]bool{other: false, count: true} {
		turn := refused.add(user("Go on.")).prepare()
		require.True(t, turn.ThinkingRefused(ctx, bound))
		assert.NotContains(t, turn.Body().String(), "sig-")
		turn.Accepted(ctx)
		turn.Finish()
	}
	previous := c.previous
	assert.True(t, c.add(user("Go on.")).send().beginsWith(previous))
}
