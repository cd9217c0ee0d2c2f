package compact_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"abridge/compact"
	"abridge/compact/internal/chattest"
	"abridge/tokens"
)

// call makes one call of a Turn's, whichever have come before.
func call(t *rapid.T, turn *compact.Turn, body []byte) {
	switch rapid.SampledFrom([]string{"Accepted", "Release", "Counted", "Finish", "Refused", "Retry", "Denied", "read"}).Draw(t, "method") {
	case "Accepted":
		turn.Accepted(ctx)
	case "Release":
		release(turn, body)
	case "Counted":
		turn.Counted(ctx, tokens.Usage{Prompt: turn.Gauge().Tokens * chattest.OneOf(t, 10, 13, 5, 0, 100) / 10})
	case "Finish":
		turn.Finish()
	case "Refused":
		turn.Refused(ctx, compact.Refusal{Limit: chattest.OneOf(t, 0, window/2, 4*window), Prompt: chattest.OneOf(t, 0, 2*window)})
	case "Retry":
		turn.Retry(ctx)
	case "Denied":
		turn.Denied()
	case "read":
		turn.WouldTruncate()
		turn.Overloaded()
		if forwarded := turn.Body(); forwarded != nil {
			require.True(t, gjson.Valid(forwarded.String()))
		}
	}
	summary, notes, recalled := turn.Shown()
	require.NotContains(t, summary+notes+recalled, overwritten)
}

func TestATurnsMethodsInAnyOrderLeaveNothingBehind(t *testing.T) {
	idle := newChat(t).engine
	chattest.Check(t, 25, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			c := newChat(t).restart(chattest.OneOf[compact.Store](t, nil, newStore(), newSharedStore()))
			m := c.withModel().take(1)
			c.Mode = chattest.OneOf(t, compact.ModeAuto, compact.ModeAuto, compact.ModeForce, compact.ModeOff)
			c.grow(window * chattest.OneOf(t, 80, 65, 120, 10) / 100).add(user("Where stood the kettle?"))

			// Two requests for one history overlap, so that one may find the other's job.
			bodies := [][]byte{[]byte(c.body()), []byte(c.body())}
			turns := []*compact.Turn{c.engine.Prepare(ctx, c.parse(bodies[0])), c.engine.Prepare(ctx, c.parse(bodies[1]))}
			for range rapid.IntRange(0, 24).Draw(t, "calls") {
				i := chattest.OneOf(t, 0, 1)
				call(t, turns[i], bodies[i])
			}
			if chattest.Chance(t, 1) {
				c.engine.Close()
			}
			for i, turn := range turns {
				turn.Finish()
				release(turn, bodies[i])
			}
			c.engine.Wait()

			require.Equal(t, idle.Copies(), c.engine.Copies(), "a copy's room is not given back exactly once")
			status, _ := c.engine.Status(c.scope, "chat")
			require.False(t, status.Running || status.Streaming)
			require.Empty(t, c.reasons(compact.EventError))
			for _, prompt := range m.prompts.all() {
				require.NotContains(t, prompt, overwritten)
			}
		})
	})
}
