package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/tokens"
)

const smallReply = `{"id":"chatcmpl-1","object":"chat.completion","created":1700000000,"model":"gpt-4o",` +
	`"choices":[{"index":0,"message":{"role":"assistant","content":"Hello there."},"finish_reason":"stop"}],` +
	`"usage":{"prompt_tokens":90,"completion_tokens":5,"total_tokens":95,"prompt_tokens_details":{"cached_tokens":60}}}`

func TestUsageIsReadInEveryForm(t *testing.T) {
	for _, doc := range []string{
		smallReply,
		`{"usage":null,"x_groq":{"usage":{"prompt_tokens":90,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":60}}}}`,
		`{"choices":[{"usage":{"prompt_tokens":90,"completion_tokens":5,"cached_tokens":60}}]}`,
		"\n{ \"usage\" : {\n \"prompt_tokens\" : 90.0, \"completion_tokens\": \"5\", \"prompt_cache_hit_tokens\": 60, \"prompt_tokens_details\": null}}",
		`{"usage":{"prompt_tokens":90,"completion_tokens":5,"cache_read_input_tokens":60,"cache_creation_input_tokens":20}}`,
		`{"usage":{"input_tokens":10,"output_tokens":5,"cache_read_input_tokens":60,"cache_creation_input_tokens":20}}`,
		`{"usage":{"input_tokens":90,"output_tokens":5,"input_tokens_details":{"cached_tokens":60}}}`,
	} {
		got, ok := ReadUsage([]byte(doc))
		assert.True(t, ok, doc)
		assert.Equal(t, tokens.Usage{Prompt: 90, Cached: 60, Completion: 5}, got, doc)
	}
}

func TestUsageWithoutAPromptCountIsAbsent(t *testing.T) {
	for _, doc := range []string{
		``, `[DONE]`, `{"usage":null}`, `{"usage":{}}`,
		`{"usage":{"prompt_tokens":0,"completion_tokens":0}}`,
		`{"usage":{"prompt_tokens":-1}}`, `{"usage":{"prompt_tokens":1e30}}`, `{"usage":{"prompt_tokens":true}}`,
		`{"choices":[{"message":{"content":` + quote(smallReply) + `,"usage":{"prompt_tokens":3}}}]}`,
	} {
		_, ok := ReadUsage([]byte(doc))
		assert.False(t, ok, doc)
	}
}

func TestUsageStaysConsistent(t *testing.T) {
	got, _ := ReadUsage([]byte(`{"usage":{"prompt_tokens":9,"completion_tokens":-1,"cached_tokens":50}}`))
	assert.Equal(t, tokens.Usage{Prompt: 9, Cached: 9}, got)
}

func TestAnOrdinaryReplyIsReadWithoutAllocating(t *testing.T) {
	doc := []byte(smallReply)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		ReadUsage(doc)
		IsError(doc)
	}))
}

func BenchmarkReadUsage(b *testing.B) {
	doc := []byte(smallReply)
	for b.Loop() {
		ReadUsage(doc)
	}
}

func BenchmarkIsError(b *testing.B) {
	doc := []byte(smallReply)
	for b.Loop() {
		IsError(doc)
	}
}
