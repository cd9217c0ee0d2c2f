package provider

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func quote(text string) string {
	quoted, _ := json.Marshal(text) //nolint:errchkjson // a string always encodes
	return string(quoted)
}

func envelope(message string) string { return `{"error":{"message":` + quote(message) + `}}` }

const tooLong = "This model's maximum context length is 9000 tokens. However, your messages resulted in 9500 tokens."

var overflows = map[string]Overflow{
	tooLong: {9000, 9500, false},
	"This model's maximum context length is 9000 tokens. However, you requested 9100 tokens (8000 in the messages, 600 in the functions, and 500 in the completion).": {9000, 8600, false},
	"This endpoint's maximum context length is 9000 tokens. However, you requested about 9040 tokens (30 of text input, 10 of tool input, 9000 in the output).":       {9000, 40, false},
	"This model's maximum context length is 9000 tokens. However, you requested 500 output tokens and your prompt contains at least 8501 input tokens":                {9000, 0, false},
	"'max_tokens' is too large: 8500. This model's maximum context length is 9000 tokens and your request has 700 input tokens":                                       {9000, 700, false},
	"Requested token count exceeds the model's maximum context length of 9000 tokens. You requested a total of 9300 tokens: 8300 tokens from the input messages":      {9000, 8300, false},
	"You passed 9001 input tokens and requested 0 output tokens. However, the model's context length is only 9000 tokens":                                             {9000, 0, false},

	"This model's maximum context length is 9000 tokens. However, your prompt contains 80000 characters":   {9000, 0, false},
	"Input tokens exceed the configured limit of 9000 tokens. Your messages resulted in 9500 tokens.":      {9000, 9500, true},
	"prompt is too long: 9500 tokens > 9000 maximum":                                                       {9000, 9500, true},
	"input length and `max_tokens` exceed context limit: 8800 + 400 > 9000":                                {9000, 8800, false},
	"The input token count (9500) exceeds the maximum number of tokens allowed (9000).":                    {9000, 9500, true},
	"The input token count exceeds the maximum number of tokens allowed 9000.":                             {9000, 0, true},
	"Prompt contains 9500 tokens and 0 draft tokens, too large for model with 9000 maximum context length": {9000, 9500, false},
	"This model's maximum prompt length is 9000 but the request contains 9500 tokens.":                     {9000, 9500, true},
	"[input_too_large] Current message (9500 tokens) exceeds budget (9000 tokens)":                         {9000, 9500, true},
	"`inputs` tokens + `max_new_tokens` must be <= 9000. Given: 8990 `inputs` tokens and 20":               {9000, 8990, false},
	"`inputs` must have less than 9000 tokens. Given: 9500":                                                {9000, 9500, true},
	"The input (9500 tokens) is longer than the model's context length (9000 tokens).":                     {9000, 9500, false},
	"Input length (9500 tokens) exceeds the maximum allowed length (9000 tokens).":                         {9000, 9500, true},
	"The decoder prompt (length 9500) is longer than the maximum model length of 9000.":                    {9000, 9500, false},
	"request (9500 tokens) exceeds the available context size (9000 tokens), try increasing it":            {9000, 9500, false},
	"Cannot truncate prompt with n_keep (9500) >= n_ctx (9000)":                                            {9000, 0, false},
	"number of input tokens (9500) has exceeded max_prompt_tokens (9000) limit.":                           {9000, 9500, true},
	"prompt token count of 9500 exceeds the limit of 9000":                                                 {9000, 9500, true},
	"Range of input length should be [1, 9000]":                                                            {9000, 0, true},
	"Current length is 9500 while limit is 9000":                                                           {9000, 9500, false},
	"Your request exceeded model token limit: 9000":                                                        {9000, 0, false},
	"The conversation exceeds the context window of 90,000 tokens":                                         {90000, 0, false},

	"This model's maximum prompt length is 128k":                  {128000, 0, true},
	"This model's maximum prompt length is 131 072":               {131072, 0, true},
	"对话内容过长，请开启新对话":                                               {},
	"The prompt exceeds the context window of 1.5M tokens":        {Limit: 1500000},
	"Your input exceeds the context window of this model.":        {},
	"Please reduce the length of the messages or completion.":     {},
	"Context size has been exceeded":                              {},
	"invalid params, context window exceeds limit":                {},
	"max_tokens must be at least 1, got -40.":                     {},
	"maximum context length is 99999999999999999999999999 tokens": {},
	"Input is too long for requested model.":                      {InputOnly: true},
	"Number of input tokens exceeds maximum length.":              {InputOnly: true},
}

