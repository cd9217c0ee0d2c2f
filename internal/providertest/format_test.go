package providertest

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// send posts to a recording Provider, and returns the call as it was read.
func send(t *testing.T, p *Provider, path string, body []byte) (c *Call, status int, reply string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, p.BaseURL+path, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := p.Client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	calls := p.Calls(func(*Call) bool { return true })
	return calls[len(calls)-1], response.StatusCode, string(text)
}

func eachFormat(t *testing.T, test func(t *testing.T, f Format)) {
	for _, f := range Formats {
		t.Run(string(f), func(t *testing.T) { test(t, f) })
	}
}

func TestAHistoryAndItsReplyAreReadAsTheyWereWritten(t *testing.T) {
	eachFormat(t, func(t *testing.T, f Format) {
		history := ToolLoop(1, 5)
		said := history[2]
		p := Start(t, Options{Record: true, Intercept: func(w http.ResponseWriter, c *Call) bool {
			c.Reply(w, said.Content, said.ToolCalls...)
			return true
		}})
		for _, stream := range []bool{false, true} {
			c, _, body := send(t, p, f.Path(), Request{Messages: history, Tools: []byte(Tools), Stream: stream}.In(f))
			require.NoError(t, c.Fault)
			assert.Equal(t, history, c.Messages)
			reply, err := f.ReadReply(body)
			require.NoError(t, err)
			assert.Equal(t, said, reply)
			_, err = f.ReadReply(body[:len(body)/3])
			assert.Error(t, err)
		}
	})
}

func TestEachFormatIsRefusedForLengthAsItsVendorDoes(t *testing.T) {
	p := Start(t, Options{Window: 500, Record: true, OverflowInStream: true})
	for f, want := range map[Format]string{Chat: "maximum context length is 500", Responses: "context_length_exceeded", Messages: "> 500 maximum"} {
		for _, stream := range []bool{false, true} {
			_, status, reply := send(t, p, f.Path(), Request{Messages: Dialogue(1, 20), Stream: stream}.In(f))
			assert.Equal(t, f == Responses && stream, status == http.StatusOK)
			assert.Contains(t, reply, want)
			_, err := f.ReadReply(reply)
			assert.Error(t, err)
		}
	}
}

func TestACountIsThatOfTheRequest(t *testing.T) {
	p := Start(t, Options{Record: true})
	for _, f := range []Format{Responses, Messages} {
		body := Request{Messages: Dialogue(1, 5)}.In(f)
		c, _, _ := send(t, p, f.Path(), body)
		body, err := sjson.DeleteBytes(body, "max_tokens")
		require.NoError(t, err)
		_, _, reply := send(t, p, f.CountPath(), body)
		assert.EqualValues(t, c.Tokens, gjson.Get(reply, "input_tokens").Int(), reply)
	}
}

func TestItemsThatOpenAIRefuses(t *testing.T) {
	const (
		user      = `{"role":"user","content":"Go."},`
		reasoning = `{"type":"reasoning","id":"rs_1","encrypted_content":"x"},`
		message   = `{"role":"assistant","id":"msg_after_rs_1","content":"Yes."},`
		call      = `{"type":"shell_call","call_id":"a"},`
		output    = `{"type":"shell_call_output","call_id":"a"},`
	)
	p := Start(t, Options{Record: true})
	for input, want := range map[string]string{
		user + reasoning + message + call + output + `{"type":"novel"},`: "",
		user + `{"type":"function_call","call_id":"a","async":true},`:    "",
		user + call:             "No tool output found",
		user + output:           "No tool call found",
		user + reasoning + user: "required following item",
		user + message + user:   "required 'reasoning' item",
		user + `{"type":"mcp_approval_response","approval_request_id":"a"},`: "No tool call found",
		user + `{"id":"msg_9"},`:                                         "not found",
		`{"type":"compaction_trigger"},` + user:                          "must be the last",
		`{"role":"user","content":[{"type":"output_text","text":"a"}]},`: "Invalid value",
	} {
		c, _, _ := send(t, p, Responses.Path(), []byte(`{"input":[`+strings.TrimSuffix(input, ",")+`]}`))
		assertFault(t, want, c)
	}
}

