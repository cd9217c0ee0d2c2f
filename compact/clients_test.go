package compact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/compact/internal/chattest"
)

// compacted returns a chat whose first checkpoint has just gone into force, and that request.
func compacted(t *testing.T, store compact.Store) (*chat, *model, forwarded) {
	c := newChat(t).restart(store)
	c.Policy.RecallTokens = 0
	m := c.withModel()
	return c, m, c.talkUntilCompacted(1)
}

func TestClientsChangesThatKeepTheCheckpoint(t *testing.T) {
	for name, change := range map[string]func(*chat){
		"a new system prompt":  func(c *chat) { c.system = []string{message("developer", "It is now 09:41.")} },
		"a trailing reminder":  func(c *chat) { c.trailing = []string{message("system", "Mind the style guide.")} },
		"another ID":           func(c *chat) { c.Conversation = "renamed" },
		"a regenerated answer": func(c *chat) { c.last(1)[0] = assistant("A second try.") },
		"a rewritten question": func(c *chat) { c.last(2)[0] = user("Without the retrieved pages.") },
		"a step back":          func(c *chat) { c.messages = c.messages[:len(c.messages)-4] },
		"a cache marker":       func(c *chat) { c.messages[2] = chattest.Marked(c.messages[2]) },
	} {
		t.Run(name, func(t *testing.T) {
			c, _, first := compacted(t, nil)
			change(c)
			f := c.talk()
			assert.Equal(t, "reused", f.Compaction)
			assert.Equal(t, textOf(c.system[0])+"\n\n"+first.summary, textOf(f.messages[0]))
		})
	}
}

func TestASummaryIsNotUsedForAnotherHistoryOrCaller(t *testing.T) {
	for name, change := range map[string]func(*chat){
		"the same opening": func(c *chat) { c.messages[9] = assistant(textOf(c.messages[9]) + "!") },
		"another key":      func(c *chat) { c.scope = compact.NewScope("rotated") },
	} {
		t.Run(name, func(t *testing.T) {
			c, m, _ := compacted(t, newStore())
			theirs := account(m.calls())
			change(c)
			f := c.talk()
			assert.Equal(t, "new", f.Compaction)
			assert.Less(t, f.weight(), window)
			assert.NotContains(t, f.body, theirs)
		})
	}
}

func TestSubAgentsUnderOneIDKeepTheirOwnCheckpoints(t *testing.T) {
	agents := []*chat{newChat(t).add(user("Hello."), assistant("Hello."))}
	agents = append(agents, agents[0].fork(), agents[0].fork())
	for i, c := range agents {
		c.add(user(fmt.Sprintf("<pin>agent-%d</pin>", i)), assistant("Yes.")).grow(window).talk()
	}
	for i, c := range agents {
		f := c.ask("Go on.")
		assert.Equal(t, "reused", f.Compaction)
		for j := range agents {
			assert.Equal(t, i == j, strings.Contains(f.body, fmt.Sprint("agent-", j)))
		}
	}
}

func TestAHistoryRewoundToBeforeTheCutGoesWhole(t *testing.T) {
	c, _, _ := compacted(t, nil)
	for whole := c.messages; len(whole) > 4; whole = whole[:len(whole)-1] {
		c.messages = whole
		f := c.send()
		f.requireStrict(t)
		require.True(t, strings.HasSuffix(f.text("user", "assistant"), textOf(c.last(1)[0])))
	}
	assert.Equal(t, c.body(), c.send().body)
}

func TestTakingBackAHugeMessageBringsTheHistoryBack(t *testing.T) {
	c := newChat(t).grow(window / 2)
	require.Equal(t, "new", c.fork().ask(c.filler(window)).Compaction)
	f := c.add(user("A short question instead.")).send()
	assert.Equal(t, "none", f.Compaction)
}

func TestMemoryComesBackAfterAHugeMessage(t *testing.T) {
	c := newChat(t).add(user("<pin>The gate code is 4471.</pin>"), assistant("Noted.")).grow(window / 2)
	c.ask(c.filler(window * 95 / 100))
	assert.Contains(t, c.talk().carried, "The gate code is 4471.")
}