var wrappers = map[string]func(message string) string{
	"plain":        func(m string) string { return m },
	"OpenAI":       envelope,
	"array":        func(m string) string { return "[ " + envelope(m) + "]" },
	"flat":         func(m string) string { return `{"object":"error","message":` + quote(m) + `}` },
	"string":       func(m string) string { return `{"error":` + quote(m) + `}` },
	"detail":       func(m string) string { return `{"detail":` + quote(m) + `}` },
	"relayed":      func(m string) string { return `{"error":{"metadata":{"raw":` + quote(envelope(m)) + `}}}` },
	"two gateways": func(m string) string { return envelope("outer: " + envelope("inner: "+envelope(m)) + " model=x") },
	"framed":       func(m string) string { return ": ping\n\nevent: error\ndata: " + envelope(m) + "\n\n" },
	"chunk":        func(m string) string { return `{"choices":[{"delta":{}}],"error":{"message":` + quote(m) + `}}` },
	"choice":       func(m string) string { return `{"choices":[` + envelope(m) + `]}` },
	"Groq":         func(m string) string { return `{"choices":[],"x_groq":{"error":` + quote(m) + `}}` },
	"Responses":    func(m string) string { return `{"type":"response.failed","response":` + envelope(m) + `}` },
	"Bedrock":      func(m string) string { return `{"validationException":{"message":` + quote(m) + `}}` },
}

func TestOverflowIsReadInEveryWordingAndWrapper(t *testing.T) {
	for message, want := range overflows {
		for name, wrap := range wrappers {
			body := []byte(wrap(message))
			assert.True(t, IsError(body), "%s: %s", name, message)
			for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError} {
				got, ok := ReadOverflow(status, body, 0, nil)
				assert.True(t, ok, "%s: %s", name, message)
				assert.Equal(t, want, got, "%s: %s", name, message)
			}
		}
	}
}

func TestOverflowIsReadFromCodesAndFields(t *testing.T) {
	for body, want := range map[string]Overflow{
		`{"error":{"message":"no","code":"context_length_exceeded"}}`:                      {},
		`{"error":{"type":"exceed_context_size_error","n_prompt_tokens":700,"n_ctx":512}}`: {Limit: 512, Prompt: 700},
	} {
		got, ok := ReadOverflow(http.StatusBadRequest, []byte(body), 0, nil)
		assert.True(t, ok, body)
		assert.Equal(t, want, got, body)
	}
}

func TestLookalikesAreNotOverflows(t *testing.T) {
	for _, body := range []string{
		envelope("Request too large on tokens per minute (TPM): Limit 7000, Requested 7500. Please reduce the length of the messages."),
		envelope("Input tokens exceed your quota"),
		envelope("Too many tokens, please wait"),
		envelope("max_tokens: 70000 > 64000, which is the maximum allowed number of output tokens"),
		envelope("Invalid request: max_tokens (9500) exceeds the context window of 9000 tokens"),
		envelope("Requested max_tokens 9500 exceeds the model's context length"),
		envelope("max_tokens must be at least 1, got -1."),
		envelope("The prompt exceeds the context limit of 50000 characters"),
		envelope("This model's maximum prompt length is 50000 characters"),
		envelope("输入内容过长，最多20000个字符"),
		`{"error":{"code":429,"message":` + quote(tooLong) + `}}`,
		envelope("Input is too long: at most 1048576 bytes"),
		envelope("Invalid 'messages[3].content': string too long. Expected a string with maximum length 900"),
		envelope("Invalid value: '" + tooLong + "'. Supported values are: 'user'"),
		envelope("[{'type': 'extra_forbidden', 'msg': 'Extra inputs', 'input': '" + tooLong + "'}]"),
		envelope("bad role [input_value='" + tooLong + "']"),
		envelope(`bad request {"messages":[{"content":` + quote(tooLong) + `}]}`),
		`{"detail":[{"msg":"Field required","input":{"message":` + quote(tooLong) + `}}]}`,
		`{"error":{"message":"bad role"},"request":{"message":` + quote(tooLong) + `}}`,
		"<html><h1>413 Request Entity Too Large</h1></html>",
		"",
	} {
		_, ok := ReadOverflow(http.StatusBadRequest, []byte(body), 0, nil)
		assert.False(t, ok, body)
	}
	_, ok := ReadOverflow(http.StatusTooManyRequests, []byte(envelope(tooLong)), 0, nil)
	assert.False(t, ok)
}

