package proxy_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/internal/events"
	pt "abridge/internal/providertest"
)

var withDashboard = keys{"admin.listen": "127.0.0.1:0", "admin.token": "operator"}

// dashboard asks the admin listener, with its token.
func (r *rig) dashboard(method, path string) answer {
	r.t.Helper()
	call, err := http.NewRequestWithContext(r.t.Context(), method, r.DashboardURL+"api/"+path, nil)
	require.NoError(r.t, err)
	call.Header.Set("Authorization", "Bearer operator")
	return r.send(call)
}

func refOf(chat *events.Chat) string {
	return url.Values{"scope": {chat.Scope}, "id": {chat.Conversation}}.Encode()
}

func TestAProvidersErrorIsAFailureWhateverItsStatus(t *testing.T) {
	const overloaded = `{"error":{"type":"overloaded_error","message":"private words"}}`
	type test struct {
		format      pt.Format
		reply       func(http.ResponseWriter)
		cause, code string
	}
	each(t, map[string]test{
		"in a body":      {pt.Chat, func(w http.ResponseWriter) { say(w, "application/json", overloaded) }, events.CauseErrorInReply, "overloaded_error"},
		"first event":    {pt.Chat, func(w http.ResponseWriter) { pt.Send(w, overloaded) }, events.CauseErrorInReply, "overloaded_error"},
		"after a word":   {pt.Chat, func(w http.ResponseWriter) { pt.Send(w, word); pt.Send(w, overloaded) }, events.CauseErrorInReply, "overloaded_error"},
		"with a status":  {pt.Chat, func(w http.ResponseWriter) { http.Error(w, overloaded, 529) }, events.CauseProviderError, "overloaded_error"},
		"no last event":  {pt.Messages, func(w http.ResponseWriter) { pt.Send(w, `{"type":"content_block_delta"}`) }, events.CauseStreamCut, ""},
		"no [DONE] only": {pt.Chat, func(w http.ResponseWriter) { pt.Send(w, word) }, "", ""},
	}, func(t *testing.T, c test) {
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) { c.reply(w) }))
		r.postIn(c.format, "/v1"+c.format.Path(), bodyIn(c.format, pt.Dialogue(1, 1), true))
		report := r.ended(1)
		assert.Equal(t, []string{c.cause, c.code}, []string{report.Cause, report.ProviderCode})
		assert.Equal(t, c.cause == "", report.Succeeded())
	})
}

func TestAChatThatTheProxyRefusesIsReportedAsOne(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, keys{"client_keys": "good", "limits.max_body": "2KB"})
	for i, c := range []struct {
		key, cause string
		body       []byte
	}{{"wrong", "invalid_api_key", hello}, {"good", "body_too_large", long}, {"good", "invalid_json", hello[:20]}} {
		r.post(c.body, "Authorization", "Bearer "+c.key, "X-Conversation-Id", "trip", "User-Agent", "opencode/1.0")
		report := r.ended(i + 1)
		require.NotNil(t, report.Unread, c.cause)
		assert.Equal(t, []string{c.cause, "trip", "opencode"}, []string{report.Cause, report.Unread.Conversation, report.Client})
	}
	r.do(http.MethodGet, "/v1/models", nil)
	assert.Nil(t, r.ended(4).Unread)
}

func TestAClientThatHangsUpAtTheLastEventHasNotFailed(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, onChat(func(w http.ResponseWriter, c *pt.Call) { pt.Send(w, word); pt.Send(w, "[DONE]"); g.hold(c) }))
	in, body := r.open(chatURL, helloStreamed)
	for line, err := "", error(nil); !strings.Contains(line, "[DONE]"); line, err = in.ReadString('\n') {
		require.NotErrorIs(t, err, io.EOF)
	}
	require.NoError(t, body.Close())
	assert.True(t, new(r.ended(1)).Succeeded())
}

func TestAnAbortedSummaryHasNotFailedAndItsHistoryIsMeasured(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.summaries(), known)
	compacting := inBackground(func() answer { return r.do(http.MethodPost, "/v1/compact", long, "X-Conversation-Id", "trip") })
	receive(t, g.arrived)
	r.do(http.MethodDelete, "/v1/compact", nil, "X-Conversation-Id", "trip")
	receive(t, compacting)

	call := r.calls.await(t, func(int, events.SummaryCall) bool { return true })
	assert.True(t, call.Aborted && !call.Failed)
	report := r.requests.await(t, func(_ int, e events.Request) bool { return e.Method == http.MethodPost })
	require.NotNil(t, report.Compact)
	assert.Equal(t, window, report.Compact.Window)
}

func TestTheDashboardKeepsAForwardedRequestWhileOthersReuseBuffers(t *testing.T) {
	inEveryForm(t, func(t *testing.T, f pt.Format, stream bool) {
		r := start(t, pt.Options{Window: window}, known, withDashboard)
		history := pt.Dialogue(1, longChat)
		r.turn(f, bodyIn(f, history, stream))
		path := "request?" + refOf(r.ended(1).Chat)
		first := r.dashboard(http.MethodGet, path)
		require.Equal(t, http.StatusOK, first.status)
		assert.Contains(t, first.field(`parts.#.forwarded`).Raw, "abridge-summary")
		assert.NotEmpty(t, first.field(`parts.#(fate=="dropped").sent`).Str)
		assert.Equal(t, last(t, history).Content, first.field("parts.@reverse.0.sent").Str)

		for seed := range 5 {
			r.turn(f, bodyIn(f, pt.Dialogue(seed+2, longChat), stream), "X-Compaction", "force")
		}
		assert.Equal(t, first.body, r.dashboard(http.MethodGet, path).body)

		r.dashboard(http.MethodPost, "forget?"+refOf(r.ended(1).Chat))
		assert.Equal(t, http.StatusNotFound, r.dashboard(http.MethodGet, path).status)
	})
}

func TestAWindowForgottenOnOneDashboardIsForgottenOnAllReplicas(t *testing.T) {
	namingALimit := map[string]pt.Format{"chat": pt.Chat, "messages": pt.Messages}
	each(t, namingALimit, func(t *testing.T, f pt.Format) {
		c := startCluster(t, pt.Options{Window: window}, keys{"models": `[{name: "*", window: 50000}]`}, withDashboard)
		believed := func(r *rig, nth int) int {
			r.turn(f, bodyIn(f, pt.Dialogue(2, 1), false))
			return r.ended(nth).Chat.Believed.Usable(0)
		}
		c.a.turn(f, bodyIn(f, pt.Dialogue(1, 2*longChat), false))
		chat := c.a.ended(1).Chat
		require.Equal(t, window, believed(c.b, 1))

		require.Equal(t, http.StatusNoContent, c.a.dashboard(http.MethodPost, "forget-window?model=m&api="+chat.API+"&"+refOf(chat)).status)
		c.a.awaitLog("learned context window forgotten")
		assert.Equal(t, []int{50_000, 50_000}, []int{believed(c.b, 2), believed(c.a, 2)})
	})
}
