package compact_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/compact/internal/chattest"
	"abridge/tokens"
)

func (c *chat) paste(weight int) string { return "START " + c.filler(weight) + " END" }

const shortenedPaste = `(?s)START .*left out to fit.* END$`

func TestARefusedMessageLosesItsMiddleAndStaysSo(t *testing.T) {
	for name, arrange := range map[string]func(*chat){
		"alone":                func(*chat) {},
		"after a long chat":    func(c *chat) { c.grow(2 * window).withModel() },
		"in an unknown window": func(c *chat) { c.Window = tokens.Window{} },
		"with no limit named":  func(c *chat) { c.refusal = func(int) compact.Refusal { return compact.Refusal{} } },
		"with a large cap":     func(c *chat) { c.fields += `"max_tokens":3000,` },
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t).refusePast(window)
			arrange(c)
			f := c.add(user(c.paste(3 * window))).send()
			require.False(t, f.failed)
			f.requireStrict(t)
			assert.True(t, f.Shortened && !f.Trimmed)
			assert.Regexp(t, shortenedPaste, f.text("user"))
			assert.Greater(t, f.weight(), window/2)

			again := c.send()
			assert.Equal(t, "reused", again.Compaction)
			assert.Equal(t, f.messages, again.messages)
			next := c.add(assistant("Read.")).ask("Thanks.")
			assert.Zero(t, next.refusals)
			assert.True(t, next.beginsWith(f))
		})
	}
}

func TestAMessageThatTheProviderTakesIsNotShortened(t *testing.T) {
	for name, limit := range map[string]int{"the window is wrong": 10 * window, "the cap is lowered": window} {
		c := newChat(t).refusePast(limit)
		c.fields += `"max_tokens":1000,`
		paste := c.paste(limit * 85 / 100)
		f := c.add(user(paste)).send()
		assert.False(t, f.failed, name)
		assert.Equal(t, paste, f.text("user"), name)
	}
}

func TestALoopGoesOnBehindAShortenedTask(t *testing.T) {
	c := newChat(t).refusePast(window)
	require.False(t, c.add(user(c.paste(2*window))).send().failed)
	for range 12 {
		f := c.round(c.filler(600)).send()
		require.Zero(t, f.refusals)
		require.Regexp(t, `(?s)START .*left out to fit.* END`, f.text("user"))
		require.NotContains(t, textOf(f.messages[len(f.messages)-1]), "left out")
	}
}

func TestAMessageIsShortenedAtOnceForAServerThatWouldCutItSilently(t *testing.T) {
	c := newChat(t)
	c.Window.Truncates = true
	f := c.add(user(c.paste(2 * window))).send()
	assert.Regexp(t, shortenedPaste, f.text("user"))
	assert.Less(t, f.weight(), window)
}

func TestARefusalStandsWhereTheUsersTextIsNotItsCause(t *testing.T) {
	for name, arrange := range map[string]func(*chat){
		"a system prompt": func(c *chat) { c.system = []string{message("system", c.filler(window))}; c.add(user(c.paste(200))) },
		"images": func(c *chat) {
			c.add(chattest.Parts("user", append(slices.Repeat([]string{imagePart(400)}, 8), textPart("Compare these."))...))
		},
		"no compaction is wanted": func(c *chat) { c.Mode = compact.ModeOff; c.add(user(c.paste(2 * window))) },
	} {
		c := newChat(t).refusePast(window)
		arrange(c)
		f := c.send()
		assert.True(t, f.failed, name)
		assert.NotContains(t, f.body, "left out", name)
	}
}
