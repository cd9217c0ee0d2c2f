package provider

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/tokens"
)

func TestACompletionIsGatheredFromAStream(t *testing.T) {
	var c Completion
	for _, event := range []string{
		`{"choices":[{"delta":{"role":"assistant","content":null,"reasoning_content":"Hmm"}}]}`,
		`{"choices":[{"delta":{"content":"One "},"finish_reason":null}]}`,
		`{"choices":[{"delta":{"content":[{"type":"text","text":"two"}]}}]}`,
		`{"choices":[{"delta":{},"message":{"content":""},"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`,
	} {
		assert.True(t, Chat.Gather([]byte(event), &c), event)
	}
	assert.Equal(t, []string{"One two", "stop"}, []string{string(c.Text), c.Finish})
	assert.Equal(t, tokens.Usage{Prompt: 9, Completion: 2}, c.Usage)
	assert.True(t, Chat.Gather([]byte(`{"choices":[{"message":{"content":"One two"}}]}`), &c))
	assert.Equal(t, "One two", string(c.Text), "an event that repeats the whole answer adds nothing")
}

func TestUsageIsBilledWholeAndSampledByTheFirstPass(t *testing.T) {
	const (
		start     = `{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":80,"cache_creation_input_tokens":10,"output_tokens":1}}}`
		completed = `{"type":"response.completed","response":{"error":null,"output":[],"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":80}}}}`
	)
	delta := func(usage string) string { return `{"type":"message_delta","usage":{` + usage + `}}` }
	for name, c := range map[string]struct {
		api                    *API
		docs                   []string
		billed, cached, sample int
	}{
		"only at the start":  {Messages, []string{start, delta(`"input_tokens":null,"output_tokens":5`)}, 100, 80, 100},
		"zeros at the end":   {Messages, []string{start, delta(`"input_tokens":0,"cache_read_input_tokens":0`)}, 100, 80, 100},
		"one figure changes": {Messages, []string{start, delta(`"input_tokens":30`)}, 120, 80, 120},
		"a guess, cut off":   {Messages, []string{start}, 100, 80, 0},
		"a server's tool":    {Messages, []string{start, `{"content_block":{"type":"server_tool_use"}}`, delta(`"input_tokens":900`)}, 990, 80, 0},
		"the same, whole":    {Messages, []string{`{"stop_reason":"end_turn","content":[{"type":"mcp_tool_use"}],"usage":{"input_tokens":900}}`}, 900, 0, 0},
		"iterations": {Messages, []string{start, `{"content_block":{"type":"server_tool_use"}}`,
			delta(`"input_tokens":310,"iterations":[{"type":"message","input_tokens":20,"cache_read_input_tokens":80},{"type":"message","input_tokens":300}]`)}, 400, 80, 100},
		"a compaction": {Messages, []string{delta(`"input_tokens":50,"iterations":[{"type":"compaction","input_tokens":900},{"type":"message","input_tokens":50}]`)}, 950, 0, 0},
		"cleared results": {Messages, []string{start,
			`{"type":"message_delta","usage":{},"context_management":{"applied_edits":[{"type":"clear_tool_uses_20250919"}]}}`}, 100, 80, 0},
		"a response":        {Responses, []string{`{"type":"response.created","response":{"usage":null}}`, completed}, 100, 80, 100},
		"a hosted tool":     {Responses, []string{`{"type":"response.web_search_call.completed"}`, completed}, 100, 80, 0},
		"in the output":     {Responses, []string{strings.Replace(completed, "[]", `[{"type":"mcp_call"}]`, 1)}, 100, 80, 0},
		"the client's tool": {Responses, []string{strings.Replace(completed, "[]", `[{"type":"function_call"}]`, 1)}, 100, 80, 100},
	} {
		var tally Tally
		for _, doc := range c.docs {
			assert.Equal(t, strings.HasPrefix(doc, completed[:30]), c.api.ReadEvent([]byte(doc), &tally).Done, name)
		}
		assert.Equal(t, []int{c.billed, c.cached, c.sample}, []int{tally.Usage.Prompt, tally.Usage.Cached, tally.Sample().Prompt}, name)
	}
}

