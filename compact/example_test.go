package compact_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"slices"
	"strings"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/tokens"
)

// noteTaker is a Summarizer. A real one would send the prompt to a model.
type noteTaker struct{}

func (noteTaker) Window(context.Context) int { return 8192 }

func (noteTaker) Summarize(context.Context, string) (string, error) {
	return "The user is going to Lisbon in May. They chose the night train, and a hotel near the river.", nil
}

// keepLastTopic is a Selector that drops all before the last change of topic.
func keepLastTopic(_ context.Context, d compact.Draft) (int, error) {
	for i, message := range slices.Backward(d.Messages) {
		if strings.Contains(message, "New topic:") {
			return i, nil
		}
	}
	return d.Cut, nil
}

// This compacts one request with the caller's own Selector and Summarizer.
func Example() {
	engine := compact.New(compact.Options{})
	defer engine.Close()

	policy := compact.DefaultPolicy()
	policy.Selector, policy.KeepRecent = keepLastTopic, 1
	policy.RecallTokens = 0

	history, err := engine.Parse(wire.Chat, []byte(`{"model": "any", "messages": [
		{"role": "user", "content": "Plan a trip to Lisbon in May."},
		{"role": "assistant", "content": "Take the night train."},
		{"role": "user", "content": "And where do I stay?"},
		{"role": "assistant", "content": "Near the river."},
		{"role": "user", "content": "New topic: what should I pack?"},
		{"role": "assistant", "content": "Shoes for the hills."},
		{"role": "user", "content": "A coat too?"}
	]}`), compact.NewScope("the caller's key"), 10_000)
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	turn := engine.Prepare(ctx, compact.Request{
		History:    history,
		Policy:     policy,
		Window:     tokens.Window{Total: 8192},
		Summarizer: noteTaker{},
		Mode:       compact.ModeForce, // by default it waits until the window is nearly full
	})
	defer turn.Finish()

	body := turn.Body().String() // send this to the model, and when it answers:
	turn.Accepted(ctx)

	var request struct {
		Messages []struct{ Role, Content string }
	}
	if err := json.Unmarshal([]byte(body), &request); err != nil {
		log.Fatal(err)
	}
	for _, m := range request.Messages {
		paragraphs := strings.Split(m.Content, "\n\n")
		fmt.Printf("%s: %s\n", m.Role, strings.TrimSuffix(paragraphs[len(paragraphs)-1], "\n</abridge-summary>"))
	}
	// Output:
	// system: The user is going to Lisbon in May. They chose the night train, and a hotel near the river.
	// user: New topic: what should I pack?
	// assistant: Shoes for the hills.
	// user: A coat too?
}
