package replay

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/wire"
	"abridge/internal/transcript"
	"abridge/tokens"
)

// longChatIn is longChat with its system prompt in a field, and its texts in parts.
func longChatIn(t *testing.T, system, list, textType string) *Conversation {
	c := longChat(t, 100, 10, 4000)
	var messages []string
	for _, raw := range c.Messages[1:] {
		m := wire.Decode(wire.Chat, raw)
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":[{"type":%q,"text":%q}]}`, m.RoleName, textType, m.Text()))
	}
	prompt := wire.Decode(wire.Chat, c.Messages[0])
	all, err := transcript.Read(strings.NewReader(fmt.Sprintf(`{%q:%q,%q:[%s]}`, system, prompt.Text(), list, strings.Join(messages, ","))))
	require.NoError(t, err)
	c.Conversation = all[0]
	return c
}

func TestEveryFormatIsMeteredAlike(t *testing.T) {
	s := settings()
	s.Policy.RecallTokens = 0
	chat := run(t, s, longChat(t, 100, 10, 4000)).Conversations[0]
	for _, c := range []*Conversation{longChatIn(t, "system", "messages", "text"), longChatIn(t, "instructions", "input", "input_text")} {
		r := run(t, s, c).Conversations[0]
		t.Run(r.Format, func(t *testing.T) {
			require.NotEmpty(t, r.Compactions)
			assert.InEpsilon(t, chat.Everything.Cost, r.Everything.Cost, 0.02)
			assert.InEpsilon(t, chat.Abridged.Cost, r.Abridged.Cost, 0.05)
			compacted := map[int]bool{}
			for _, done := range r.Compactions {
				compacted[done.Turn-1] = true
			}
			for i, turn := range r.Turns[1:] {
				if compacted[i+1] {
					assert.Less(t, turn.Cached, turn.Forwarded/2, "turn %d", i+2)
					assert.Greater(t, turn.Cached, tokens.Estimate(transcript.SystemPrompt(c.Fields))-5, "the system prompt is still cached")
				} else {
					assert.InEpsilon(t, r.Turns[i].Forwarded, turn.Cached, 0.01, "turn %d", i+2)
				}
			}

			body, err := Show(t.Context(), s.Policy, c, 100)
			require.NoError(t, err)
			assert.Regexp(t, `(?s)^──── system ────\nAnswer as a gardener.*<abridge-summary>.*bed 100\?$`, Transcript(c.Format, body))
		})
	}
}

func TestResultsAreShownUnderTheirToolsInEveryFormat(t *testing.T) {
	const results = "──── tool: a ────\nOne\n\n──── tool: b ────\nTwo\n\n──── user ────\nStop"
	assert.Equal(t, "──── assistant ────\n[reasoning]\n[calls a] {}\n[calls b] {}\n\n"+results, Transcript(wire.Messages, `{"messages":[
		{"role":"assistant","content":[{"type":"thinking","thinking":"Hm"},{"type":"tool_use","id":"1","name":"a","input":{}},{"type":"tool_use","id":"2","name":"b","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"One"},{"type":"tool_result","tool_use_id":"2","content":"Two"},{"type":"text","text":"Stop"}]}]}`))
	assert.Equal(t, "──── assistant ────\n[calls a] {}\n\n──── assistant ────\n[calls b] {}\n\n"+results, Transcript(wire.Responses, `{"input":[
		{"type":"function_call","call_id":"1","name":"a","arguments":"{}"},{"type":"function_call","call_id":"2","name":"b","arguments":"{}"},
		{"type":"function_call_output","call_id":"1","output":"One"},{"type":"function_call_output","call_id":"2","output":"Two"},{"role":"user","content":"Stop"}]}`))
}