func TestOnlyAnAnswerThatEndsWellIsWhole(t *testing.T) {
	const (
		items  = `"output":[{"type":"reasoning","content":[{"type":"reasoning_text","text":"Hmm"}]},{"type":"message","content":[{"type":"output_text","text":"One"}]}`
		blocks = `"content":[{"type":"thinking","thinking":"Hmm"},{"type":"text","text":"One"}`
		delta  = `{"type":"response.output_text.delta","delta":"One"}`
	)
	for name, c := range map[string]struct {
		api                   *API
		docs                  []string
		cutShort, interrupted bool
	}{
		"a response":           {Responses, []string{`{"status":"completed",` + items + `]}`}, false, false},
		"repeated at the end":  {Responses, []string{delta, `{"type":"response.completed","response":{` + items + `]}}`}, false, false},
		"not repeated":         {Responses, []string{delta, `{"type":"response.completed","response":{"output":[]}}`}, false, false},
		"at its cap":           {Responses, []string{`{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},` + items + `]}`}, true, true},
		"for a new reason":     {Responses, []string{`{"status":"incomplete","incomplete_details":{"reason":"new"},` + items + `]}`}, false, true},
		"with a call":          {Responses, []string{`{"status":"completed",` + items + `,{"type":"custom_tool_call"}]}`}, false, true},
		"a message":            {Messages, []string{`{"stop_reason":"end_turn",` + blocks + `]}`}, false, false},
		"at the window's end":  {Messages, []string{`{"stop_reason":"model_context_window_exceeded",` + blocks + `]}`}, true, true},
		"a refusal":            {Messages, []string{`{"delta":{"text":"One"}}`, `{"delta":{"stop_reason":"refusal"}}`}, false, true},
		"with a tool, unnamed": {Messages, []string{`{"stop_reason":"end_turn",` + blocks + `,{"type":"tool_use"}]}`}, false, true},
	} {
		var answer Completion
		for _, doc := range c.docs {
			assert.True(t, c.api.Gather([]byte(doc), &answer), name)
		}
		assert.Equal(t, "One", string(answer.Text), name)
		assert.NotEmpty(t, answer.Finish, name)
		assert.Equal(t, []bool{c.cutShort, c.interrupted}, []bool{answer.CutShort(), answer.Interrupted()}, name)
	}
}

var wordEvents = map[*API]string{
	Chat: `data: {"id":"c1","object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":" word"},"finish_reason":null}],"usage":null}`,
	Responses: "event: response.output_text.delta\n" +
		`data: {"type":"response.output_text.delta","sequence_number":9,"item_id":"msg_1","output_index":0,"content_index":0,"delta":" word"}`,
	Messages: "event: content_block_delta\n" + `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" word"}}`,
}

func TestAWordIsRelayedUnparsed(t *testing.T) {
	for api, event := range wordEvents {
		assert.True(t, api.IsPlain([]byte(event)), api.Name)
	}
}

func BenchmarkIsPlain(b *testing.B) {
	for api, event := range wordEvents {
		b.Run(api.Name, func(b *testing.B) {
			for lines := []byte(event); b.Loop(); {
				api.IsPlain(lines)
			}
		})
	}
}

func TestAnErrorsCodeIsNeverASentenceOrAKey(t *testing.T) {
	for document, want := range map[string]string{
		`{"error":{"code":"insufficient_quota","type":"other"}}`:              "insufficient_quota",
		`{"type":"error","error":{"code":529,"type":"overloaded_error"}}`:     "overloaded_error",
		`{"type":"response.failed","response":{"error":{"code":"too_slow"}}}`: "too_slow",
		`{"error":{"code":"sk-abc123","type":"you said hello"}}`:              "",
		`Bad Gateway`: "",
	} {
		assert.Equal(t, want, ErrorCode([]byte(document)), document)
	}
}
