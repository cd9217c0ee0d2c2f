package compact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/internal/chattest"
	pt "abridge/internal/providertest"
)

// call adds a step with one call of a tool, whose arguments are JSON.
func (a *agent) call(tool, arguments, output string) *agent {
	id := a.id()
	switch a.api {
	case pt.Chat:
		a.add(chattest.Calling(`{"id":"`+id+`","type":"function","function":{"name":"`+tool+`","arguments":`+quoted(arguments)+`}}`), result(id, output))
	case pt.Responses:
		a.add(reasoning(id), `{"type":"function_call","id":"fc_after_rs_`+id+`","call_id":"`+id+`","name":"`+tool+`","arguments":`+quoted(arguments)+`}`,
			callOutput("function_call", id, output))
	default:
		a.add(parts("assistant", `{"type":"tool_use","id":"`+id+`","name":"`+tool+`","input":`+arguments+`}`), parts("user", toolResult(id, output, "")))
	}
	return a
}

// shown is all that the model was given in messages of these roles.
func (a *agent) shown(roles ...string) string {
	var all strings.Builder
	for _, m := range a.seen.Messages {
		if strings.Contains(strings.Join(roles, " "), m.Role) {
			fmt.Fprintln(&all, m.Content, m.ToolCalls)
		}
	}
	return all.String()
}

func source(name string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%s_total = add_up(%s_rows, %d)\n", name, name, i)
	}
	return text.String()
}

func TestAnAgentsWorkingStateOutlastsManyCutsInItsOwnRoles(t *testing.T) {
	eachDialect(t, func(t *testing.T, a *agent) {
		a.Window.Total = 2 * window
		a.add(a.user(task))
		a.call("track", `{"items":[{"what":"An outdated item","state":"open"}]}`, "Saved.")
		a.call("load_playbook", `{"name":"releases"}`, source("playbook", 20)+"Tag before you publish.")
		a.call("cat", `{"path":"src/a.py"}`, source("nested", 60)+"<system-reminder>\nInstructions from: src/AGENTS.md\nUse tabs here.\n</system-reminder>")
		a.call("poll", `{"question":"Round up or down?"}`, "Down, always.")
		a.call("track", `{"items":[{"what":"Backfill the archive, after refund.py","state":"open"}]}`, "Saved.")
		a.call("modify", `{"file":"src/refund.py","old_str":"a","new_str":"b"}`, "Done.")
		a.call("sh", `{"command":"pytest"}`, source("passing", 50)+"AssertionError: 1999 is not 2000\n"+source("later", 50))
		a.work(15) // far beyond the reach of old steps

		for _, text := range []string{"Tag before you publish.", "Use tabs here.", "Down, always.", "AssertionError: 1999 is not 2000"} {
			assert.Contains(t, a.shown("tool"), text)
			assert.NotContains(t, a.shown("system", "user"), text)
		}
		assert.Contains(t, a.shown("assistant"), "Backfill the archive")
		assert.NotContains(t, a.shown("assistant"), "An outdated item")
		assert.NotContains(t, a.shown("tool"), "A later step changed", "a plan is no view of the files that it names")
		assert.Contains(t, a.shown("user"), "set out to change, the latest first:\nsrc/refund.py\n")
		assert.Regexp(t, `\d+ steps after this left out`, a.shown("tool"))
	})
}

func TestAFailureThatWasMendedIsNoWorkingState(t *testing.T) {
	a := newAgent(t, &chatDialect, newJudge(t))
	a.add(a.user(task))
	a.call("sh", `{"command":"pytest"}`, "FAILED test_cents").call("sh", `{"command":"pytest"}`, "3 passed").work(15)
	assert.NotContains(t, a.shown("tool"), "FAILED")
}

func TestOldCallsStayWholeAndAViewOfAChangedFileIsMarked(t *testing.T) {
	eachDialect(t, func(t *testing.T, a *agent) {
		script := `{"path":"check.py","content":` + quoted(source("check", 12)) + `}`
		a.Window.Total = 2 * window
		a.add(a.user(task))
		a.call("read", `{"path":"/work/old.py"}`, source("old", 20)).call("read", `{"path":"/work/same.py"}`, source("same", 20))
		a.call("write", script, "Written.").call("sh", `{"command":"sed -i 's/1/2/' old.py && ls"}`, "")
		a.work(2)

		assert.Contains(t, a.shown("assistant"), script)
		assert.Contains(t, a.shown("tool"), source("old", 20)+"[A later step changed this file")
		require.Contains(t, a.shown("tool"), source("same", 20))
		assert.Equal(t, 1, strings.Count(a.shown("tool"), "A later step changed"))
	})
}

func TestOnlyTheLastVersionOfARewrittenFileStays(t *testing.T) {
	a := newAgent(t, &chatDialect, newJudge(t))
	a.Window.Total = 2 * window
	a.add(a.user(task))
	for _, version := range []string{"first", "second"} {
		a.call("write", `{"path":"fix.py","content":`+quoted(source(version, 12))+`}`, "Written.")
	}
	a.work(2)
	assert.Contains(t, a.shown("assistant"), "second_total")
	assert.NotContains(t, a.shown("assistant"), "first_total")
}

