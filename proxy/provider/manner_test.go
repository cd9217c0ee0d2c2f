package provider

import (
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARefusalTeachesAManner(t *testing.T) {
	var plainest Manner
	capped, streamed := Manner{most: usualCap}, Manner{Stream: true}
	says := func(message string) string { return `{"error":{"message":"` + message + `"},"request_id":"a-7841-b"}` }
	for name, c := range map[string]struct {
		sent   Manner
		status int
		body   string
		want   Manner
	}{
		"credit":             {plainest, 402, says("more credits, or fewer max_tokens. You requested up to 65536 tokens, but can only afford 4,000."), Manner{most: 3000}},
		"credit, spaced":     {plainest, 402, says("fewer max_tokens. You can only afford 4 000."), Manner{most: 3000}},
		"plenty of credit":   {plainest, 402, says("fewer max_tokens. You requested up to 65536 tokens, but can only afford 30104"), capped},
		"no credit":          {plainest, 402, says("fewer max_tokens. You requested up to 32000 tokens, but can only afford 0."), plainest},
		"named beside":       {plainest, 422, `{"detail":[{"loc":["body","max_tokens"],"msg":"Field required","input":{"stream":1}}]}`, capped},
		"required by name":   {plainest, 400, says("max_completion_tokens is required"), Manner{most: usualCap, CapField: MaxCompletionTokens}},
		"the other name":     {capped, 400, says("Unsupported parameter: 'max_tokens'"), Manner{most: usualCap, CapField: MaxCompletionTokens}},
		"too high":           {capped, 400, says("400: max_tokens: 8192 > 4096, which is the maximum"), Manner{most: 4096}},
		"too high, unstated": {capped, 400, says("max_tokens is too large"), Manner{most: usualCap / 2}},
		"stream":             {plainest, 400, `{"detail":"Stream must be set to true"}`, streamed},
		"stream for a cap":   {capped, 400, says("Requests with max_tokens > 4096 must have stream=true"), Manner{Stream: true, most: usualCap}},
		"stream in Chinese":  {plainest, 400, says("parameter.enable_thinking必须设置为false才能进行非流式调用"), streamed},
		"stream_options":     {streamed, 400, says("Unknown name"), Manner{Stream: true, NoUsage: true}},
		"an upstream":        {plainest, 502, says("upstream connect error"), plainest},
		"a rate limit":       {plainest, 429, says("reduce max_tokens or wait"), plainest},
		"the prompt, quoted": {plainest, 400, `{"detail":[{"msg":"bad","input":"a mountain stream, max_tokens"}]}`, plainest},
	} {
		assert.Equal(t, c.want, c.sent.AfterRefusal(1000, c.status, []byte(c.body)), name)
	}
}

func TestACapFitsBesideThePrompt(t *testing.T) {
	capped := Manner{most: usualCap}
	assert.Zero(t, Manner{Window: 4000}.Cap(2000))
	assert.Equal(t, 1000, capped.AfterOverflow(2000, Overflow{Limit: 4000}).Cap(2000))
	assert.Equal(t, usualCap/2, capped.AfterOverflow(2000, Overflow{}).Cap(2000))
	assert.Equal(t, capped, capped.AfterOverflow(5000, Overflow{Limit: 4000}), "the prompt must shrink")
	assert.Equal(t, capped, capped.AfterOverflow(2000, Overflow{Limit: 4000, InputOnly: true}))
}

func TestAMannerIsKeptForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, caller := NewFinder(&url.URL{Scheme: "http", Host: "127.0.0.1:1"}, &http.Client{}), Caller{Scope: "scope", Model: "m"}
		defer f.Close()
		f.KeepManner(caller, Manner{Stream: true})
		assert.True(t, f.Manner(caller, Manner{}).Stream)
		time.Sleep(mannerTTL + time.Nanosecond)
		assert.False(t, f.Manner(caller, Manner{}).Stream)
	})
}
