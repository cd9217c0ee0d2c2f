package compact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
)

func compare(t *testing.T, turn *compact.Turn) (body string, byFate map[compact.Fate][]compact.Compared, all []compact.Compared) {
	t.Cleanup(turn.Finish)
	body, byFate = turn.Body().String(), map[compact.Fate][]compact.Compared{}
	require.NotNil(t, turn.Forwarded())
	all = turn.Forwarded().Compare()
	for _, part := range all {
		byFate[part.Fate] = append(byFate[part.Fate], part)
	}
	return body, byFate, all
}

func TestAComparisonHasEveryMessageAndAgreesWithTheBody(t *testing.T) {
	eachDialect(t, func(t *testing.T, a *agent) {
		a.Window.Total = 2 * window
		a.add(a.user(task))
		a.work(3)
		body, byFate, all := compare(t, a.prepare())

		numbers := map[int]bool{}
		for _, part := range all {
			require.False(t, part.Number > 0 && numbers[part.Number], "message %d is listed twice", part.Number)
			numbers[part.Number] = true
			if part.Fate == compact.Dropped || part.Name == "Settings" {
				continue
			}
			shown := part.Forwarded
			if shown == "" {
				shown = part.Sent
			}
			for line := range strings.SplitSeq(shown, "\n") {
				if !strings.HasPrefix(line, "[") {
					require.Contains(t, body, strings.Trim(quoted(line), `"`), "of message %d", part.Number)
				}
			}
		}
		assert.Len(t, numbers, len(a.messages)+1)
		assert.NotEmpty(t, byFate[compact.Dropped])
		require.NotEmpty(t, byFate[compact.Thinned])
		assert.NotEmpty(t, byFate[compact.Thinned][0].Forwarded)
	})
}

func TestAComparisonShowsWhatWasRecalledAndTrimmed(t *testing.T) {
	const fact = "The padlock of the boathouse opens with 4172."
	c := newChat(t).grow(500).add(user("Where is the key?"), assistant(fact)).grow(2 * window)
	c.add(user("What opens the padlock of the boathouse?"))
	_, byFate, all := compare(t, c.prepare())
	assert.Contains(t, byFate[compact.Dropped], compact.Compared{Number: 12, Name: "Assistant", Fate: compact.Dropped, Sent: fact, Recalled: true})
	assert.Contains(t, all[len(all)-1].Forwarded, fact)

	_, byFate, _ = compare(t, newChat(t).add(user("Go.")).round(c.filler(2*window)).prepare())
	require.Len(t, byFate[compact.Trimmed], 1)
	assert.Contains(t, byFate[compact.Trimmed][0].Forwarded, "left out to fit")
}

func TestAComparisonShowsToolsAndNothingThatCouldBeAKey(t *testing.T) {
	c := newChat(t).grow(2 * window).add(user("Go on."))
	c.fields += `"temperature":0.5,"api_key":"secret","metadata":{"token":"secret"},"tools":[{"type":"mcp","authorization":"secret"},` +
		`{"type":"function","function":{"name":"read","description":"Reads a file.","parameters":{}}}],`
	_, _, all := compare(t, c.prepare())
	assert.Equal(t, "model: \"m\"\ntemperature: 0.5\napi_key: (not shown)\nmetadata: (not shown)", all[0].Sent)
	assert.Equal(t, "[mcp]\n[read] Reads a file. {}", all[1].Sent)
	assert.Contains(t, all[2].Forwarded, prompt+"\n\n<abridge-summary>")
}

func TestARequestThatFitsHasNoComparison(t *testing.T) {
	turn := newChat(t).add(user("Hello.")).prepare()
	defer turn.Finish()
	turn.Body()
	assert.Nil(t, turn.Forwarded())
}

func TestFirstWordsAreThePersonsOwnAndFollowTheHistory(t *testing.T) {
	c := newChat(t)
	for _, test := range []struct {
		messages []string
		want     string
	}{
		{[]string{user("<environment_context>\ncwd\n</environment_context>")}, ""},
		{[]string{user("<environment_context>\ncwd\n</environment_context>"), user("Fix\n  the test.")}, "Fix the test."},
		{[]string{user("<system-reminder>\nIt is Monday.\n</system-reminder>\nPlan a walk."), assistant("Yes."), user("Now.")}, "Plan a walk."},
		{[]string{user(strings.Repeat("語", 100))}, strings.Repeat("語", 40)},
	} {
		c.messages = test.messages
		body := []byte(c.body())
		turn := c.engine.Prepare(ctx, c.parse(body))
		release(turn, body)
		turn.Finish()
		assert.Equal(t, test.want, turn.FirstWords())
	}
}