func TestAnAnswerThatQuotesAnOverflowIsNoError(t *testing.T) {
	anything := []*regexp.Regexp{regexp.MustCompile("maximum")}
	for _, text := range []string{tooLong, envelope(tooLong)} {
		reply := `{"choices":[{"message":{"content":` + quote(text) + `}}],"error":null}`
		for _, body := range []string{
			reply, "\n\n" + reply, reply[:len(reply)-20], "data: " + reply + "\n\ndata: [DONE]\n\n",
			`{"choices":[{"delta":{"content":` + quote(text) + `}}],"error":{},"x_groq":{"id":"1"}}`,
			`{"message":` + quote(text) + `,"choices":[]}`,
			`{"message":{"role":"assistant","content":` + quote(text) + `}}`,
			"[DONE]",
		} {
			assert.False(t, IsError([]byte(body)), body)
			_, ok := ReadOverflow(http.StatusOK, []byte(body), 0, anything)
			assert.False(t, ok, body)
		}
	}
}

func TestOtherErrorsInAStreamAreErrors(t *testing.T) {
	for name, wrap := range wrappers {
		assert.Equal(t, name != "plain", IsError([]byte(wrap("the engine stopped"))), name)
	}
}

func TestTheUsersPatternsComeFirst(t *testing.T) {
	extra := []*regexp.Regexp{regexp.MustCompile(`(?P<used>\d+) over (?P<limit>\d+)`), regexp.MustCompile(`zu lang`)}
	for message, want := range map[string]Overflow{
		"Context size has been exceeded: 70 over 60": {Limit: 60, Prompt: 70},
		"Eingabe zu lang": {},
	} {
		got, ok := ReadOverflow(http.StatusTooManyRequests, []byte(envelope(message)), 0, extra)
		assert.True(t, ok, message)
		assert.Equal(t, want, got)
	}
}

func TestDeepNestingIsHarmless(t *testing.T) {
	for _, unit := range []string{"[", `{"error":`, `[{"error":[`, "{", "data: {\n"} {
		nest := strings.Repeat(unit, 16<<20/len(unit))
		for _, body := range [][]byte{[]byte(nest), []byte(`{"usage":{"prompt_tokens":` + nest), []byte(`{"error":"` + nest)} {
			IsError(body)
			_, overflow := ReadOverflow(http.StatusBadRequest, body, 0, nil)
			require.False(t, overflow, unit)
			for _, api := range APIs {
				var tally Tally
				api.ReadReply(body, &tally)
				require.Zero(t, tally.Usage, unit)
			}
			APIOf(body, nil)
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, wrap := range wrappers {
		f.Add(wrap(tooLong))
	}
	f.Add(`{"usage":{"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":4}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		sized, _ := ReadOverflow(http.StatusBadRequest, []byte(text), 9000, nil)
		require.GreaterOrEqual(t, min(sized.Limit, sized.Prompt), 0)

		got, ok := ReadOverflow(http.StatusOK, []byte(text), 0, nil)
		require.GreaterOrEqual(t, min(got.Limit, got.Prompt), 0)
		require.True(t, !ok || IsError([]byte(text)), "an overflow is an error")

		for _, api := range APIs {
			var c Completion
			api.ReadEvent([]byte(text), &c.Tally)
			api.Gather([]byte(text), &c)
			require.GreaterOrEqual(t, min(c.Usage.Cached, c.Usage.Completion, c.Usage.Prompt-c.Usage.Cached), 0)
		}

		_, ok = ReadOverflow(http.StatusOK, []byte(`{"choices":[{"message":{"content":`+quote(text)+`}}]}`), 0, nil)
		require.False(t, ok, "an answer is no overflow")
	})
}
