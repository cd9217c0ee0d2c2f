package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"abridge/compact/wire"
	"abridge/internal/transcript"
)

// outline has a line for each message: its role, its text and its calls.
func outline(c *transcript.Conversation) (lines []string) {
	for _, raw := range c.Messages {
		m := wire.Decode(c.Format, raw)
		line := m.RoleName + ": " + m.Text()
		if calls := m.Calls(); calls != "" {
			line += "→" + calls
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAChatIsItselfAsChat(t *testing.T) {
	c := &transcript.Conversation{Format: wire.Chat}
	assert.Same(t, c, c.AsChat())
}

func TestResponsesAndMessagesGiveTheSameChat(t *testing.T) {
	for _, c := range []*transcript.Conversation{{
		Format: wire.Messages,
		Fields: `{"probes":[],"max_tokens":9,"thinking":{},"system":[{"type":"text","text":"Be brief."}],"tools":[{"name":"ls","input_schema":{"type":"object"}}]}`,
		Messages: []string{
			`{"role":"user","content":[{"type":"text","text":"Look"},{"type":"image","source":{}}]}`,
			`{"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"s"},{"type":"text","text":"Yes"},{"type":"tool_use","id":"a","name":"ls","input":{"d":1}}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x.go"},{"type":"text","text":"Stop"}]}`,
		},
	}, {
		Format: wire.Responses,
		Fields: `{"probes":[],"max_output_tokens":9,"instructions":"Be brief.","tools":[{"type":"function","name":"ls","parameters":{"type":"object"}}]}`,
		Messages: []string{
			`{"role":"user","content":[{"type":"input_text","text":"Look"},{"type":"input_image"}]}`,
			`{"type":"reasoning","encrypted_content":"e"}`,
			`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Yes"}]}`,
			`{"type":"function_call","call_id":"a","name":"ls","arguments":"{\"d\":1}"}`,
			`{"role":"user","content":"Stop"}`,
			`{"type":"function_call_output","call_id":"a","output":"x.go"}`,
		},
	}} {
		chat := c.AsChat()
		assert.Equal(t, []string{"system: Be brief.", "user: Look\n\n[image]", `assistant: Yes→ls {"d":1}`, "tool: x.go", "user: Stop"}, outline(chat))
		assert.JSONEq(t, `{"probes":[],"max_tokens":9,"tools":[{"type":"function","function":{"name":"ls","parameters":{"type":"object"}}}]}`, chat.Fields)
	}
}

func TestItemsInAnyOrderBecomeValidChatAndKeepTheirText(t *testing.T) {
	shapes := []string{
		`{"role":"user","content":"%[1]s"}`,
		`{"role":"assistant","content":"%[1]s"}`,
		`{"type":"custom_tool_call","call_id":"%[2]s","name":"patch","input":"%[1]s"}`,
		`{"type":"function_call_output","call_id":"%[2]s","output":"%[1]s"}`,
		`{"type":"mcp_call","name":"find","arguments":"{}","output":"%[1]s"}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		c := &transcript.Conversation{Format: wire.Responses, Fields: "{}"}
		for i, shape := range rapid.SliceOf(rapid.SampledFrom(shapes)).Draw(t, "items") {
			c.Messages = append(c.Messages, fmt.Sprintf(shape, fmt.Sprintf("<%d>", i), rapid.StringMatching("[ab]").Draw(t, "id")))
		}
		chat := c.AsChat()
		for i := range c.Messages {
			assert.Equal(t, 1, strings.Count(strings.Join(chat.Messages, ""), fmt.Sprintf("<%d>", i)))
		}
		var awaited []string
		used := map[string]bool{}
		for _, raw := range chat.Messages {
			if len(awaited) > 0 {
				require.Equal(t, awaited[0], gjson.Get(raw, "tool_call_id").Str)
				awaited = awaited[1:]
				continue
			}
			require.NotEqual(t, "tool", gjson.Get(raw, "role").Str)
			for _, call := range gjson.Get(raw, "tool_calls").Array() {
				id := call.Get("id").Str
				require.False(t, used[id])
				require.True(t, gjson.Valid(call.Get("function.arguments").Str))
				used[id], awaited = true, append(awaited, id)
			}
		}
		assert.Empty(t, awaited)
	})
}
