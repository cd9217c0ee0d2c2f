package compact_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
)

func TestAnOrdinaryChatNeverWaitsForItsSummaries(t *testing.T) {
	c := newChat(t)
	c.withModel()
	for range 120 {
		require.Zero(t, c.talk().Waited)
	}
	done := len(c.reasons(compact.EventDone))
	assert.GreaterOrEqual(t, done, 3)
	assert.LessOrEqual(t, len(c.reasons(compact.EventDrafted)), done+1, "each draft is used")
	for _, e := range c.events.all() {
		assert.False(t, e.Fallback)
	}
}

func TestADraftStartsOnlyWhenTheReplyHasEnded(t *testing.T) {
	c := newChat(t).grow(window * 8 / 10)
	m := c.withModel()
	turn := c.add(user("Go on.")).prepare()
	turn.Accepted(ctx)
	turn.Release()
	c.engine.Wait()
	assert.Zero(t, m.calls())
	turn.Finish()
	c.engine.Wait()
	assert.Positive(t, m.calls())
}

func TestNoDraftIsMadeForARequestThatFailed(t *testing.T) {
	c := newChat(t).grow(window * 8 / 10)
	m := c.withModel()
	c.add(user("Go on.")).prepare().Finish()
	c.engine.Wait()
	assert.Zero(t, m.calls())
}

func TestADraftDoesNotReadTheReleasedBody(t *testing.T) {
	c := newChat(t)
	m := c.withModel()
	c.talkUntilCompacted(2)
	for _, prompt := range m.prompts.all() {
		assert.Regexp(t, `\n(User|Assistant): The `, prompt)
		assert.NotContains(t, prompt, overwritten)
	}
}

func TestALateSummaryServesTheNextCheckpoint(t *testing.T) {
	for name, begin := range map[string]func(*chat) forwarded{
		"begun at warn":   func(c *chat) forwarded { return c.talkUntilCompacted(1) },
		"begun at danger": func(c *chat) forwarded { return c.grow(window).talk() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newChat(t)
				c.hurried = true
				m := c.withModel()
				m.window = 4 * window
				_, release := m.hold()
				first := begin(c)
				assert.Contains(t, first.summary, "- User: ")

				release()
				c.engine.Wait()
				c.hurried = false
				assert.Equal(t, first.summary, c.talk().summary, "the prefix stays")

				next := c.talkUntilCompacted(1)
				assert.Zero(t, next.Waited)
				assert.Contains(t, next.summary, account(m.calls()))
				assert.Contains(t, m.prompts.all()[1], account(1))
			})
		})
	}
}

func TestEqualRequestsShareOneSummary(t *testing.T) {
	shared := newSharedStore()
	for name, store := range map[string]compact.Store{"on one engine": nil, "across replicas": shared} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newChat(t).grow(window).add(user("Go on."))
				m := c.withModel()
				m.window, c.hurried = 4*window, true
				_, release := m.hold()
				bodies := make([]string, 6)
				var clients sync.WaitGroup
				for i := range bodies {
					client := c.fork()
					if store != nil {
						client.restart(store).engine.Accept(c.scope)
					}
					clients.Go(func() { bodies[i] = client.send().body })
				}
				synctest.Wait()
				release()
				clients.Wait()
				assert.Equal(t, 1, m.calls())
				for _, body := range bodies {
					assert.Equal(t, bodies[0], body)
				}
			})
		})
	}
}

func TestAClientThatLeavesStopsWaitingAndChangesNothing(t *testing.T) {
	c := newChat(t).grow(window).add(user("Go on."))
	started, _ := c.withModel().hold()
	leaving, leave := context.WithCancel(ctx)
	go func() { <-started; leave() }()
	c.engine.Prepare(leaving, c.parse([]byte(c.body()))).Finish()
	assert.Empty(t, c.reasons(compact.EventDone))
}

func TestASlidingWindowClientStopsPayingForSummaries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChat(t).grow(window * 3 / 2)
		m := c.withModel()
		m.window = 4 * window
		for range 20 {
			time.Sleep(time.Minute)
			c.messages = c.messages[2:]
			f := c.talk()
			assert.LessOrEqual(t, f.weight(), window)
			assert.NotEmpty(t, f.summary)
		}
		assert.LessOrEqual(t, m.calls(), 5)
		assert.Contains(t, c.reasons(compact.EventSkipped), "history-changes")
	})
}

func TestManyConversationsUnderOneKeyAllGetSummaries(t *testing.T) {
	c := newChat(t).add(user("Hello."), assistant("Hello! How can I help?"))
	c.withModel()
	for range 12 {
		other := c.fork()
		for range 20 {
			other.add(user(c.filler(180)), assistant("Noted."), user("Go on."), assistant("Noted."))
		}
		assert.Contains(t, other.talk().summary, "Account number")
	}
}

func TestAnAgentDoesNotWaitAfterAHugeResult(t *testing.T) {
	c := newChat(t)
	c.withModel()
	c.add(user("Audit the files."))
	step := func(weight int) forwarded { return c.round(c.filler(weight)).send() }
	for range 3 {
		for done := len(c.reasons(compact.EventDone)); len(c.reasons(compact.EventDone)) == done; {
			step(window / 30)
		}
		require.Zero(t, step(window/2).Waited, "no draft was due, and the few steps since the last summary are thinned")
		require.Zero(t, step(window/4).Waited)
	}
	for _, e := range c.events.all() {
		assert.False(t, e.Fallback, "no summary was late")
	}
}