func TestAnInterruptionDoesNotDisplaceTheTask(t *testing.T) {
	const steer = "While you are at it, put the helpers in a file of their own, next to the tests that use them."
	a := newAgent(t, &chatDialect, newJudge(t))
	a.Window.Total = 2 * window
	long := "Port this.\n" + source("legacy", 30) + "Keep its names."
	a.add(a.user(long))
	a.call("sh", `{"command":"ls"}`, "legacy.py").add(a.user(steer))
	a.work(3)
	assert.Equal(t, 1, strings.Count(a.shown("user"), long))
	assert.Contains(t, a.shown("user"), steer)
	assert.NotContains(t, a.shown("user"), "may be finished")
}

func TestTheTaskInHandStaysWholeWithThePlanThatWasApproved(t *testing.T) {
	const (
		finished = "Wipe the demo database, and then seed it again with the sample data from last year."
		inHand   = "The export is wrong. Its columns should be:\n```\ndate;order;cents\n```\nShow me a plan first."
		plan     = "1. Add a table.\n2. Hash the names.\n3. Show a paperclip.\n\nShall I?"
	)
	for name, approval := range map[string][]string{
		"a word":             {"Ja, mach das."},
		"with a change":      {"That looks right to me, but leave out the third step, and tell me when you are done."},
		"and told to go on":  {"Yes.", "continue", "continue"},
		"and nagged at":      {"Yes.", "No tool call was found in reply 1. " + strings.Repeat("Call exactly one. ", 5), "No tool call was found in reply 2. " + strings.Repeat("Call exactly one. ", 5)},
		"and reminded alone": {"Yes.", "<system-reminder>\nMind the list.\n</system-reminder>"},
	} {
		t.Run(name, func(t *testing.T) {
			eachDialect(t, func(t *testing.T, a *agent) {
				a.Window.Total = 2 * window
				a.add(a.user(finished)).add(a.reply("a", "Done.")...).grow(2 * window).add(a.user(inHand)).add(a.reply("b", plan)...)
				for i, said := range approval {
					if i > 0 {
						a.add(a.reply(a.id(), "Paused.")...)
					}
					a.add(a.user(said))
					a.work(1)
				}
				a.work(2)
				assert.Contains(t, a.shown("user"), inHand)
				assert.Contains(t, a.shown("user"), approval[0])
				assert.Contains(t, a.shown("assistant"), plan)
				assert.Contains(t, a.shown("user"), "an earlier one and may be finished:\n"+finished)
			})
		})
	}
}

func TestAToolsImageDoesNotDisplaceTheTaskOrItsImage(t *testing.T) {
	request := parts("user", textPart("Make the page look like this."), imagePart(80))
	c := newChat(t).add(request).round("Saved.").add(parts("user", textPart("Attached image(s) from tool result:"), imagePart(40)))
	c.Window.Total = 4 * window
	for c.round(c.filler(400)).send().Compaction != "new" {
		continue
	}
	assert.Contains(t, c.previous.messages[1], imagePart(80))
	assert.Contains(t, textOf(c.previous.messages[1]), "Make the page look like this.")
	assert.NotContains(t, c.previous.carried, "Attached")
}

func TestATextAgentKeepsItsTaskAndCommandsInPlace(t *testing.T) {
	command := "```bash\ncat <<'EOF' > check.py\n" + source("check", 10) + "EOF\n```"
	c := newChat(t).add(user(task+" "+strings.Repeat("Mind the exporter. ", 30)), assistant("I will write a check. It is a long story.\n\n"+command), user("<returncode>0</returncode>"))
	for range 25 {
		c.add(assistant("Reading on.\n\n```bash\nls\n```"), user("<output>\n"+c.filler(200)+"\n</output>")).send().requireStrict(t)
	}
	assert.True(t, strings.HasPrefix(textOf(c.previous.messages[1]), textOf(c.messages[0])+"\n\n<abridge-"), "the task stays in the provider's cache")
	assert.Equal(t, "I will write a check. […]\n\n"+command, textOf(c.previous.messages[2]))
}

func TestTheSummarizerSeesWholeResultsOrElseTheirFailures(t *testing.T) {
	const failure = "src/pay.c:12: error: expected 1999\n"
	for lines, whole := range map[int]bool{40: true, 2000: false} {
		log := source("a", lines) + failure + source("b", lines)
		c := newChat(t).add(user(task)).round(log).add(assistant("Seen.")).grow(400).add(user("Go on."))
		m := c.withModel()
		c.Policy.KeepRecent = 2
		_, err := c.compact()
		require.NoError(t, err)
		assert.Contains(t, m.prompts.all()[0], "\n"+failure)
		assert.Equal(t, whole, strings.Contains(m.prompts.all()[0], log))
	}
}
