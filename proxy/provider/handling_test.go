package provider

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func handlingOf(body string) string {
	var members []byte
	gjson.Parse(body).ForEach(func(name, value gjson.Result) bool {
		members = AppendHandling(members, name.Str, " "+value.Raw)
		return true
	})
	return "{" + strings.TrimSuffix(string(members), ",") + "}"
}

func TestHandlingFieldsAreKeptWhole(t *testing.T) {
	for name, body := range map[string]string{
		"OpenAI":     `{"store":false,"user":"u","safety_identifier":"s","metadata":{"temperature":1},"prompt_cache_key":"k","prompt_cache_retention":"in_memory","service_tier":"flex"}`,
		"Azure":      `{"user_security_context":{"end_user_id":"u"}}`,
		"Anthropic":  `{"inference_geo":"us","workspace_id":"w"}`,
		"OpenRouter": `{"provider":{"zdr":true,"max_price":{"prompt":1}},"models":["a"],"route":"fallback","preset":"p","session_id":"s","trace":{}}`,
		"LiteLLM":    `{"no-log":true,"cache":{"no-store":true},"turn_off_message_logging":true,"guardrails":["pii"],"disable_fallbacks":true,"api_base":"b","allowed_model_region":"eu","tags":["t"]}`,
		"Vercel":     `{"providerOptions":{"gateway":{"zeroDataRetention":true,"only":["a"],"byok":{"a":[{"sessionToken":"t"}]}}}}`,
		"local":      `{"cache_salt":"s","cache_prompt":false}`,
		"no search":  `{"disable_search":true,"enable_search":false,"plugins":[{"id":"web","enabled":false}]}`,
		"unheard of": `{"sovereign":true,"jurisdiction":"ch","maxRetentionDays":0,"project_id":7,"savePrompt":false,"a\"b":{}}`,
	} {
		assert.JSONEq(t, body, handlingOf(body), name)
	}
}

func TestWhatShapesAnAnswerIsNoHandlingField(t *testing.T) {
	for name, body := range map[string]string{
		"the call's own": `{"model":"m","messages":[],"Messages":[],"stream":true,"stream_options":{},"max_tokens":1,"max_completion_tokens":null,"_meta":{},"return_progress":true}`,
		"sampling":       `{"temperature":1,"top_p":1,"n":2,"seed":null,"stop":["a"],"logit_bias":{},"logprobs":true,"samplers":[],"xtc_probability":0.5,"n_predict":-1,"ignore_eos":true,"no_repeat_ngram_size":3}`,
		"tools":          `{"tools":[],"tool_choice":"auto","parallel_tool_calls":false,"functions":[],"function_call":"auto","mcp_servers":[]}`,
		"formats":        `{"response_format":{},"grammar":"g","json_schema":{},"guided_choice":[],"structured_outputs":{},"modalities":[],"audio":{},"verbosity":"low","prediction":{}}`,
		"reasoning":      `{"reasoning":{},"reasoning_effort":"high","thinking":{},"enable_thinking":true,"chat_template_kwargs":{}}`,
		"search":         `{"web_search_options":{},"search_parameters":{},"enable_search":true,"search_region":"eu","plugins":[{"id":"web"}],"data_sources":[],"vector_store_ids":[],"documents":[]}`,
		"one request's":  `{"request_id":"r","id_slot":0,"chat_id":"c","previous_response_id":"p","cache_control":{},"prompt_id":"p"}`,
		"Responses":      `{"input":[],"instructions":"i","text":{},"include":[],"background":true,"truncation":"auto","max_output_tokens":1,"max_tool_calls":1}`,
		"Messages":       `{"system":"s","stop_sequences":[],"output_config":{},"safeguards":{},"thread":{},"context_management":{},"container":"c","speed":"fast"}`,
		"wrapped":        `{"extra_body":{"google":{"thinking_config":{},"cached_content":"c"}}}`,
	} {
		assert.Equal(t, "{}", handlingOf(body), name)
	}
}

func TestWrappersKeepOnlyTheirHandlingFields(t *testing.T) {
	assert.JSONEq(t,
		`{"venice_parameters":{"enable_e2ee":true,"enable_web_scraping":"off"},"providerOptions":{"openai":{"store":false}},"plugins":[{"id":"a","enabled":false}]}`,
		handlingOf(`{"venice_parameters":{"enable_e2ee":true,"enable_web_search":"on","enable_web_scraping":"off","character_slug":"c"},
			"providerOptions":{"openai":{"store":false,"reasoningEffort":"high"}},"plugins":[{"id":"a","enabled":false},{"id":"web"}]}`))
}

func TestAChatWithoutHandlingFieldsCostsNoAllocation(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		for _, name := range []string{"model", "messages", "tools", "stream_options", "max_completion_tokens"} {
			AppendHandling(nil, name, "[]")
		}
	}))
}
