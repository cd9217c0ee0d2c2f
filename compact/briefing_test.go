package compact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// aiderChat opens as aider does, with a file of this weight. It returns the message that has the file.
func aiderChat(t *testing.T, weight int) (*chat, string) {
	c := newChat(t).refusePast(window)
	files := "I have *added these files to the chat* so you can go ahead and edit them.\n\nledger.txt\n```\n" + c.filler(weight) + "\n```\n"
	return c.add(
		user("Never greet anyone formally."), assistant("Ok, I will change the greeting."),
		user("I switched to a new code base. Please don't consider the above files or try to edit them any longer."), assistant("Ok."),
		user(files), assistant("Ok, any changes I propose will be to those files."),
	), files
}

func TestAidersFilesStayWholeAndItsExamplesAreNobodysWords(t *testing.T) {
	const task = "Move the orchard's ledger to the new format, and keep the totals as they are."
	for _, weight := range []int{200, window * 6 / 10} {
		c, files := aiderChat(t, weight)
		c.ask(task)
		for range 3 {
			f := c.talkUntilCompacted(1)
			f.requireStrict(t)
			require.Zero(t, f.refusals)
			assert.Less(t, f.weight(), window*9/10)
			assert.Contains(t, f.text("user"), files)
			assert.Contains(t, f.carried, task)
			assert.NotRegexp(t, "new code base|greet anyone|added these files|older steps", f.carried)
		}
	}
}

func TestAiderIsRefusedRatherThanAnsweredWithoutItsFiles(t *testing.T) {
	c, files := aiderChat(t, 2*window)
	f := c.ask("Fix the totals.")
	assert.True(t, f.failed)
	assert.Contains(t, f.text("user"), files)
}

func TestAidersChangingMapCostsNoNewSummary(t *testing.T) {
	const opening = "Here are summaries of some files present in my git repository.\n\n"
	c := newChat(t).restart(newStore()).add(user(opening+"shed.py"), assistant("Ok."))
	m := c.withModel()
	c.talkUntilCompacted(1)
	calls := m.calls()
	c.messages[0] = user(opening + "orchard.py")
	turn := c.add(user("Go on.")).prepare()
	assert.Contains(t, forwardedBy(turn).text("user"), "orchard.py")
	assert.Contains(t, forwardedBy(turn).summary, account(calls))
	assert.Equal(t, calls, m.calls())
}
