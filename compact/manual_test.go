package compact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/tokens"
)

func TestCompactPutsItsSummaryInForce(t *testing.T) {
	c := newChat(t).grow(window / 2)
	c.withModel()
	outcome, err := c.compact()
	require.NoError(t, err)
	assert.Equal(t, compact.Outcome{Summary: account(1), Kept: 10, Dropped: len(c.messages) - 10, Gauge: outcome.Gauge, FirstWords: outcome.FirstWords}, outcome)
	assert.Less(t, outcome.Gauge.Tokens, outcome.Gauge.Sent)

	f := c.talk()
	assert.Equal(t, "reused", f.Compaction)
	assert.Contains(t, f.summary, account(1))
}

func (c *chat) skipped() string {
	outcome, err := c.compact()
	require.NoError(c.t, err)
	return outcome.Skipped
}

func TestCompactSaysWhyItSkips(t *testing.T) {
	c := newChat(t)
	assert.Equal(t, compact.SkipEmpty, c.skipped())
	assert.Equal(t, compact.SkipNothingToDrop, c.grow(300).skipped())

	turn := c.grow(1500).prepare()
	assert.Equal(t, compact.SkipStreaming, c.skipped())
	turn.Finish()
	assert.Empty(t, c.skipped())
	assert.Equal(t, compact.SkipNothingToDrop, c.skipped())
	assert.Equal(t, []string{"empty", "nothing-to-drop", "streaming", "nothing-to-drop"}, c.reasons(compact.EventSkipped))
}

func TestAFailedCompactChangesNothing(t *testing.T) {
	c := newChat(t).grow(window / 2)
	c.withModel().fail()
	_, err := c.compact()
	require.ErrorIs(t, err, errDown)
	assert.Equal(t, "none", c.talk().Compaction)
}

func TestAbortEndsARunningCompactionInItsScopeOnly(t *testing.T) {
	c := newChat(t).grow(window / 2)
	started, _ := c.withModel().hold()
	ended := make(chan error)
	go func() { _, err := c.compact(); ended <- err }()
	<-started

	status, known := c.engine.Status(c.scope, "chat")
	assert.True(t, known && status.Running)
	assert.Equal(t, compact.SkipRunning, c.skipped())
	assert.False(t, c.engine.Abort(compact.NewScope("other").String(), "chat"))
	assert.False(t, c.engine.Abort(c.scope.String(), "other"))

	assert.True(t, c.engine.Abort(c.scope.String(), "chat"))
	require.ErrorIs(t, <-ended, compact.ErrAborted)
	assert.False(t, c.engine.Abort(c.scope.String(), "chat"))
	assert.Equal(t, "none", c.talk().Compaction)

	c.withModel()
	c.Mode = compact.ModeForce
	assert.Contains(t, c.talk().summary, account(1), "the summarizer is not held to have failed")
}

func TestStatusFollowsTheLastRequest(t *testing.T) {
	c := newChat(t).grow(window * 8 / 10)
	_, known := c.engine.Status(c.scope, "chat")
	assert.False(t, known)

	turn := c.prepare()
	status, _ := c.engine.Status(c.scope, "chat")
	assert.True(t, status.Streaming)
	turn.Accepted(ctx)
	turn.Counted(ctx, tokens.Usage{Prompt: 3210})
	turn.Finish()

	status, _ = c.engine.Status(c.scope, "chat")
	gauge := compact.Gauge{Tokens: 3210, Sent: 3210, Window: window, Usable: window, Believed: c.Window, Level: "warn", Compaction: "none", Fixed: status.Fixed}
	assert.Equal(t, compact.Status{Gauge: gauge}, status)
	_, known = c.engine.Status(compact.NewScope("other"), "chat")
	assert.False(t, known)
}

func TestAScopeIsFoundByItsLabelAndAConversation(t *testing.T) {
	c := newChat(t)
	c.talk()
	scope, found := c.engine.ScopeOf(c.scope.String(), "chat")
	assert.True(t, found && scope == c.scope)
	for label, id := range map[string]string{c.scope.String(): "other", compact.NewScope("other").String(): "chat", "no label": "chat"} {
		_, found = c.engine.ScopeOf(label, id)
		assert.False(t, found, label)
	}
}
