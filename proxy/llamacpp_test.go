package proxy_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	pt "abridge/internal/providertest"
)

// llamaCpp gives a provider the slots that llama.cpp has by default.
func llamaCpp(o pt.Options) pt.Options {
	o.Window, o.Slots, o.Shared = window, 4, true
	return o
}

// failures counts the errors that the engine has reported.
func (r *rig) failures() (n int) {
	r.compactions.mu.Lock()
	defer r.compactions.mu.Unlock()
	for _, e := range r.compactions.entries {
		if e.Kind == compact.EventError {
			n++
		}
	}
	return n
}

func TestSummaryCallGivesWayToAChatInASharedWindow(t *testing.T) {
	each(t, map[string]keys{"reported": nil, "configured": known, "with a key for summaries": {"summary.api_key": "k"}}, func(t *testing.T, settings keys) {
		g := newGate()
		r := start(t, llamaCpp(g.summaries()), settings)
		r.chat(plain(pt.Dialogue(1, nearlyFull)))
		receive(t, g.arrived)

		r.chat(hello)
		assert.Empty(t, g.left, "a chat that fits runs beside the call")
		assert.Equal(t, "none", r.chat(streamed(pt.Dialogue(1, nearlyFull+1))).compaction())
		receive(t, g.left)

		close(g.opened)
		r.chat(long)
		assert.False(t, r.awaitEvent(compact.EventDone).Fallback)
		assert.Equal(t, r.up.Summaries()[0].Body, r.up.Summaries()[1].Body)
		assert.Zero(t, r.up.Collisions())
		assert.Zero(t, r.failures())
	})
}

func TestClientThatIsNeverIdleGetsSummariesInASharedWindow(t *testing.T) {
	each(t, forms, func(t *testing.T, form func([]pt.Message) []byte) {
		r := start(t, llamaCpp(pt.Options{}))
		r.chat(plain(pt.Dialogue(2, nearlyFull/2+4))) // long enough to wait for /props
		compactions := 0
		for history := range pt.Turns(pt.ToolLoop(1, 40)) {
			if r.chat(form(history)).compaction() == "new" {
				compactions++
				assert.Contains(t, string(r.forwarded().Body), pt.Summary)
			}
		}
		assert.Greater(t, compactions, 2)
		assert.Zero(t, r.up.Collisions())
		assert.Zero(t, r.failures())
	})
}

func TestLateSummaryRunsBesideTheCompactedChat(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, llamaCpp(g.summaries()), keys{"summary.wait": "300ms"})
	assert.Equal(t, "new", r.chat(streamed(pt.Dialogue(1, longChat))).compaction())
	assert.Equal(t, "reused", r.chat(streamed(pt.Dialogue(1, longChat+1))).compaction())
	receive(t, g.arrived)
	assert.Empty(t, g.left)
	close(g.opened)
	r.awaitEvent(compact.EventDrafted)
	assert.Zero(t, r.up.Collisions())
}

func TestSummaryShrinksToFitBesideChatsThatNeverPause(t *testing.T) {
	t.Parallel()
	g := newGate()
	o := llamaCpp(on(func(c *pt.Call) bool { return c.IsChat() && c.Stream }, func(w http.ResponseWriter, c *pt.Call) {
		pt.Send(w, word)
		g.hold(c)
	}))
	o.Window = 4 * window
	r := start(t, o)
	r.open(chatURL, streamed(pt.Dialogue(2, 70))) // it keeps about 70% of the window
	compacted := inBackground(func() answer { return r.do(http.MethodPost, "/v1/compact", plain(pt.Dialogue(1, 100))) })
	for len(compacted) == 0 {
		r.chat(with(hello, `"max_tokens":10`))
	}
	assert.Contains(t, receive(t, compacted).field("summary").Str, pt.Summary)
	assert.Zero(t, r.up.Collisions())
}

func TestSummaryCallGivesWayToAReplyThatGrows(t *testing.T) {
	t.Parallel()
	g := newGate()
	o := g.summaries()
	summaries := o.Intercept
	o.Intercept = func(w http.ResponseWriter, c *pt.Call) bool {
		if !c.IsChat() || !c.Stream {
			return summaries(w, c)
		}
		c.Reply(w, pt.Text(1, 300)) // 3,000 events
		return true
	}
	r := start(t, llamaCpp(o))
	r.chat(plain(pt.Dialogue(1, nearlyFull)))
	receive(t, g.arrived)
	r.chat(helloStreamed)
	receive(t, g.left)
	assert.Zero(t, r.failures())
}

func TestSlotsWithWindowsOfTheirOwnRunASummaryBesideAnyChat(t *testing.T) {
	each(t, map[string]int{"one": 1, "two": 2, "eight": 8}, func(t *testing.T, slots int) {
		g := newGate()
		o := g.summaries()
		o.Window, o.Slots = window, slots
		r := start(t, o)
		r.chat(plain(pt.Dialogue(1, nearlyFull)))
		receive(t, g.arrived)
		r.chat(plain(pt.Dialogue(1, nearlyFull+1)))
		close(g.opened)
		r.awaitEvent(compact.EventDrafted)
		assert.Empty(t, g.left)

		usual := start(t, pt.Options{Window: window}, known)
		usual.chat(plain(pt.Dialogue(1, nearlyFull)))
		usual.awaitEvent(compact.EventDrafted)
		assert.Equal(t, string(usual.up.Summaries()[0].Body), string(r.up.Summaries()[0].Body))
	})
}

func TestCollisionGivesAwayASharedWindowAndCostsNoSummary(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{Window: window, Slots: 2, Intercept: func(w http.ResponseWriter, c *pt.Call) bool {
		if c.IsSummary() && !c.Stream {
			pt.Refuse(w, http.StatusInternalServerError, pt.Collision)
		}
		return c.IsSummary() && !c.Stream
	}})
	r.chat(long)
	assert.False(t, r.awaitEvent(compact.EventDone).Fallback)
	calls := r.up.Summaries()
	require.Greater(t, len(calls), 1)
	assert.Equal(t, calls[0].Messages, calls[1].Messages, "it is not taken for a refusal for length")
	assert.Zero(t, r.failures())
}

func TestConnectionToLlamaCppIsNotReusedAfterAStream(t *testing.T) {
	t.Parallel()
	r := start(t, llamaCpp(pt.Options{}))
	r.chat(long)
	assert.False(t, r.forwarded().HTTP.Close)
	assert.True(t, last(t, r.up.Summaries()).HTTP.Close)
	r.chat(helloStreamed)
	assert.True(t, r.forwarded().HTTP.Close)
}