func TestEntriesThatAnthropicRefuses(t *testing.T) {
	const (
		text    = `{"type":"text","text":"Go."}`
		use     = `{"type":"tool_use","id":"a","name":"f","input":{}}`
		result  = `{"type":"tool_result","tool_use_id":"a"}`
		running = `{"type":"tool_result","tool_use_id":"a","status":"running"}`
		search  = `{"type":"server_tool_use","id":"s"}`
		found   = `{"type":"web_search_tool_result","tool_use_id":"s"}`
		short   = `{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}`
		long    = `{"type":"text","text":"a","cache_control":{"type":"ephemeral","ttl":"1h"}}`
	)
	by := func(role string) func(...string) string {
		return func(blocks ...string) string {
			return `{"role":"` + role + `","content":[` + strings.Join(blocks, ",") + `]},`
		}
	}
	user, assistant, system := by("user"), by("assistant"), by("system")
	p := Start(t, Options{Record: true})
	for entries, want := range map[string]string{
		user(long, short) + system(text) + assistant(use) + user(result, text) + system(text): "",
		user(text) + assistant(use) + user(running) + assistant(text) + user(result):          "",
		user(text) + assistant(search, use) + user(result) + assistant(found) + user(text):    "",
		user(text) + assistant(use) + user(result) + assistant(text) + user(result):           "unexpected `tool_use_id`",
		user(text) + assistant(use) + user(text, result):                                      "unexpected `tool_use_id`",
		user(text) + assistant(use) + user(text):                                              "without `tool_result`",
		user(text) + assistant(search, use) + user(result, text):                              "without a corresponding",
		user(text) + assistant(found) + user(text):                                            "unexpected `tool_use_id`",
		system(text) + user(text):                                                             "first message",
		user(text) + system(text) + user(text):                                                "precede an assistant",
		user(text) + assistant(text) + system(text):                                           "follow a user",
		user(text) + assistant() + user(text):                                                 "non-empty",
		user(`{"type":"text","text":" "}`):                                                    "non-whitespace",
		user(short, short, short, short, short):                                               "Found 5",
		user(short, long):                                                                     "must not come after",
	} {
		c, _, _ := send(t, p, Messages.Path(), []byte(`{"max_tokens":9,"messages":[`+strings.TrimSuffix(entries, ",")+`]}`))
		assertFault(t, want, c)
	}
}

func assertFault(t *testing.T, want string, c *Call) {
	t.Helper()
	if want == "" {
		assert.NoError(t, c.Fault, "%s", c.Body)
	} else {
		assert.ErrorContains(t, c.Fault, want, "%s", c.Body)
	}
}

func TestThinkingIsBoundToTheHistoryBeforeIt(t *testing.T) {
	p := Start(t, Options{Record: true, Thinks: true})
	history := []Message{User("Go.")}
	for range 3 {
		_, _, body := send(t, p, Messages.Path(), Request{Messages: history, Stream: true, Marked: true}.In(Messages))
		reply, err := Messages.ReadReply(body)
		require.NoError(t, err)
		history = append(history, reply, User("Go on."))
	}
	for want, edit := range map[string]func(h []Message){
		"":                       func(h []Message) { h[1].Thinking, h[6].Content = "", "Stop." },
		"different conversation": func(h []Message) { h[0].Content = "Stop." },
		"Invalid `signature`":    func(h []Message) { h[3].Thinking = "" },
		"cannot be modified":     func(h []Message) { h[5].Thinking = "Less." },
	} {
		edited := slices.Clone(history)
		edit(edited)
		c, _, _ := send(t, p, Messages.Path(), Request{Messages: edited}.In(Messages))
		assertFault(t, want, c)
	}
}

func TestTheCacheServesOnlyARequestThatExtendsAnEarlierOne(t *testing.T) {
	eachFormat(t, func(t *testing.T, f Format) {
		p := Start(t, Options{Record: true, Cache: true})
		ask := func(history []Message) *Call {
			c, _, _ := send(t, p, f.Path(), Request{Messages: history, Marked: true}.In(f))
			return c
		}
		edited := Dialogue(1, 4)
		edited[5].Content += " And more."
		first, longer, other := ask(Dialogue(1, 3)), ask(Dialogue(1, 4)), ask(edited)
		assert.True(t, longer.Extends(first))
		assert.Equal(t, first.Tokens, longer.CacheRead)
		assert.Equal(t, longer.Tokens-first.Tokens, longer.CacheWritten)
		assert.False(t, other.Extends(first))
		assert.Zero(t, other.CacheRead)
	})
}
