package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"abridge/compact/wire"
)

func sequelOf(body string) (Sequel, error) {
	return NewSequel(func(yield func(name, value string) bool) {
		gjson.Parse(body).ForEach(func(name, value gjson.Result) bool { return yield(name.Str, " "+value.Raw) })
	})
}

func TestASequelKeepsWhatTheCacheAndTheRouteDependOn(t *testing.T) {
	for name, body := range map[string]string{
		"the prompt": `{"model":"m","messages":[],"documents":[],"verbosity":"low","chat_template_kwargs":{},"cache_control":{},"id_slot":0,"lora":[]}`,
		"tools":      `{"tools":[{"type":"function"},{"type":"custom"}],"tool_choice":"auto","parallel_tool_calls":false,"functions":[{}],"function_call":"none"}`,
		"reasoning":  `{"reasoning":{},"reasoning_effort":"high","reasoning_format":"parsed","thinking":{},"enable_thinking":true,"thinking_budget":500}`,
		"handling":   `{"provider":{"zdr":true},"store":false,"user":"u","prompt_cache_key":"k","cache_salt":"s","sovereign":true,"extra_body":{"google":{"cached_content":"c"}}}`,
		"Responses":  `{"input":[{"type":"additional_tools","tools":[{"type":"namespace"}]}],"tools":[{"type":"shell","environment":{"type":"local"}}],"text":{"verbosity":"low"}}`,
		"Messages":   `{"system":[],"tools":[{"name":"f"},{"type":"bash_20250124"}],"tool_choice":{"type":"auto"},"output_config":{"effort":"low"},"context_management":{}}`,
		"all off":    `{"response_format":{"type":"text"},"grammar":"","tool_choice":null,"enable_search":false,"files":[],"plugins":[{"id":"web","enabled":false}]}`,
	} {
		s, err := sequelOf(body)
		require.NoError(t, err, name)
		assert.Empty(t, s.Edits(nil), name)
	}
}

func TestASequelLeavesOutWhatWasMeantForOneReply(t *testing.T) {
	const body = `{"stop":["\n"],"n":2,"prediction":{},"logit_bias":{},"audio":{},"modalities":[],"temperature":2,"xtc_probability":0.5,"ignore_eos":true,
		"stream":true,"stream_options":{},"max_tokens":1,"n_predict":1,"_meta":{},"chat_id":"c","request_id":"r","continue_final_message":true,
		"include":[],"background":true,"stop_sequences":[],"safeguards":{},"thread":{}}`
	s, err := sequelOf(body)
	require.NoError(t, err)
	want := []wire.Edit{{Name: "max_tokens", Value: "9"}}
	for _, name := range gjson.Get(body, "@keys").Array() {
		if name.Str != "max_tokens" {
			want = append(want, wire.Edit{Name: name.Str})
		}
	}
	assert.Equal(t, want, s.Edits(want[:1]))
}

func TestNoSequelFollowsAChatThatForcesAFormOrLetsTheServerAct(t *testing.T) {
	for _, body := range []string{
		`{"tool_choice":"required"}`, `{"tool_choice":{"type":"function","function":{"name":"f"}}}`, `{"function_call":{"name":"f"}}`,
		`{"response_format":{"type":"json_object"}}`, `{"grammar":"root ::= x"}`, `{"guided_choice":["a"]}`, `{"extra_body":{"json_schema":{}}}`,
		`{"tools":[{"type":"function"},{"type":"mcp"}]}`, `{"tools":[{"googleSearch":{}}]}`, `{"web_search_options":{}}`, `{"plugins":[{"id":"web"}]}`,
		`{"tool_choice":{"type":"any"}}`, `{"text":{"format":{"type":"json_schema"}}}`, `{"output_config":{"format":{"type":"json_schema"}}}`, `{"mcp_servers":[{}]}`,
		`{"tools":[{"type":"web_search_20250305","name":"web_search"}]}`, `{"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]}`,
		`{"tool_ids":["t"]}`, `{"features":{"code_interpreter":true}}`, `{"venice_parameters":{"enable_web_search":"auto"}}`,
	} {
		_, err := sequelOf(body)
		assert.ErrorContains(t, err, gjson.Get(body, "@keys.0").Raw, body)
	}
}

func TestInResponsesASequelForbidsTheServersTools(t *testing.T) {
	s, err := sequelOf(`{"tools":[{"type":"web_search"}],"tool_choice":"auto","input":[]}`)
	require.NoError(t, err)
	assert.Equal(t, []wire.Edit{{Name: "tool_choice", Value: `"none"`}}, s.Edits(nil))
}

func TestASequelsCapHoldsTheAnswerAndItsReasoning(t *testing.T) {
	const prompt, answer = 32_000, 1000
	for name, c := range map[string]struct {
		body          string
		manner        Manner
		chatCap, want int
	}{
		"no window":                 {`{}`, Manner{}, 0, usualCap},
		"a chat with short replies": {`{}`, Manner{}, 16, usualCap},
		"a cap that is known":       {`{}`, Manner{}, 4096, 4096},
		"a cap that was refused":    {`{}`, Manner{most: 2000}, 0, 2000},
		"the window":                {`{}`, Manner{Window: 36_000}, 0, 3000},
		"a budget":                  {`{"thinking":{"budget_tokens":20000}}`, Manner{}, 64_000, 20_000 + usualCap},
		"a budget under the limit":  {`{"reasoning":{"max_tokens":31999}}`, Manner{}, 32_000, 32_000},
		"no room":                   {`{}`, Manner{Window: 33_500}, 0, 0},
		"no room above the budget":  {`{"thinking":{"budget_tokens":4000}}`, Manner{Window: 36_000}, 0, 0},
	} {
		s, err := sequelOf(c.body)
		require.NoError(t, err)
		if most := s.Manner(c.manner, answer, c.chatCap).Cap(prompt); c.want == 0 {
			assert.Less(t, most, s.LeastCap(answer), name)
		} else {
			assert.Equal(t, c.want, most, name)
			assert.GreaterOrEqual(t, most, s.LeastCap(answer), name)
		}
	}
}
