package providertest

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
)

// Tools defines the function that ToolLoop calls.
const Tools = `[{"type":"function","function":{"name":"read_file","description":"Reads a file.",` +
	`"parameters":{"type":"object","properties":{"path":{"type":"string"}}}}}]`

// Mark is a word in every message, but the system prompt, of the conversation
// with this seed, and in no other's.
func Mark(seed int) string { return fmt.Sprintf("depot%dx", seed) }

// Dialogue is a system prompt and then turns messages of a user, with an
// assistant's between them, each of about 60 tokens. A longer dialogue of the
// same seed starts with the shorter one.
func Dialogue(seed, turns int) []Message {
	w := newWriter(seed)
	messages := []Message{System("You help to run a freight depot.")}
	for range turns {
		messages = append(messages, User(w.text(4)), Assistant(w.text(4)))
	}
	return messages[:len(messages)-1]
}

// ToolLoop is a system prompt, one request, and rounds of one or two tool calls
// with results of about 120 tokens. It grows as Dialogue does.
func ToolLoop(seed, rounds int) []Message {
	w := newWriter(seed)
	messages := []Message{System("You look after a freight depot's records."), User("Check every record. " + w.text(2))}
	for round := range rounds {
		caller := Assistant(w.text(1))
		var results []Message
		for i := range 1 + w.IntN(2) {
			id := fmt.Sprintf("call_%d_%d", round, i)
			caller.ToolCalls = append(caller.ToolCalls, ToolCall{id, "function", Function{"read_file", fmt.Sprintf(`{"path":"records/%d.txt"}`, w.IntN(1000))}})
			results = append(results, Message{Role: "tool", ToolCallID: id, Content: w.text(8)})
		}
		messages = append(append(messages, caller), results...)
	}
	return messages
}

// Reasoned returns messages in which the assistant thinks before each reply. No Provider has signed that thinking.
func Reasoned(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i := range messages {
		if messages[i].Role == "assistant" {
			messages[i].Thinking = Thought
		}
	}
	return messages
}

// Turns yields the history of each request that a client sends in the course of a conversation.
func Turns(messages []Message) iter.Seq[[]Message] {
	return func(yield func([]Message) bool) {
		for end := 1; end <= len(messages); end++ {
			if (end == len(messages) || messages[end].Role == "assistant") && !yield(messages[:end:end]) {
				return
			}
		}
	}
}

// Text is this many sentences of about 14 tokens each.
func Text(seed, sentences int) string { return newWriter(seed).text(sentences) }

type writer struct {
	*rand.Rand
	mark string
}

func newWriter(seed int) writer { return writer{rand.New(rand.NewPCG(uint64(seed), 0)), Mark(seed)} }

var (
	people = strings.Fields("driver clerk foreman buyer inspector pilot porter broker")
	deeds  = strings.Fields("weighed loaded counted sealed ordered returned stacked labelled")
	goods  = strings.Fields("apples timber copper barley tiles wool paper lamps rope salt glass tea")
	places = strings.Fields("harbour market station bridge mill yard quarry village")
)

func (w writer) text(sentences int) string {
	pick := func(words []string) string { return words[w.IntN(len(words))] }
	var text strings.Builder
	for range sentences {
		fmt.Fprintf(&text, "The %s %s %d crates of %s near the %s. ", pick(people), pick(deeds), w.IntN(900), pick(goods), pick(places))
	}
	return text.String() + "Filed under " + w.mark + "."
}
