package proxy_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"abridge/compact"
	pt "abridge/internal/providertest"
)

var (
	formats    = map[string]pt.Format{"chat": pt.Chat, "responses": pt.Responses, "messages": pt.Messages}
	newFormats = map[string]pt.Format{"responses": pt.Responses, "messages": pt.Messages}
)

func bodyIn(f pt.Format, messages []pt.Message, stream bool) []byte {
	return pt.Request{Model: "m", Messages: messages, Stream: stream}.In(f)
}

// postIn sends a body with the headers of the format's SDK.
func (r *rig) postIn(f pt.Format, path string, body []byte, headers ...string) answer {
	r.t.Helper()
	return r.do(http.MethodPost, path, body, slices.Concat(f.Headers("key"), headers)...)
}

// turn sends a request that must get the provider's whole answer.
func (r *rig) turn(f pt.Format, body []byte, headers ...string) answer {
	r.t.Helper()
	a := r.postIn(f, "/v1"+f.Path(), body, headers...)
	reply, err := f.ReadReply(a.body)
	require.NoError(r.t, err)
	require.Equal(r.t, pt.Answer, reply.Content)
	return a
}

// inEveryForm runs a test for each format, streamed and not.
func inEveryForm(t *testing.T, test func(t *testing.T, f pt.Format, stream bool)) {
	each(t, formats, func(t *testing.T, f pt.Format) {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprint("stream=", stream), func(t *testing.T) { test(t, f, stream) })
		}
	})
}

func TestRequestThatFitsIsForwardedAsItIsAndCounted(t *testing.T) {
	inEveryForm(t, func(t *testing.T, f pt.Format, stream bool) {
		r := start(t, pt.Options{Density: 1.5}, known)
		body := pt.Request{Model: "m", Messages: pt.Dialogue(1, shortChat), Stream: stream}
		if stream && f == pt.Chat {
			body.StreamOptions = &pt.StreamOptions{IncludeUsage: true}
		}
		assert.Equal(t, window, r.turn(f, body.In(f)).number("X-Context-Window"))
		assert.Equal(t, string(body.In(f)), string(r.forwarded().Body))
		report, size := r.ended(1).Chat, r.forwarded().Tokens
		assert.Equal(t, []int{size, size}, []int{report.Usage.Prompt, report.Forwarded})
		assert.Equal(t, string(f), report.API)
	})
}

func TestToolLoopOutlivesTheWindowWithSummariesInItsOwnFormat(t *testing.T) {
	inEveryForm(t, func(t *testing.T, f pt.Format, stream bool) {
		r := start(t, pt.Options{Window: window, Cache: true}, known)
		for history := range pt.Turns(pt.ToolLoop(1, 40)) {
			r.turn(f, pt.Request{Model: "m", Messages: history, Tools: []byte(pt.Tools), Stream: stream, Marked: true}.In(f))
		}
		assert.Contains(t, string(r.forwarded().Body), pt.Summary)
		sequel := last(t, r.up.Calls((*pt.Call).IsSequel))
		assert.Greater(t, sequel.CacheRead, sequel.Tokens/2)
		for _, call := range r.up.Summaries() {
			assert.Equal(t, f, call.Format)
			assert.True(t, call.Answered(), call.Fault)
			assert.Equal(t, f == pt.Responses, gjson.GetBytes(call.Body, "store").Type == gjson.False)
		}
	})
}

func TestTranscriptHasOnlyWhatItsFormatTakes(t *testing.T) {
	type fields struct {
		format      pt.Format
		sent, asked string
	}
	each(t, map[string]fields{
		"responses": {pt.Responses, `"store":true,"user":"u","include":[],"text":{},"background":false`, `{"store":false,"user":"u"}`},
		"messages":  {pt.Messages, `"metadata":{"user_id":"u"},"safeguards":{},"output_config":{}`, `{"metadata":{"user_id":"u"}}`},
	}, func(t *testing.T, c fields) {
		r := start(t, pt.Options{Window: window}, known, keys{"summary.model": "small"})
		r.turn(c.format, with(bodyIn(c.format, pt.Dialogue(1, longChat), false), c.sent))
		assert.Contains(t, string(r.forwarded().Body), pt.Summary)
		assert.JSONEq(t, c.asked, gjson.GetBytes(last(t, r.up.Summaries()).Body, `{store,user,metadata,include,text,background,safeguards,output_config}`).Raw)
	})
}

