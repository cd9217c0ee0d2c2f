package compact_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/compact/internal/chattest"
	"abridge/tokens"
)

const (
	reminder = "<system-reminder>Today is Friday.</system-reminder>"
	note     = "The user's code is 4417."
)

// working returns an agent that has just been compacted, on a new Engine with the same store.
func working(t *testing.T, own bool) (*chat, *model) {
	s := newStore()
	c := newChat(t).restart(s).add(user(reminder+"\nTidy the shed."), assistant("Yes."), message("system", note), user("Start."))
	m := c.withModel()
	if own {
		c.Continuer = m
	}
	for c.round(c.filler(200)).send().Compaction != "new" {
		continue
	}
	return c.restart(s), m
}

func replaceResult(text string) func(*chat) {
	return func(c *chat) { c.messages[5] = result("call4", text) }
}

func TestWhatAClientTidiesAwayCostsNoNewSummary(t *testing.T) {
	for name, change := range map[string]func(*chat){
		"a cleared result":         replaceResult("[Old tool result content cleared]"),
		"in other words":           replaceResult("Old environment output: (12 lines omitted)"),
		"a removed reminder":       func(c *chat) { c.messages[0] = user("Tidy the shed.") },
		"a reminder of its own":    func(c *chat) { c.messages = slices.Insert(c.messages, 0, user(reminder)) },
		"a removed system message": func(c *chat) { c.messages = slices.Delete(c.messages, 2, 3) },
		"another model":            func(c *chat) { c.fields = `"model":"other",` },
	} {
		t.Run(name, func(t *testing.T) {
			c, m := working(t, false)
			calls := m.calls()
			change(c)
			turn := c.round(c.filler(200)).prepare()
			assert.Contains(t, forwardedBy(turn).summary, account(calls))
			assert.Equal(t, calls, m.calls())
			assert.NotContains(t, strings.Join(m.prompts.all(), ""), note)
		})
	}
}

func TestWhatIsEditedOutNeverComesBack(t *testing.T) {
	for name, change := range map[string]func(*chat){
		"of a result":                              replaceResult("The shed is empty."),
		"by a word that hides it":                  replaceResult("[REDACTED]"),
		"and said to be removed":                   replaceResult("[secret removed]"),
		"of a short result that is no placeholder": replaceResult("Command output:\nPASS=<removed>"),
		"with one bare word":                       replaceResult("[removed]"),
		"of a reminder": func(c *chat) {
			c.messages[0] = user(strings.Replace(reminder, "Friday", "a day", 1) + "\nTidy the shed.")
		},
		"of a user's message":             func(c *chat) { c.messages[0] = user(reminder + "\nTidy up.") },
		"of a system message that it saw": func(c *chat) { c.messages[2] = message("system", "No code.") },
	} {
		t.Run(name, func(t *testing.T) {
			c, m := working(t, true)
			old := account(m.calls())
			require.Contains(t, c.previous.summary, old)
			change(c)
			assert.NotContains(t, c.round(c.filler(200)).send().body, old)
		})
	}
}

func TestANoteThatMovesWithEachTurnCostsNoMoreSummaries(t *testing.T) {
	summaries := func(role string) int {
		c := newChat(t)
		c.Window.Total = 2 * window
		m := c.withModel()
		for range 150 {
			sent := c.add(user(c.filler(40))).fork()
			if role != "" {
				sent.messages = slices.Insert(sent.messages, max(len(sent.messages)-4, 0), message(role, "Keep the tone light."))
			}
			sent.send()
			c.add(assistant(c.filler(60)))
		}
		return m.calls()
	}
	plain := summaries("")
	for _, role := range []string{"system", "user", "assistant"} {
		assert.LessOrEqual(t, summaries(role), plain+2, role)
	}
}

func TestAForgottenSummaryServesNoOtherModel(t *testing.T) {
	c, m := working(t, false)
	old := account(m.calls())
	_, err := c.engine.Forget(ctx, c.scope, "chat", nil)
	require.NoError(t, err)
	c.fields = `"model":"other",`
	assert.NotContains(t, c.send().body, old)
}

func TestTheChatsOwnModelReadsItsSummaryCallFromTheCache(t *testing.T) {
	for name, step := range map[string]func(*chat){
		"in a chat":      func(c *chat) { c.quiz(len(c.messages)) },
		"in a tool loop": func(c *chat) { c.round(c.filler(200)).send() },
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t).add(user("Tidy the shed."), assistant("Yes."))
			m := c.withModel()
			c.Continuer, c.caches, c.Window.Total = m, true, 3*window
			if name == "in a tool loop" {
				c.add(user("Start."))
			}
			for seen := 0; seen < 3; {
				if step(c); m.calls() == seen {
					continue
				}
				seen++
				sequel := forwardedAs(m.prompts.all()[seen-1])
				sequel.requireStrict(t)
				assert.Contains(t, textOf(sequel.last(1)[0]), "Write a summary")
				sequel.messages = sequel.messages[:len(sequel.messages)-2]
				assert.True(t, c.previous.beginsWith(sequel))
				assert.GreaterOrEqual(t, len(sequel.messages), len(c.previous.messages)-2)
			}
		})
	}
}

