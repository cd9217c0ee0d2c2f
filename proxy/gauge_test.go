package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	pt "abridge/internal/providertest"
	"abridge/tokens"
)

func TestGaugeFollowsTheProvidersCount(t *testing.T) {
	each(t, forms, func(t *testing.T, form func([]pt.Message) []byte) {
		r := start(t, pt.Options{Density: 1.4}, known, keys{"auto_compact": "false"})
		seen := map[string]bool{}
		for history := range pt.Turns(pt.Dialogue(1, 20)) {
			a := r.chat(form(history))
			assert.Equal(t, window, a.number("X-Context-Window"))
			assert.Equal(t, "none", a.compaction())
			if len(history) > 10 {
				assert.InEpsilon(t, r.forwarded().Tokens, a.number("X-Context-Tokens"), 0.02)
			}
			share, level := float64(a.number("X-Context-Tokens"))/window, a.header.Get("X-Context-Level")
			assert.Equal(t, share > 0.75, level != "ok")
			assert.Equal(t, share > 0.9, level == "danger")
			seen[level] = true
		}
		assert.Equal(t, map[string]bool{"ok": true, "warn": true, "danger": true}, seen)
		assert.Empty(t, r.up.Summaries())
	})
}

func TestUnknownWindowIsNotGuessed(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{})
	a := r.chat(long)
	assert.Equal(t, "unknown", a.header.Get("X-Context-Level"))
	assert.NotContains(t, a.header, "X-Context-Window")
	assert.Equal(t, long, r.forwarded().Body)
}

func TestConversationIsNamedByTheClientOrItsHistory(t *testing.T) {
	t.Parallel()
	r := start(t, onChat(func(w http.ResponseWriter, c *pt.Call) { c.Reply(w, pt.Answer) }))
	id := func(body []byte, headers ...string) string {
		return r.chat(body, headers...).header.Get("X-Conversation-Id")
	}
	assert.Equal(t, "a", id(hello, "X-Conversation-Id", "a", "X-Session-Id", "b"))
	assert.Equal(t, "b", id(hello, "x-openwebui-chat-id", "b"))
	assert.Equal(t, "c", id(with(hello, `"session_id":"c"`)))
	assert.Regexp(t, `^\w+$`, id(with(hello, `"session_id":"c\r\nX-Other: 1"`)))
	assert.Less(t, len(id(hello, "X-Conversation-Id", strings.Repeat("x", 1000))), 100)
	assert.Equal(t, id(plain(pt.Dialogue(1, 1))), id(plain(pt.Dialogue(1, 5))))
	assert.NotEqual(t, id(plain(pt.Dialogue(1, 1))), id(plain(pt.Dialogue(2, 1))))
}

func TestUsageEventReachesOnlyAClientThatAskedForIt(t *testing.T) {
	type asking struct {
		fields string
		asked  bool
	}
	each(t, map[string]asking{
		"absent": {`"temperature":1`, false}, "null": {`"stream_options":null`, false},
		"false": {`"stream_options":{"include_usage":false}`, false}, "true": {`"stream_options":{"include_usage":true}`, true},
	}, func(t *testing.T, c asking) {
		r := start(t, pt.Options{})
		a := r.chat(with(helloStreamed, c.fields))
		assert.Equal(t, c.asked, strings.Contains(a.body, `"choices":[]`))
		assert.Equal(t, r.forwarded().Tokens, r.ended(1).Chat.Usage.Prompt)
	})
}

func TestOtherStreamOptionsAreKept(t *testing.T) {
	t.Parallel()
	r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) { pt.Send(w, word, "[DONE]") }))
	r.chat(with(helloStreamed, `"stream_options":{"include_obfuscation":false}`))
	assert.JSONEq(t, `{"include_obfuscation":false,"include_usage":true}`, gjson.GetBytes(r.forwarded().Body, "stream_options").Raw)
}