func TestOverflowIsRecoveredFromUnseen(t *testing.T) {
	inEveryForm(t, func(t *testing.T, f pt.Format, stream bool) {
		r := start(t, pt.Options{Window: window, OverflowInStream: true})
		a := r.turn(f, bodyIn(f, pt.Dialogue(1, longChat), stream))
		assert.Equal(t, "new", a.compaction())
		assert.NotContains(t, a.body, "invalid_request_error")
		assert.LessOrEqual(t, strings.Count(a.body, "event: response.created"), 1)
	})
}

func TestOverflowAfterAPreambleIsRetriedInEveryShape(t *testing.T) {
	const failure = `"code":"context_length_exceeded","message":"Your input exceeds the context window of this model."`
	created := `{"type":"response.created","response":{"error":null,"instructions":"` + strings.Repeat("x", 100<<10) + `"}}`
	type refusal struct {
		format            pt.Format
		preamble, failure string
		after             time.Duration
	}
	each(t, map[string]refusal{
		"flat":         {pt.Responses, created, `{"type":"error",` + failure + `}`, 0},
		"nested, late": {pt.Responses, created, `{"type":"error","error":{` + failure + `}}`, 600 * time.Millisecond},
		"only failed":  {pt.Responses, created, `{"type":"response.failed","response":{"error":{` + failure + `}}}`, 0},
		"in Messages": {pt.Messages, `{"type":"message_start","message":{"usage":{"input_tokens":1}}}`,
			`{"type":"error","error":{"message":"prompt is too long: 3700 tokens > 3000 maximum"}}`, 0},
	}, func(t *testing.T, c refusal) {
		r := start(t, on(func(call *pt.Call) bool { return call.IsChat() && call.Tokens > window }, func(w http.ResponseWriter, _ *pt.Call) {
			pt.Send(w, c.preamble, c.preamble)
			time.Sleep(c.after) // as a provider that reads a long prompt
			pt.Send(w, c.failure)
		}))
		body := bodyIn(c.format, pt.Dialogue(1, longChat), true)
		assert.NotContains(t, r.turn(c.format, body).body, c.preamble)
		off := r.postIn(c.format, "/v1"+c.format.Path(), body, "X-Compaction", "off")
		assert.True(t, event(c.preamble, c.preamble, c.failure) == off.body, "a failure that stands reaches the client as it is")
	})
}

func TestLongLastEventStillGivesItsUsage(t *testing.T) {
	filler := strings.Repeat("x", 1<<20)
	streams := map[pt.Format]string{
		pt.Chat:      event(word, `{"choices":[{"delta":{"content":"`+filler+`"}}],"usage":{"prompt_tokens":77}}`, "[DONE]"),
		pt.Responses: event(`{"type":"response.output_item.added"}`, `{"response":{"output":["`+filler+`"],"usage":{"input_tokens":77}},"type":"response.completed"}`),
		pt.Messages:  event(`{"type":"content_block_start"}`, `{"type":"message_delta","a":"`+filler+`","usage":{"input_tokens":77}}`, `{"type":"message_stop"}`),
	}
	each(t, formats, func(t *testing.T, f pt.Format) {
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) { // only the last event shows that this stream is whole
			hangUpAfter(w, "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"+streams[f])
		}))
		assert.True(t, streams[f] == r.postIn(f, "/v1"+f.Path(), bodyIn(f, pt.Dialogue(1, 1), true)).body, "the reply changed")
		assert.Equal(t, 77, r.ended(1).Chat.Usage.Prompt)
		assert.Empty(t, r.ended(1).Error)
	})
}

func TestUsageSummedOverAServersToolsIsRelayedAndCompactsNothing(t *testing.T) {
	replies := map[pt.Format]string{
		pt.Responses: `{"output":[{"type":"web_search_call"}],"usage":{"input_tokens":2900}}`,
		pt.Messages:  `{"content":[],"usage":{"input_tokens":2900,"iterations":[{"type":"message","input_tokens":1400},{"type":"message","input_tokens":1500}]}}`,
	}
	each(t, newFormats, func(t *testing.T, f pt.Format) {
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) { say(w, "application/json", replies[f]) }), known)
		for turns := range 2 {
			a := r.postIn(f, "/v1"+f.Path(), bodyIn(f, pt.Dialogue(1, 11+turns), false))
			assert.Equal(t, replies[f], a.body)
			assert.Equal(t, "ok", a.header.Get("X-Context-Level"))
		}
		assert.Equal(t, 2900, r.ended(1).Chat.Usage.Prompt)
	})
}