func TestASummaryCallTakesOverTheCacheMarkerOfTheNewestMessage(t *testing.T) {
	c := newChat(t)
	m := c.withModel()
	c.Continuer = m
	for m.calls() == 0 {
		c.fork().add(parts("user", chattest.Marked(textPart("Go on.")))).send()
		c.add(user("Go on."), assistant(c.filler(100)))
	}
	sequel := forwardedAs(m.prompts.all()[0])
	assert.Equal(t, 1, strings.Count(sequel.body, "cache_control"))
	assert.Contains(t, sequel.last(1)[0], "cache_control")
}

func TestATranscriptServesWhereTheCacheWouldNot(t *testing.T) {
	for name, arrange := range map[string]func(*chat, *model){
		"a history that is new": func(c *chat, _ *model) { c.grow(window) },
		"a provider that caches nothing": func(c *chat, _ *model) {
			c.caches, c.system = true, nil
			c.trailing = []string{message("system", "This keeps each request from beginning with the last.")}
			c.fields += `"tools":[` + quoted(c.filler(300)) + `],`
		},
		"an answer that is a tool call": func(_ *chat, m *model) {
			m.answer = func(_ context.Context, call int, prompt string) (string, error) {
				if strings.HasPrefix(prompt, "{") {
					return "", errDown
				}
				return account(call), nil
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t)
			m := c.withModel()
			c.Continuer = m
			arrange(c, m)
			assert.Contains(t, c.talkUntilCompacted(1).summary, account(m.calls()))
			assert.Contains(t, m.prompts.all()[m.calls()-1], "<abridge-transcript>")
			assert.Empty(t, c.reasons(compact.EventError))
		})
	}
}

func TestAnAgentWithLongStepsUsesItsDraftAndDoesNotWait(t *testing.T) {
	c := newChat(t).add(user("Tidy the shed."))
	c.system = []string{message("system", c.filler(window*4/10))}
	m := c.withModel()
	c.Continuer = m
	compactions := 0
	for step := range 40 {
		f := c.round(c.filler(window * (10 + step%3*5) / 100)).send()
		require.Zero(t, f.Waited, "step %d", step)
		if f.Compaction == "new" {
			compactions++
			assert.Contains(t, f.summary, "Account number")
		}
	}
	assert.Greater(t, compactions, 10)
	for i := 2; i < len(c.messages)-8; i += 2 {
		assert.Contains(t, strings.Join(m.prompts.all(), ""), textOf(c.messages[i])[:50], "no summary has seen result %d", i)
	}
}

// thrifty returns a chat in a large window, under a cap that is there to save money.
func thrifty(t *testing.T) *chat {
	c := newChat(t)
	c.withModel()
	c.Window.Total, c.Policy.MaxTokens, c.caches = 50*window, 2*window, true
	return c
}

// peak is the largest request before the first compaction.
func (c *chat) peak(question func() string) (most int) {
	for {
		f := c.add(user(question())).send()
		if f.Compaction == "new" {
			require.Zero(c.t, f.Waited)
			return most
		}
		most = f.Tokens
		c.add(assistant(c.filler(700)))
	}
}

func TestACutForMoneysSakeWaitsUntilItPays(t *testing.T) {
	statement := func() string { return "Go on." }
	cached := thrifty(t).peak(statement)
	assert.Greater(t, cached, 2*window)
	assert.Less(t, cached, 8*window)
	assert.Greater(t, thrifty(t).peak(func() string { return "What next?" }), cached, "recalls cost money too")

	for name, change := range map[string]func(*chat){
		"no cache is reported": func(c *chat) { c.caches = false },
		"the cache saves nothing": func(c *chat) {
			c.Price = tokens.Price{Input: 1, Cached: 1, CacheWrite: 1, Output: 4}
			c.SummaryPrice = c.Price
		},
		"the window is unknown":  func(c *chat) { c.Window.Total = 0 },
		"the client has a limit": func(c *chat) { c.Ceiling = 2 * window },
	} {
		c := thrifty(t)
		change(c)
		assert.Less(t, c.peak(statement), 2*window, name)
	}
}

func TestACapIsKeptToOnceTheAccountRefusesMore(t *testing.T) {
	c := thrifty(t)
	assert.False(t, c.fork().add(user("Hello.")).prepare().Throttled())
	for c.previous.Tokens <= 2*window {
		c.add(user("Go on.")).send()
		c.add(assistant(c.filler(700)))
	}
	turn := c.add(user("Go on.")).prepare()
	require.True(t, turn.Throttled())
	require.True(t, turn.Retry(ctx))
	assert.Less(t, turn.Gauge().Tokens, 2*window)
	assert.Less(t, c.another("next").peak(func() string { return "Go on." }), 2*window)
}
