package compact_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"abridge/compact"
)

func TestNoCutSeparatesToolCallsFromTheirResults(t *testing.T) {
	c := newChat(t).add(user("Check both shelves."), calls("a", "b"), result("a", "jam"), result("b", "tea"), calls("c"), result("c", "oil"),
		assistant("Done."), user("Again."), calls("d", "e"), result("d", "jam"), result("e", "tea"))
	c.Mode = compact.ModeForce
	for keep := range len(c.messages) + 1 {
		c.Policy.KeepRecent = keep
		f := c.restart(nil).send()
		f.requireStrict(t)
		assert.GreaterOrEqual(t, len(f.messages)-1, keep)
		assert.Equal(t, c.last(3), f.last(3))
	}
}

func TestAnUnansweredCallIsLeftAsTheClientSentIt(t *testing.T) {
	c := newChat(t).grow(window).add(user("Look."), calls("lost"), user("Never mind."))
	f := c.send()
	require.Equal(t, "new", f.Compaction)
	assert.Equal(t, c.last(3)[:2], f.last(3)[:2])
}

func TestALongToolLoopIsCutInsideAndKeepsItsTask(t *testing.T) {
	for name, after := range map[string][]string{"plain": nil, "a reminder after each result": {message("system", "Stay on task.")}} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t).add(user("Count every jar in the cellar."))
			for range 200 {
				c.round(c.filler(40)).add(after...)
			}
			f := c.send()
			f.requireStrict(t)
			assert.Less(t, f.weight(), window*3/4)
			assert.True(t, strings.HasPrefix(textOf(f.messages[1]), "Count every jar in the cellar."))
			assert.Equal(t, c.last(10), f.last(10))
		})
	}
}

func TestTheNewestUserMessageIsNotCutOnAnEstimate(t *testing.T) {
	c := newChat(t).grow(1000)
	turn := c.add(user(c.filler(2 * window))).prepare()
	defer turn.Finish()
	assert.Equal(t, slices.Concat(c.system, c.last(1)), forwardedBy(turn).messages)
}

func TestCallsInAnyOrderAfterReleaseDoNoHarm(t *testing.T) {
	c := newChat(t).grow(window).add(user("Go on."))
	c.Policy = nil
	turn := c.prepare()
	turn.Release()
	turn.Accepted(ctx)
	turn.Refused(ctx, compact.Refusal{Limit: window / 2})
	assert.False(t, turn.Retry(ctx))
	assert.Empty(t, turn.Body())
	turn.Finish()
	assert.Equal(t, window/2, c.send().Window)
}

func TestOddHistoriesStayValidInEveryMode(t *testing.T) {
	long := newChat(t).filler(2 * window)
	tools := `"tools":[{"description":` + quoted(long) + `}],`
	oddities := []string{
		`null`, `7`, `"text"`, `[]`, `{}`, `{"role":"user"}`, `{"role":"user","content":null}`, `{"role":"user","content":[]}`,
		`{"role":"user","content":{"a":1}}`, `{"role":"user","content":[null,"bare",{"type":"text"}]}`, `{"role":"assistant","tool_calls":7}`,
		"{\"role\":\"user\",\"content\":\"\xff\x80 \\ud800\"}", result("nobody", long), message("system", long), message("wizard", long), assistant(long),
	}
	histories := [][]string{nil}
	for _, odd := range oddities {
		histories = append(histories, []string{odd}, []string{odd, assistant(long), odd, calls("a"), odd}, []string{user(long), odd, user("Hi."), odd})
	}
	for i, messages := range histories {
		for _, mode := range []compact.Mode{compact.ModeAuto, compact.ModeForce} {
			c := newChat(t).add(messages...)
			c.Mode, c.system, c.density, c.Policy.KeepRecent = mode, nil, 0, 1
			if i%2 == 0 {
				c.fields += tools
				c.withModel()
			}
			label := fmt.Sprintf("history %d in mode %d", i, mode)
			require.True(t, gjson.Valid(c.send().body), label)
			_, err := c.compact()
			require.NoError(t, err, label)
			require.True(t, gjson.Valid(c.send().body), label)
		}
	}
}

func TestABodyWithoutMessagesPassesAsItIs(t *testing.T) {
	c := newChat(t)
	c.Mode = compact.ModeForce
	for _, body := range []string{`{}`, `{"messages":null}`, `{"messages":{"a":1}}`, `{"messages":[` + message("system", c.filler(2*window)) + `]}`} {
		turn := c.engine.Prepare(ctx, c.parse([]byte(body)))
		assert.Equal(t, body, turn.Body().String())
		assert.Equal(t, "none", turn.Gauge().Compaction)
		turn.Finish()
	}
}

func TestAChatOfUsersAloneStillFits(t *testing.T) {
	c := newChat(t)
	for range 60 {
		assert.LessOrEqual(t, c.add(user(c.filler(window/20))).send().weight(), window*9/10)
	}
}