func TestWindowIsFoundInEveryFormat(t *testing.T) {
	pages := map[string]string{
		"/v1/models": `{"data":[{"type":"model","id":"m","max_input_tokens":3000,"max_tokens":64000}],"has_more":false}`,
		"/props":     `{"default_generation_settings":{"n_ctx":3000},"total_slots":1}`,
		"/api/ps":    `{"models":[{"name":"m:latest","context_length":3000}]}`,
	}
	each(t, formats, func(t *testing.T, f pt.Format) {
		for path, page := range pages {
			o := onPath(path, func(w http.ResponseWriter, _ *pt.Call) { say(w, "application/json", page) })
			o.Window, o.Truncate = window, true
			r := start(t, o)
			require.Eventually(t, func() bool {
				return r.turn(f, bodyIn(f, pt.Dialogue(2, 1), false)).number("X-Context-Window") == window
			}, patience, 10*time.Millisecond, path)
			r.turn(f, bodyIn(f, pt.Dialogue(1, longChat), false))
			assert.False(t, r.forwarded().Truncated, path)
		}
	})
}

func TestOnlyAFormatsOwnPathsAreTurns(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, known)
	for path, turn := range map[string]bool{
		"/v1/messages?beta=true": true, "/messages": true, "/anthropic/v1/messages": true, "/responses": true, "/v1/responses/": true,
		"/openai/responses?api-version=preview": true, "/openai/v1/responses": true,
		"/v1/threads/t/messages": false, "/v1/messages/batches": false, "/v1/responses/resp_1/cancel": false,
	} {
		assert.Equal(t, turn, r.do(http.MethodPost, path, hello).compaction() != "", path)
	}

	keyed := start(t, pt.Options{}, keys{"upstream.api_key": "ours"})
	keyed.do(http.MethodPost, "/v1/surveys/responses", hello)
	assert.Empty(t, last(t, keyed.at("/v1/surveys/responses")).HTTP.Header.Get("Authorization"))
}

func TestCountSeesTheCheckpointAndIsNoTurn(t *testing.T) {
	each(t, newFormats, func(t *testing.T, f pt.Format) {
		r := start(t, pt.Options{Window: window}, known)
		body := bodyIn(f, pt.Dialogue(1, longChat), false)
		count := func() int {
			a := r.postIn(f, "/v1"+f.CountPath(), bytes.Replace(body, fmt.Appendf(nil, `"max_tokens":%d,`, pt.DefaultCap), nil, 1))
			require.Equal(t, http.StatusOK, a.status, a.body)
			return int(a.field("input_tokens").Int())
		}
		assert.Greater(t, count(), window)
		assert.Nil(t, r.ended(1).Chat)
		assert.Empty(t, r.up.Summaries())

		r.turn(f, body)
		assert.Equal(t, r.forwarded().Tokens, count())
		if f == pt.Responses {
			r.postIn(f, "/v1/responses/compact", body)
			assert.Equal(t, string(r.forwarded().Body), string(last(t, r.at("/v1/responses/compact")).Body))
		}
	})
}

func TestHistoryOnTheServerIsRelayedWithItsReason(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, known)
	body := with(bodyIn(pt.Responses, pt.Dialogue(1, longChat), false), `"previous_response_id":"resp_1"`)
	r.postIn(pt.Responses, "/v1/responses", body)
	assert.Equal(t, string(body), string(r.forwarded().Body))
	assert.NotEmpty(t, r.ended(1).Chat.Relayed)
}

func TestBodyThatCannotBeReadIsLeftToTheProvider(t *testing.T) {
	each(t, newFormats, func(t *testing.T, f pt.Format) {
		many, twice := bodyIn(f, pt.Dialogue(1, 10), false), with(bodyIn(f, pt.Dialogue(1, 1), false), `"model":"m"`)
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		_, _ = zipper.Write(twice) // to memory
		require.NoError(t, zipper.Close())

		r := start(t, pt.Options{}, keys{"limits.max_messages": "10"})
		for _, c := range []struct {
			sent, got      []byte
			encoding, kept string
		}{{many, many, "identity", ""}, {zipped.Bytes(), twice, "gzip", ""}, {many, many, "lz4", "lz4"}} {
			assert.Empty(t, r.turn(f, c.sent, "Content-Encoding", c.encoding).compaction())
			assert.Equal(t, string(c.got), string(r.forwarded().Body))
			assert.Equal(t, c.kept, r.forwarded().HTTP.Header.Get("Content-Encoding"))
		}
	})
}

