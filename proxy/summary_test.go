package proxy_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"abridge/compact"
	pt "abridge/internal/providertest"
)

func TestSummaryCallInheritsNoParameterAndHoldsOnlyText(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{Window: window}, known)
	r.chat(pt.Request{Model: "m", Messages: pt.ToolLoop(1, 20), Tools: []byte(pt.Tools), Stream: true, MaxTokens: 100, Temperature: 0.5}.JSON())
	var transcript string
	for _, call := range r.up.Summaries() {
		assert.JSONEq(t, `["model","messages"]`, gjson.GetBytes(call.Body, "@keys").Raw)
		assert.Equal(t, "user", call.Messages[0].Role)
		transcript += call.Messages[0].Content
	}
	assert.Contains(t, transcript, "read_file")
}

func TestOnlyAFinishedSummaryIsUsed(t *testing.T) {
	choice := func(message, finish string) string {
		return fmt.Sprintf(`{"choices":[{"message":{%s},"finish_reason":%q}]}`, message, finish)
	}
	text := `"` + pt.Summary + `"`
	type outcome struct {
		answer string
		used   bool
	}
	each(t, map[string]outcome{
		"text":            {choice(`"content":`+text+`,"reasoning_content":"Hmm"`, "stop"), true},
		"parts":           {choice(`"content":[{"type":"thinking","thinking":"Hmm"},{"type":"text","text":`+text+`}]`, "stop"), true},
		"after reasoning": {choice(`"content":"<think>Hmm</think>`+text[1:], "stop"), true},
		"reasoning alone": {choice(`"content":null,"reasoning_content":`+text, "stop"), false},
		"cut short":       {choice(`"content":`+text, "length"), false},
		"filtered":        {choice(`"content":`+text, "content_filter"), false},
		"a tool call":     {choice(`"content":`+text, "tool_calls"), false},
		"a refusal":       {choice(`"content":"Hmm, no."`, "stop"), false},
		"an error":        {pt.Error(pt.Summary), false},
		"cut JSON":        {`{"choices":[{"message":{"content":` + text, false},
	}, func(t *testing.T, c outcome) {
		r := start(t, onSummary(func(w http.ResponseWriter, _ *pt.Call) { say(w, "application/json", c.answer) }), known)
		assert.Equal(t, "new", r.chat(long).compaction())
		assert.Equal(t, !c.used, r.awaitEvent(compact.EventDone).Fallback)
		shown := r.forwarded().Messages[0].Content
		assert.NotContains(t, shown, "Hmm")
		if c.used {
			assert.Contains(t, shown, pt.Summary)
		} else {
			assert.NotContains(t, shown, pt.Summary)
			assert.Contains(t, shown, "- Assistant: ")
		}
	})
}

func TestSummaryThatWasCutShortIsAskedForInFewerWords(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	r := start(t, on(func(c *pt.Call) bool { return c.IsSummary() && calls.Add(1) == 1 }, func(w http.ResponseWriter, _ *pt.Call) {
		say(w, "application/json", `{"choices":[{"message":{"content":"So"},"finish_reason":"length"}]}`)
	}), known)
	r.chat(long)
	assert.Contains(t, r.forwarded().Messages[0].Content, pt.Summary)
	assert.NotEqual(t, r.up.Summaries()[0].Body, r.up.Summaries()[1].Body)
}

func TestSummarizerWithASmallerWindowGetsSmallerPieces(t *testing.T) {
	t.Parallel()
	small := pt.Start(t, pt.Options{Window: 1200, Record: true})
	r := start(t, pt.Options{}, keys{"models": "[{name: m, window: 3000}]", "summary.url": small.BaseURL, "summary.model": "small"})
	r.chat(long)
	assert.Contains(t, r.forwarded().Messages[0].Content, pt.Summary)
	assert.Len(t, small.Calls(func(c *pt.Call) bool { return c.Tokens > 1200 }), 1)
}

func TestFailingSummarizerIsLeftAloneForAWhile(t *testing.T) {
	t.Parallel()
	o := onSummary(func(w http.ResponseWriter, _ *pt.Call) { pt.Refuse(w, 500, "down") })
	o.Window = window
	r := start(t, o, known)
	assert.Positive(t, r.play(pt.Dialogue(1, longChat)))
	assert.LessOrEqual(t, len(r.up.Summaries()), 2)
}

func TestHungSummarizerHoldsUpNoChat(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.summaries(), known, keys{"summary.wait": "50ms", "summary.timeout": "500ms"})
	a := r.chat(plain(pt.Dialogue(1, nearlyFull)))
	assert.Equal(t, "warn", a.header.Get("X-Context-Level"))
	assert.Zero(t, r.ended(1).Chat.Waited)

	receive(t, g.arrived)
	assert.Equal(t, "new", r.chat(long).compaction())
	assert.True(t, r.awaitEvent(compact.EventDone).Fallback)
	receive(t, g.left)
	assert.Equal(t, "summarizer", r.awaitEvent(compact.EventError).Reason)
}

func TestMetaCompactionTakesTheSummarizersRoute(t *testing.T) {
	each(t, map[string]bool{"removed": false, "forwarded": true}, func(t *testing.T, forward bool) {
		lenient := on(func(c *pt.Call) bool { return c.Model != "" }, func(w http.ResponseWriter, c *pt.Call) { c.Reply(w, pt.Summary) })
		lenient.Record = true
		summarizer := pt.Start(t, lenient)
		r := start(t, lenient, known, keys{"summary.url": summarizer.BaseURL, "summary.model": "small", "summary.forward_meta": fmt.Sprint(forward)})

		r.chat(with(helloStreamed, `"_meta":{"compaction":true}`))
		assert.Empty(t, r.up.Chats())
		r.chat(with(long, `"_meta":{"compaction":false}`))
		assert.Equal(t, "m", r.forwarded().Model)
		assert.Equal(t, forward, gjson.GetBytes(r.forwarded().Body, "_meta").Exists())
		for _, call := range []*pt.Call{last(t, summarizer.Chats()), last(t, summarizer.Summaries())} {
			assert.Equal(t, "small", call.Model)
			assert.Equal(t, forward, gjson.GetBytes(call.Body, "_meta").Exists())
			assert.Equal(t, forward, gjson.GetBytes(call.Body, "_meta.compaction").Bool())
		}
	})
}
