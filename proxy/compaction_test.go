package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

func TestOfficialClientOutlivesTheWindow(t *testing.T) {
	const turns = 25
	each(t, map[string]bool{"plain": false, "streamed": true}, func(t *testing.T, stream bool) {
		// The provider calls a tool for each question, and answers once it has the result.
		o := on(func(c *pt.Call) bool {
			return c.IsChat() && c.Fault == nil && c.Tokens <= window && c.Messages[len(c.Messages)-1].Role == "user"
		}, func(w http.ResponseWriter, c *pt.Call) {
			choice := fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":"call%d","type":"function","function":{"name":"read_file","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`, c.Tokens)
			if c.Stream {
				pt.Send(w, `{"id":"a","choices":[{"index":0,"delta":`+choice, "[DONE]")
			} else {
				say(w, "application/json", `{"id":"a","choices":[{"index":0,"message":`+choice)
			}
		})
		o.Window = window
		r := start(t, o)
		client := openai.NewClient(option.WithBaseURL(r.BaseURL), option.WithAPIKey("k"), option.WithMaxRetries(0), option.WithHTTPClient(r.client))
		params := openai.ChatCompletionNewParams{
			Model: "m", Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "read_file"})},
		}
		ask := func(next openai.ChatCompletionMessageParamUnion) openai.ChatCompletionMessage {
			params.Messages = append(params.Messages, next)
			reply := complete(t, client, params, stream)
			params.Messages = append(params.Messages, reply.ToParam())
			return reply
		}
		for turn := range turns {
			calls := ask(openai.UserMessage(pt.Text(turn, 3))).ToolCalls
			require.Len(t, calls, 1)
			assert.Equal(t, pt.Answer, ask(openai.ToolMessage(pt.Text(turn, 14), calls[0].ID)).Content)
		}
		assert.GreaterOrEqual(t, len(r.up.Summaries()), 2)
		assert.Len(t, r.up.Chats(), 2*turns+1, "one refusal teaches the window")
		assert.Contains(t, string(r.forwarded().Tools), "read_file")
	})
}

func complete(t *testing.T, client openai.Client, params openai.ChatCompletionNewParams, streamed bool) openai.ChatCompletionMessage {
	if !streamed {
		reply, err := client.Chat.Completions.New(t.Context(), params)
		require.NoError(t, err)
		return reply.Choices[0].Message
	}
	stream := client.Chat.Completions.NewStreaming(t.Context(), params)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		require.NotEmpty(t, stream.Current().Choices)
		whole.AddChunk(stream.Current())
	}
	require.NoError(t, stream.Err())
	require.NoError(t, stream.Close())
	return whole.Choices[0].Message
}

func TestLongConversationsStayValidAndFit(t *testing.T) {
	type conversation struct {
		messages []pt.Message
		settings keys
	}
	each(t, map[string]conversation{
		"dialogue":        {pt.Dialogue(1, 45), nil},
		"tool loop":       {pt.ToolLoop(1, 30), nil},
		"extractive":      {pt.Dialogue(1, 45), keys{"summary.mode": "extractive"}},
		"summary as user": {pt.ToolLoop(2, 30), keys{"summary.role": "user"}},
	}, func(t *testing.T, c conversation) {
		r := start(t, pt.Options{Window: window, Density: 1.2}, known, c.settings)
		assert.GreaterOrEqual(t, r.play(c.messages), 2)
		assert.Len(t, r.up.Chats(), len(slices.Collect(pt.Turns(c.messages))), "none was refused")
		assert.Contains(t, string(r.forwarded().Body), c.messages[1].Content, "the first request is carried")
		assert.Equal(t, c.settings["summary.mode"] == "extractive", len(r.up.Summaries()) == 0)
	})
}

func TestHugeToolResultIsTrimmedAndSaidToBe(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{Window: window}, known)
	history := pt.ToolLoop(1, 1)
	history[len(history)-1].Content = pt.Text(1, 1000)
	assert.Equal(t, "tool-result-trimmed", r.chat(plain(history)).header.Get("X-Compaction-Adjusted"))
}

func TestSummaryIsReusedOnlyWithItsOwnScopeAndHistory(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{Window: window}, known, keys{"scope_headers": "X-OpenWebUI-User-Id,x-team"})
	caller := func(key, user, team string) []string {
		return []string{"Authorization", key, "X-OpenWebUI-User-Id", user, "X-Team", team, "X-Conversation-Id", "shared"}
	}
	edited, prompted := pt.Dialogue(1, longChat), pt.Dialogue(1, longChat)
	edited[9].Content, prompted[0].Content = "Something else.", "It is noon."

	first := caller("k", "a:b", "c")
	assert.Equal(t, "new", r.chat(long, first...).compaction())
	assert.Equal(t, "new", r.chat(long, caller("rotated", "a:b", "c")...).compaction(), "another key")
	assert.Equal(t, "new", r.chat(long, caller("k", "a", "b:c")...).compaction(), "another user")
	assert.Equal(t, "new", r.do("POST", chatURL+"?key=q", long, first...).compaction(), "a key in the query")
	assert.Equal(t, "new", r.chat(plain(edited), first...).compaction(), "the same opening")
	assert.Equal(t, "new", r.chat(plain(pt.Dialogue(2, longChat)), first...).compaction(), "a sub-agent")
	assert.NotContains(t, string(r.forwarded().Body), pt.Mark(1))

	assert.Equal(t, "reused", r.chat(long, first...).compaction(), "no other branch took its place")
	assert.Equal(t, "reused", r.chat(plain(prompted), first...).compaction(), "another system prompt")
	assert.True(t, strings.HasPrefix(r.forwarded().Messages[0].Content, "It is noon."))
}

func TestClientMayTurnCompactionOffOrForceIt(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, known)
	assert.Equal(t, "new", r.chat(long).compaction())
	assert.Equal(t, "none", r.chat(long, "X-Compaction", "off").compaction())
	assert.Equal(t, long, r.forwarded().Body)
	assert.NotContains(t, r.forwarded().HTTP.Header, "X-Compaction")

	fits := plain(pt.Dialogue(2, 12))
	assert.Equal(t, "none", r.chat(fits).compaction())
	assert.Equal(t, "new", r.chat(fits, "X-Compaction", "Force").compaction())
	assert.Equal(t, "reused", r.chat(fits).compaction())
}

func TestRefusalIsPassedOnWhenCompactionIsOff(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{Window: window})
	a := r.post(long, "X-Compaction", "off")
	assert.Equal(t, pt.Error(r.forwarded().Overflow(window)), a.body)
	assert.Len(t, r.up.Chats(), 1)
}