func TestBodyPastTheDefaultLimitIsLeftToTheProvider(t *testing.T) {
	body := bytes.Repeat([]byte("0123456789"), 7<<20)
	r := startBefore(t, serving(t, func(w http.ResponseWriter, call *http.Request) {
		sum := crc32.NewIEEE()
		_, _ = io.Copy(sum, call.Body) // the sum shows a failure
		fmt.Fprint(w, sum.Sum32())
	}))
	for name, from := range map[string]io.Reader{"declared": bytes.NewReader(body), "in chunks": io.MultiReader(bytes.NewReader(body))} {
		assert.Equal(t, fmt.Sprint(crc32.ChecksumIEEE(body)), r.send(r.request(http.MethodPost, "/v1/responses", from)).body, name)
	}
}

func TestOwnErrorsHaveTheVendorsShape(t *testing.T) {
	each(t, formats, func(t *testing.T, f pt.Format) {
		r := start(t, onChat(func(http.ResponseWriter, *pt.Call) { panic(http.ErrAbortHandler) }), keys{"client_keys": "key", "limits.max_body": "4KB"})
		path := "/v1" + f.Path()
		for kind, a := range map[string]answer{
			"authentication_error":  r.do(http.MethodPost, path, hello),
			"invalid_request_error": r.postIn(f, path, hello, "X-Compaction", "maybe"),
			"request_too_large":     r.postIn(f, path, long),
			"api_error":             r.postIn(f, path, bodyIn(f, pt.Dialogue(1, 1), false)),
		} {
			want := fmt.Sprintf(`["error",%q]`, kind)
			if f != pt.Messages {
				want = `["abridge_proxy_error"]`
			}
			assert.Equal(t, want, a.field("[type,error.type]").Raw)
			assert.Contains(t, a.field("error.message").Str, "abridge: ")
		}
	})
}

func TestWebSocketOnResponsesIsToldToUseHTTP(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{})
	upgrade := []string{"Connection", "Upgrade", "Upgrade", "websocket"}
	refused(t, r.do(http.MethodGet, "/v1/responses", nil, upgrade...), http.StatusUpgradeRequired, "WebSocket")
	assert.Empty(t, r.at("/v1/responses"))
	r.do(http.MethodGet, "/v1/responses", nil, append(upgrade, "X-Compaction", "off")...)
	assert.Equal(t, "websocket", last(t, r.at("/v1/responses")).HTTP.Header.Get("Upgrade"))
}

func TestSubscriptionPaysForNoCallOfTheProxys(t *testing.T) {
	type login struct {
		format  pt.Format
		headers []string
	}
	each(t, map[string]login{
		"by its beta":    {pt.Messages, []string{"Authorization", "Bearer login", "Anthropic-Beta", "one, oauth-2025-04-20", "Anthropic-Version", "2023-06-01"}},
		"by its form":    {pt.Messages, []string{"Authorization", "Bearer sk-ant-oat01-login", "Anthropic-Version", "2023-06-01"}},
		"by its account": {pt.Responses, []string{"Authorization", "Bearer login", "ChatGPT-Account-ID", "a"}},
	}, func(t *testing.T, c login) {
		elsewhere := pt.Start(t, pt.Options{Record: true})
		for summarized, all := range map[bool][]keys{false: {nil}, true: {{"summary.api_key": "sk-ant-api-ours"}, {"summary.url": elsewhere.BaseURL}}} {
			for _, settings := range all {
				r := start(t, pt.Options{}, known, settings)
				assert.Equal(t, "new", r.do(http.MethodPost, "/v1"+c.format.Path(), bodyIn(c.format, pt.Dialogue(1, longChat), false), c.headers...).compaction())
				assert.Equal(t, summarized, strings.Contains(string(r.forwarded().Body), pt.Summary), settings)
				assert.Equal(t, c.headers[1], r.forwarded().HTTP.Header.Get("Authorization"))
				for _, call := range append(r.up.Calls(func(c *pt.Call) bool { return !c.IsChat() }), elsewhere.Calls(everything)...) {
					assert.NotContains(t, fmt.Sprint(call.HTTP.Header), "login")
					assert.False(t, call.IsSummary() && strings.Contains(fmt.Sprint(call.HTTP.Header), "oauth-"))
				}
			}
		}
	})
}

