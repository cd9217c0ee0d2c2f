package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/proxy/provider"
)

// Scorer tells how well a model does at a goal, after a chat request. Higher is better.
type Scorer interface {
	// Score also returns what the model wrote, if anything.
	Score(ctx context.Context, request string, g Goal) (score float64, answer string, err error)
	// Measure names the score.
	Measure() Measure
}

// briefly follows a question in every view. The engine does not see it, so it searches for the question alone.
const briefly = "Answer this question from the conversation so far, in a few words."

// asking returns the request as it is put to the model.
func asking(request string, g Goal) string {
	if g.Question == "" {
		return request
	}
	messages := gjson.Get(request, "messages").Array()
	last := messages[len(messages)-1]
	return request[:last.Index] + wire.Chat.AppendWithText(nil, last.Raw, "", briefly).String() + request[last.Index+len(last.Raw):]
}

// Answers scores what any OpenAI-compatible server writes, by the share of the expected words that it has.
type Answers struct {
	Server Server
	// Fields is a JSON object, which is added to each request. A null takes a field out.
	Fields string
	// Tokens caps an answer.
	Tokens int
}

// Measure implements Scorer.
func (Answers) Measure() Measure { return Measure{Name: "expected words", Percent: true} }

// Score implements Scorer.
func (a Answers) Score(ctx context.Context, request string, g Goal) (float64, string, error) {
	request = asking(request, g)
	for _, fields := range []string{fmt.Sprintf(`{"temperature":0,"max_tokens":%d}`, a.Tokens), a.Fields} {
		for name, value := range gjson.Parse(fields).Map() { // a name that is escaped is a valid path
			if request, _ = sjson.Delete(request, gjson.Escape(name)); value.Type != gjson.Null {
				request, _ = sjson.SetRaw(request, gjson.Escape(name), value.Raw)
			}
		}
	}
	reply, err := a.Server.ask(ctx, "/v1"+provider.Chat.Path, request)
	if err != nil {
		return 0, "", err
	}
	message := reply.Get("choices.0.message")
	if !message.IsObject() {
		return 0, "", errors.New("the server's reply is no chat completion")
	}
	m := wire.Decode(wire.Chat, message.Raw)
	answer := strings.TrimSpace(compact.WithoutReasoning(m.Text()) + "\n" + m.Calls())
	if answer == "" && reply.Get("choices.0.finish_reason").Str == "length" {
		return 0, "", fmt.Errorf("the model used all of %d tokens before it began to answer; raise --answer-tokens", a.Tokens)
	}
	return shareOfWords(answer, g), answer, nil
}

// filler is the words that an answer has by chance.
var filler = strings.Fields("a an and at for in is of on the to was with")

// shareOfWords leaves out the words that the question has too, unless those are all.
func shareOfWords(answer string, g Goal) float64 {
	expected := slices.Compact(slices.Sorted(slices.Values(wordsOf(g.Expected))))
	if telling := without(expected, append(wordsOf(g.Question), filler...)); len(telling) > 0 {
		expected = telling
	}
	return 1 - float64(len(without(expected, wordsOf(answer))))/float64(max(len(expected), 1))
}

func without(words, others []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(others, word) })
}
