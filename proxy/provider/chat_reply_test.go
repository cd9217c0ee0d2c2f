package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/tokens"
)

func TestACompletionIsGatheredFromAStream(t *testing.T) {
	var c Completion
	for _, event := range []string{
		`{"choices":[{"delta":{"role":"assistant","content":null,"reasoning_content":"Hmm"}}]}`,
		`{"choices":[{"delta":{"content":"One "},"finish_reason":null}]}`,
		`{"choices":[{"delta":{"content":[{"type":"text","text":"two"}]}}]}`,
		`{"choices":[{"delta":{},"message":{"content":""},"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`,
	} {
		assert.True(t, c.Add([]byte(event)), event)
	}
	assert.Equal(t, Completion{Text: []byte("One two"), Finish: "stop", Usage: tokens.Usage{Prompt: 9, Completion: 2}}, c)
	assert.True(t, c.Add([]byte(`{"choices":[{"message":{"content":"One two"}}]}`)))
	assert.Equal(t, "One two", string(c.Text), "an event that repeats the whole answer adds nothing")
}
