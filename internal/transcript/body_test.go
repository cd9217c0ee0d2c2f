package transcript_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/internal/transcript"
)

// readOne reads lines that hold a single conversation.
func readOne(t require.TestingT, lines ...string) *transcript.Conversation {
	all, err := transcript.Read(strings.NewReader(strings.Join(lines, "\n")))
	require.NoError(t, err)
	require.Len(t, all, 1)
	return all[0]
}

const (
	toolUse    = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"ls","input":{}}]}`
	toolResult = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x.go"}]}`
	callItem   = `{"type":"function_call","call_id":"a","name":"ls","arguments":"{}"}`
	outputItem = `{"type":"function_call_output","call_id":"a","output":"x.go"}`
)

func TestABodyKeepsItsFormat(t *testing.T) {
	for text, want := range map[string]string{
		`{"model":"claude-haiku-4-5","max_tokens":9,"messages":` + array + `}`:     "chat",
		`{"system":"x","messages":[` + hi + `,{"role":"tool","content":""}]}`:      "chat",
		`{"system":"Be brief.","messages":` + array + `}`:                          "messages",
		`{"tools":[{"name":"ls","input_schema":{}}],"messages":` + array + `}`:     "messages",
		`[{"role":"user","content":[{"type":"image","source":{"type":"url"}}]}]`:   "messages",
		"[" + hi + "," + toolUse + "," + toolResult + "]":                          "messages",
		hi + "\n" + toolUse + "\n" + toolResult:                                    "messages",
		`{"custom_id":"1","params":{"system":"x","messages":` + array + `}}`:       "messages",
		`{"input":` + array + `}`:                                                  "responses",
		`{"model":"m","input":"Hi"}`:                                               "responses",
		`{"input":[{"id":"msg_1"},` + hi + `]}`:                                    "responses",
		"[" + hi + "," + callItem + "," + outputItem + "]":                         "responses",
		hi + "\n" + callItem + "\n" + outputItem:                                   "responses",
		`{"request":{"body":{"input":` + array + `}},"response":{"body":{"a":1}}}`: "responses",
	} {
		assert.Equal(t, want, readOne(t, text).Format.Layout().Name, text)
	}
}

func TestABodyKeepsItsOtherFields(t *testing.T) {
	for _, list := range []string{"messages", "input"} {
		c := readOne(t, `{"model":"m","tools":[],"`+list+`":`+array+`,"probes":[{"evidence":[0]}]}`)
		assert.JSONEq(t, `{"model":"m","tools":[],"probes":[{"evidence":[0]}]}`, c.Fields)
		assert.Equal(t, "m", c.Model)
	}
}

func TestALogOfRequestsIsOneConversationInEveryFormat(t *testing.T) {
	marked := `{"role":"user","content":[{"type":"text","text":"Hi","cache_control":{"type":"ephemeral"}}]}`
	c := readOne(t, `{"system":"x","messages":[`+marked+`]}`, `{"system":"x","messages":[`+hi+","+toolUse+","+toolResult+`]}`)
	assert.Equal(t, []string{hi, toolUse, toolResult}, c.Messages, "the cache marker has moved")

	c = readOne(t, `{"model":"m","input":"Hi"}`, `{"input":[`+hi+","+callItem+","+outputItem+`]}`)
	assert.Equal(t, []string{hi, callItem, outputItem}, c.Messages)
	assert.Equal(t, 1, c.Line)
}

func TestATrajectoryIsWhatTheAgentSent(t *testing.T) {
	const opening = `{"trajectory_format":"mini-swe-agent-1.1","info":{"config":{"model":{"model_name":"m"}}},"messages":[` + hi
	const exit = `,{"role":"exit","content":"Submitted"}]}`
	c := readOne(t, opening+`,{"role":"assistant","content":"Héllo","extra":{"cost":1}},`+bye+exit)
	assert.Equal(t, []string{hi, hello, bye}, c.Messages)
	assert.Equal(t, "m", c.Model)

	c = readOne(t, opening+`,{"object":"response","output":[`+callItem+`]},`+outputItem+exit)
	assert.Equal(t, []string{hi, callItem, outputItem}, c.Messages)
	assert.Equal(t, "responses", c.Format.Layout().Name)
}