func TestAnotherSummarizerIsAskedInAFormatThatItServes(t *testing.T) {
	type summarizer struct {
		key     string
		serves  pt.Format
		refused int
	}
	each(t, map[string]summarizer{
		"most":           {"k", pt.Chat, 0},
		"Anthropic":      {"sk-ant-1", pt.Messages, 0},
		"only Responses": {"k", pt.Responses, 1},
		"only Messages":  {"k", pt.Messages, 2},
	}, func(t *testing.T, c summarizer) {
		for _, f := range pt.Formats {
			unserved := func(call *pt.Call) bool { return call.IsSummary() && call.Format != c.serves }
			o := on(unserved, func(w http.ResponseWriter, _ *pt.Call) { pt.Refuse(w, http.StatusNotFound, "no such path") })
			o.Record = true
			other := pt.Start(t, o)
			r := start(t, pt.Options{}, known, keys{"summary.url": other.BaseURL, "summary.api_key": c.key})
			for seed := range 2 {
				r.turn(f, bodyIn(f, pt.Dialogue(seed, longChat), false))
				assert.Contains(t, string(r.forwarded().Body), pt.Summary)
			}
			assert.Len(t, other.Calls(unserved), c.refused)
			header := c.serves.Headers(c.key)
			assert.Equal(t, header[1], last(t, other.Summaries()).HTTP.Header.Get(header[0]))
		}
	})
}

func TestCompactAndForgetTakeEveryFormat(t *testing.T) {
	each(t, formats, func(t *testing.T, f pt.Format) {
		r := start(t, pt.Options{}, known)
		body := bodyIn(f, pt.ToolLoop(1, 8), false)
		assert.Equal(t, pt.Summary, r.postIn(f, "/v1/compact", body).field("summary").Str)
		assert.Equal(t, f, last(t, r.up.Summaries()).Format)
		assert.Equal(t, "reused", r.turn(f, body).compaction())
		assert.Positive(t, r.postIn(f, "/v1/forget", body, "X-Conversation-Id", "another").field("deleted").Int())
		assert.Equal(t, "none", r.turn(f, body).compaction())

		assert.Equal(t, pt.Summary, r.do(http.MethodPost, "/v1/compact", body).field("summary").Str, "with no headers")
		assert.Equal(t, f, last(t, r.up.Summaries()).Format)
	})
}

func TestMetaCompactionKeepsItsFormat(t *testing.T) {
	each(t, formats, func(t *testing.T, f pt.Format) {
		other := pt.Start(t, pt.Options{Record: true})
		r := start(t, pt.Options{}, keys{"summary.url": other.BaseURL, "summary.model": "small"})
		r.turn(f, with(bodyIn(f, pt.Dialogue(1, 1), true), `"_meta":{"compaction":true}`))
		assert.Equal(t, "small", last(t, other.Chats()).Model)
	})
}

func TestSubAgentIsAConversationOfItsOwn(t *testing.T) {
	t.Parallel()
	r, body := start(t, pt.Options{}), bodyIn(pt.Messages, pt.Dialogue(1, 1), false)
	session := []string{"X-Claude-Code-Session-Id", "s"}
	assert.Equal(t, "s", r.turn(pt.Messages, body, session...).header.Get("X-Conversation-Id"))
	assert.Equal(t, "s/a", r.turn(pt.Messages, body, append(session, "X-Claude-Code-Agent-Id", "a")...).header.Get("X-Conversation-Id"))
}

func TestProxyCompactsBeforeAClientWould(t *testing.T) {
	const ownLimit = 167_000
	body := pt.Request{Model: "claude-sonnet-4-6", Messages: pt.Dialogue(1, 1200)}.In(pt.Messages)
	type caller struct {
		keys
		agent     string
		compacted bool
	}
	each(t, map[string]caller{
		"Claude Code":              {nil, "claude-cli/2.1.358", true},
		"with a limit that is set": {keys{"thresholds.max_tokens": "500000"}, "claude-cli/2.1.358", false},
		"an SDK":                   {nil, "Anthropic/Go", false},
	}, func(t *testing.T, c caller) {
		r := start(t, pt.Options{}, c.keys)
		assert.Equal(t, c.compacted, r.turn(pt.Messages, body, "User-Agent", c.agent).compaction() == "new")
		assert.Less(t, r.ended(1).Chat.Sent, ownLimit)
		if c.compacted {
			r.awaitEvent(compact.EventDone)
		}
	})
}
