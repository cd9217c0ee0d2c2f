package proxy_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

// fitting is a chat that has messages to drop, but no need to.
var fitting = plain(pt.Dialogue(1, 12))

func (r *rig) compact(method string, body []byte, headers ...string) answer {
	r.t.Helper()
	return r.do(method, "/v1/compact", body, append(headers, "X-Conversation-Id", "c")...)
}

func skipped(reason string) string { return `{"ok":true,"skipped":true,"reason":"` + reason + `"}` }

func TestCompactionOnRequestGoesIntoForce(t *testing.T) {
	each(t, map[string]keys{"automatic": known, "only on request": {"auto_compact": "false"}}, func(t *testing.T, settings keys) {
		r := start(t, pt.Options{}, settings)
		assert.JSONEq(t, skipped("empty"), r.compact("POST", plain(nil)).body)
		assert.JSONEq(t, skipped("nothing-to-drop"), r.compact("POST", hello).body)
		assert.JSONEq(t, `{"ok":true,"skipped":false,"summary":"`+pt.Summary+`","kept":11,"dropped":12}`, r.compact("POST", fitting).body)
		assert.JSONEq(t, skipped("nothing-to-drop"), r.compact("POST", fitting).body)
		assert.Empty(t, r.up.Chats())

		assert.Equal(t, "reused", r.chat(plain(pt.Dialogue(1, 13))).compaction())
		assert.Contains(t, r.forwarded().Messages[0].Content, pt.Summary)
	})
}

func TestGaugeOnRequestIsOnlyForItsOwnScope(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, known)
	r.chat(fitting, "X-Conversation-Id", "c", "Authorization", "mine")
	tokens := r.forwarded().Tokens
	assert.JSONEq(t, fmt.Sprintf(`{"ok":true,"known":true,"tokens":%d,"sent":%[1]d,"window":3000,"usable":3000,"level":"ok","compaction":"none","running":false,"streaming":false}`, tokens),
		r.compact("GET", nil, "Authorization", "mine").body)
	other := r.compact("GET", nil, "Authorization", "other")
	assert.Equal(t, `[true,false,0]`, other.field("[ok,known,tokens]").Raw)
}

func TestRunningCompactionIsSeenAndCanBeAborted(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.summaries(), known)
	first := inBackground(func() answer { return r.compact("POST", fitting) })
	receive(t, g.arrived)
	assert.True(t, r.compact("GET", nil).field("running").Bool())
	assert.JSONEq(t, skipped("running"), r.compact("POST", fitting).body)

	assert.JSONEq(t, `{"ok":true,"aborted":false}`, r.compact("DELETE", nil, "Authorization", "other").body)
	assert.JSONEq(t, `{"ok":true,"aborted":true}`, r.compact("DELETE", nil).body)
	receive(t, g.left)
	a := receive(t, first)
	assert.Equal(t, http.StatusConflict, a.status)
	assert.JSONEq(t, `{"ok":false,"error":"the compaction was aborted"}`, a.body)
	assert.False(t, r.compact("GET", nil).field("running").Bool())
	assert.Equal(t, "none", r.chat(fitting).compaction())
}

func TestCompactionOnRequestEndsWhenItsClientLeaves(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.summaries(), known)
	client := r.dial(head("/v1/compact", len(fitting)) + string(fitting))
	receive(t, g.arrived)
	require.NoError(t, client.Close())
	receive(t, g.left)
}

func TestCompactionOnRequestIsSkippedDuringAReply(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.streams(), known)
	stream, _ := r.open(chatURL, helloStreamed, "X-Conversation-Id", "c")
	assert.JSONEq(t, skipped("streaming"), r.compact("POST", fitting).body)
	close(g.opened)
	expect(t, stream, event(word, "[DONE]"))
	assert.EqualValues(t, 12, r.compact("POST", fitting).field("dropped").Int())
}

func TestFailedCompactionOnRequestSaysSoAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := start(t, onSummary(func(w http.ResponseWriter, _ *pt.Call) { pt.Refuse(w, 500, "down") }), known)
	a := r.compact("POST", fitting)
	assert.Equal(t, http.StatusBadGateway, a.status)
	assert.JSONEq(t, `{"ok":false,"error":"the summarizer answered 500 Internal Server Error"}`, a.body)
	assert.Equal(t, "none", r.chat(fitting).compaction())

	refused(t, r.compact("POST", []byte("{")), http.StatusBadRequest, "JSON")
	refused(t, r.compact("PUT", nil), http.StatusMethodNotAllowed, "GET, POST and DELETE")
	refused(t, r.do("GET", "/v1/compact", nil), http.StatusBadRequest, "X-Conversation-Id")
}
