package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/tokens"
)

const smallReply = `{"id":"chatcmpl-1","object":"chat.completion","created":1700000000,"model":"gpt-4o",` +
	`"choices":[{"index":0,"message":{"role":"assistant","content":"Hello there."},"finish_reason":"stop"}],` +
	`"usage":{"prompt_tokens":90,"completion_tokens":5,"total_tokens":95,"prompt_tokens_details":{"cached_tokens":60}}}`

func chatUsage(doc []byte) (tokens.Usage, bool) { return readUsage(parse(doc)) }

func TestUsageIsReadInEveryForm(t *testing.T) {
	for _, doc := range []string{
		smallReply,
		`{"usage":null,"x_groq":{"usage":{"prompt_tokens":90,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":60}}}}`,
		`{"choices":[{"usage":{"prompt_tokens":90,"completion_tokens":5,"cached_tokens":60}}]}`,
		"\n{ \"usage\" : {\n \"prompt_tokens\" : 90.0, \"completion_tokens\": \"5\", \"prompt_cache_hit_tokens\": 60, \"prompt_tokens_details\": null}}",
		`{"usage":{"prompt_tokens":90,"completion_tokens":5},"timings":{"cache_n":60,"prompt_n":30}}`,
		`{"usage":{"input_tokens":90,"output_tokens":5,"input_tokens_details":{"cached_tokens":60}}}`,
	} {
		got, ok := chatUsage([]byte(doc))
		assert.True(t, ok, doc)
		assert.Equal(t, tokens.Usage{Prompt: 90, Cached: 60, Completion: 5, ReportsCache: true}, got, doc)
	}
}

func TestCacheWritesAreReadInEveryForm(t *testing.T) {
	for _, usage := range []string{
		`{"prompt_tokens":90,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":20},"cost":0.01}`,
		`{"input_tokens":90,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":20}}`,
		`{"prompt_tokens":90,"prompt_tokens_details":{"cached_tokens":60,"cache_creation_tokens":20}}`,
		`{"prompt_tokens":90,"prompt_tokens_details":{"cached_tokens":60,"cache_creation_input_tokens":20}}`,
		`{"prompt_tokens":90,"prompt_tokens_details":{"cached_tokens":60,"cache_creation_tokens":20},"cache_read_input_tokens":60,"cache_creation_input_tokens":20}`,
		`{"input_tokens":10,"cache_read_input_tokens":60,"cache_creation_input_tokens":20}`,
	} {
		got, _ := chatUsage([]byte(`{"usage":` + usage + `}`))
		assert.Equal(t, tokens.Usage{Prompt: 90, Cached: 60, Written: 20, ReportsCache: true}, got, usage)
	}
}

func TestOnlyACountIsAReportOfTheCache(t *testing.T) {
	for rest, want := range map[string]bool{
		`,"prompt_tokens_details":{"cached_tokens":0}}`:    true,
		`,"cache_read_input_tokens":0}`:                    true,
		`,"cached_tokens":"0"}`:                            true,
		`},"timings":{"cache_n":0}`:                        true,
		`}`:                                                false,
		`,"prompt_tokens_details":null}`:                   false,
		`,"prompt_tokens_details":{"audio_tokens":0}}`:     false,
		`,"prompt_tokens_details":{"cached_tokens":null}}`: false,
		`,"cache_read_input_tokens":null}`:                 false,
		`},"timings":{"cache_n":-1}`:                       false,
	} {
		got, _ := chatUsage([]byte(`{"usage":{"prompt_tokens":90` + rest + `}`))
		assert.Equal(t, tokens.Usage{Prompt: 90, ReportsCache: want}, got, rest)
	}
}

func TestUsageWithoutAPromptCountIsAbsent(t *testing.T) {
	for _, doc := range []string{
		``, `[DONE]`, `{"usage":null}`, `{"usage":{}}`,
		`{"usage":{"prompt_tokens":0,"completion_tokens":0}}`,
		`{"usage":{"prompt_tokens":-1}}`, `{"usage":{"prompt_tokens":1e30}}`, `{"usage":{"prompt_tokens":true}}`,
		`{"choices":[{"message":{"content":` + quote(smallReply) + `,"usage":{"prompt_tokens":3}}}]}`,
	} {
		_, ok := chatUsage([]byte(doc))
		assert.False(t, ok, doc)
	}
}

func TestUsageStaysConsistent(t *testing.T) {
	got, _ := chatUsage([]byte(`{"usage":{"prompt_tokens":9,"completion_tokens":-1,"cached_tokens":50}}`))
	assert.Equal(t, tokens.Usage{Prompt: 9, Cached: 9, ReportsCache: true}, got)
	got, _ = chatUsage([]byte(`{"usage":{"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":7,"cache_write_tokens":7}}}`))
	assert.Equal(t, tokens.Usage{Prompt: 9, Cached: 7, Written: 2, ReportsCache: true}, got)
}

func TestAnOrdinaryReplyIsReadWithoutAllocating(t *testing.T) {
	doc := []byte(smallReply)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		chatUsage(doc)
		IsError(doc)
	}))
}

func BenchmarkReadUsage(b *testing.B) {
	doc := []byte(smallReply)
	for b.Loop() {
		chatUsage(doc)
	}
}

func BenchmarkIsError(b *testing.B) {
	doc := []byte(smallReply)
	for b.Loop() {
		IsError(doc)
	}
}