func TestUsageIsReadInAllItsForms(t *testing.T) {
	const counts = `{"prompt_tokens":400,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":384}}`
	counted := tokens.Usage{Prompt: 400, Cached: 384, Completion: 9, ReportsCache: true}
	type form struct {
		events []string
		want   tokens.Usage
	}
	each(t, map[string]form{
		"on every event":  {[]string{string(with([]byte(word), `"usage":{"prompt_tokens":400,"completion_tokens":1}`)), string(with([]byte(word), `"usage":`+counts))}, counted},
		"under x_groq":    {[]string{word, `{"choices":[{"finish_reason":"stop"}],"x_groq":{"usage":` + counts + `}}`}, counted},
		"in the choice":   {[]string{word, `{"choices":[{"usage":` + counts + `}]}`}, counted},
		"as input_tokens": {[]string{string(with([]byte(word), `"usage":{"input_tokens":16,"cache_read_input_tokens":384,"output_tokens":9}`))}, counted},
		"absent":          {[]string{`{"choices":[],"prompt_filter_results":[],"usage":null}`, word}, tokens.Usage{}},
		"zero":            {[]string{string(with([]byte(word), `"usage":{"prompt_tokens":0}`))}, tokens.Usage{}},
	}, func(t *testing.T, c form) {
		sent := append(c.events, "[DONE]")
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) { pt.Send(w, sent...) }))
		assert.Equal(t, event(sent...), r.chat(streamed(pt.Dialogue(1, 4))).body)
		report := r.ended(1).Chat
		assert.Equal(t, c.want, report.Usage)
		assert.InEpsilon(t, r.forwarded().Tokens, report.Forwarded, 0.2)
	})
}

func TestConversationIsCompactedSoundlyWithoutUsableUsage(t *testing.T) {
	each(t, map[string]string{"absent": `null`, "constant": `{"prompt_tokens":1}`, "absurd": `{"prompt_tokens":900000}`}, func(t *testing.T, usage string) {
		r := start(t, onChat(func(w http.ResponseWriter, c *pt.Call) {
			assert.LessOrEqual(t, c.Tokens, window)
			say(w, "application/json", fmt.Sprintf(`{"choices":[],"usage":%s}`, usage))
		}), known)
		assert.Equal(t, 1, r.play(pt.Dialogue(1, 25)))
	})
}

func TestCountFromBeforeACompactionDoesNotCauseAnother(t *testing.T) {
	t.Parallel()
	r := start(t, on(func(c *pt.Call) bool { return c.IsChat() && bytes.Contains(c.Body, []byte(pt.Summary)) },
		func(w http.ResponseWriter, _ *pt.Call) { say(w, "application/json", `{"choices":[]}`) }), known)
	assert.Equal(t, 1, r.play(pt.Dialogue(1, 25)))
}

func TestRefusedStreamOptionsAreDroppedAndRemembered(t *testing.T) {
	each(t, map[string]int{"400": 400, "422": 422}, func(t *testing.T, status int) {
		r := start(t, on(func(c *pt.Call) bool { return c.StreamOptions != nil && c.Model == "m" },
			func(w http.ResponseWriter, _ *pt.Call) { pt.Refuse(w, status, "something unrelated") }))
		r.chat(helloStreamed)
		r.chat(helloStreamed)
		assert.Len(t, r.up.Chats(), 3)
		assert.Equal(t, helloStreamed, r.forwarded().Body)

		r.chat(bytes.Replace(helloStreamed, []byte(`"m"`), []byte(`"other"`), 1))
		assert.NotNil(t, r.forwarded().StreamOptions)
	})
}

func TestOtherRefusalsDoNotCostAStreamItsUsage(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{})
	bad := with(helloStreamed, `"novel":1`)
	assert.Equal(t, http.StatusBadRequest, r.post(bad).status)
	r.chat(helloStreamed)
	assert.NotNil(t, r.forwarded().StreamOptions)

	before := len(r.up.Chats())
	assert.Equal(t, http.StatusBadRequest, r.post(bad).status)
	assert.Len(t, r.up.Chats(), before+1, "the option is known to be taken")
}

func TestStreamOptionsAreDroppedWhenAnUpstreamStopsTakingThem(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	r := start(t, on(func(c *pt.Call) bool { return c.StreamOptions != nil && asked.Add(1) > 1 },
		func(w http.ResponseWriter, _ *pt.Call) { pt.Refuse(w, 400, "Unknown parameter: 'stream_options'") }))
	for range 3 {
		r.chat(helloStreamed)
	}
	assert.EqualValues(t, 2, asked.Load())
}
