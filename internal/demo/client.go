package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// chat is an ordinary client: it sends its whole history with each message.
type chat struct {
	client      *http.Client
	baseURL, id string
	history     []message
}

// refusal is the message of an answer that is not a reply.
type refusal string

func (r refusal) Error() string { return string(r) }

// send adds a prompt and its streamed reply to the history, and returns the reply's headers.
func (c *chat) send(ctx context.Context, prompt message) (http.Header, error) {
	history := append(c.history, prompt)
	body, _ := json.Marshal(request{Model: chatModel, Messages: history, Stream: true}) // it holds only text
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	call.Header.Set("Content-Type", "application/json")
	call.Header.Set("X-Conversation-Id", c.id)
	call.Header.Set("User-Agent", "demo")
	response, err := c.client.Do(call)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, refusal(gjson.GetBytes(answer, "error.message").Str)
	}

	reply := message{Role: "assistant"}
	for line := range strings.Lines(string(answer)) {
		if delta := gjson.Get(strings.TrimPrefix(line, "data: "), "choices.0.delta"); delta.Exists() {
			var piece message
			if err := json.Unmarshal([]byte(delta.Raw), &piece); err != nil {
				return nil, fmt.Errorf("read the reply: %w", err)
			}
			reply.Content, reply.ToolCalls = reply.Content+piece.Content, append(reply.ToolCalls, piece.ToolCalls...)
		}
	}
	c.history = append(history, reply)
	return response.Header, nil
}
