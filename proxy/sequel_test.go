package proxy_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/internal/events"
	pt "abridge/internal/providertest"
)

// draft sends a chat that calls for a summary ahead of need, and returns the calls that made it.
func (r *rig) draft(body []byte) []*pt.Call {
	r.t.Helper()
	r.chat(body)
	r.awaitEvent(compact.EventDrafted)
	return r.up.Summaries()
}

var warning = pt.Dialogue(1, nearlyFull)

func TestSequelRepeatsTheChatButForWhatWouldSpoilASummary(t *testing.T) {
	each(t, forms, func(t *testing.T, form func([]pt.Message) []byte) {
		const kept = handling + `,"tools":` + pt.Tools + `,"tool_choice":"auto","reasoning_effort":"low","prompt_cache_key":"k"`
		r := start(t, lenient(), known)
		calls := r.draft(with(form(warning), kept+`,"stop":"\n","n":2,"temperature":2,"_meta":{},"max_completion_tokens":5`))
		require.Len(t, calls, 1)
		sequel, chat := calls[0], r.forwarded()
		asked := len(sequel.Messages) - 1
		assert.Equal(t, chat.Messages[:asked], sequel.Messages[:asked])
		assert.Greater(t, asked, nearlyFull)

		own := fmt.Sprintf(`,"max_completion_tokens":%d`, sequel.OutputCap())
		if chat.Stream {
			own += `,"stream":true,"stream_options":{"include_usage":true}`
		}
		assert.JSONEq(t, "{"+kept+own+"}", fieldsOf(sequel))
		assert.Greater(t, sequel.OutputCap(), 200)
		assert.LessOrEqual(t, sequel.Tokens+sequel.OutputCap(), window)
	})
}

func TestOnlyTheChatsOwnModelAndKeyGetASequel(t *testing.T) {
	type setup struct {
		keys
		fields string
		sequel bool
	}
	each(t, map[string]setup{
		"named":           {keys{"summary.model": "m", "summary.api_key": "k", "upstream.api_key": "k"}, `"n":1`, true},
		"another model":   {keys{"summary.model": "small"}, `"n":1`, false},
		"another key":     {keys{"summary.api_key": "k"}, `"n":1`, false},
		"a router":        {keys{"summary.forward_meta": "true"}, `"n":1`, false},
		"a forced tool":   {nil, `"tool_choice":"required"`, false},
		"a web search":    {nil, `"web_search_options":{}`, false},
		"a large budget":  {nil, `"thinking":{"type":"enabled","budget_tokens":2500}`, false},
		"a forced format": {nil, `"response_format":{"type":"json_object"}`, false},
	}, func(t *testing.T, c setup) {
		for _, call := range start(t, lenient(), known, c.keys).draft(with(plain(warning), c.fields)) {
			assert.Equal(t, c.sequel, call.IsSequel())
		}
	})
}

func TestTranscriptFollowsASequelThatFails(t *testing.T) {
	const calling = `{"choices":[{"message":{"content":"` + pt.Summary + `","tool_calls":[{"id":"c"}]},"finish_reason":%q}]}`
	each(t, map[string]func(http.ResponseWriter){
		"a tool call":            func(w http.ResponseWriter) { say(w, "application/json", fmt.Sprintf(calling, "tool_calls")) },
		"one that ends as usual": func(w http.ResponseWriter) { say(w, "application/json", fmt.Sprintf(calling, "stop")) },
		"a refusal":              func(w http.ResponseWriter) { pt.Refuse(w, http.StatusBadRequest, "no") },
	}, func(t *testing.T, reply func(http.ResponseWriter)) {
		r := start(t, on((*pt.Call).IsSequel, func(w http.ResponseWriter, _ *pt.Call) { reply(w) }), known)
		calls := r.draft(plain(warning))
		require.Greater(t, len(calls), 1)
		assert.True(t, calls[0].IsSequel())
		assert.False(t, calls[1].IsSequel())
	})
}

func TestSequelLearnsItsCapAndReportsWhatWasCached(t *testing.T) {
	t.Parallel()
	r := start(t, on((*pt.Call).IsSequel, func(w http.ResponseWriter, c *pt.Call) {
		if gjson.GetBytes(c.Body, "max_tokens").Exists() {
			pt.Refuse(w, http.StatusBadRequest, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
			return
		}
		say(w, "application/json", `{"choices":[{"message":{"content":"`+pt.Summary+`"},"finish_reason":"stop"}],
			"usage":{"prompt_tokens":2000,"completion_tokens":50,"prompt_tokens_details":{"cached_tokens":1900}}}`)
	}), known)
	assert.Len(t, r.draft(plain(warning)), 2)
	usage := r.calls.await(t, func(int, events.SummaryCall) bool { return true }).Usage
	assert.Equal(t, []int{2000, 1900, 50}, []int{usage.Prompt, usage.Cached, usage.Completion})
}
