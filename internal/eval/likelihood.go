package eval

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Likelihood scores the expected text itself, by the mean of its tokens' log-probabilities. That tells views apart
// with a model too small to write anything right. It needs llama.cpp's server, whose grammar can dictate each token.
type Likelihood struct {
	Server Server
	// Tokens bounds how much of the text is scored.
	Tokens int
}

// leastLogProb stands in for that of a token whose probability rounds to zero.
const leastLogProb = -30

var errNotDictated = errors.New("the server did not write the tokens that it was given; a likelihood needs a recent llama.cpp")

// Measure implements Scorer.
func (Likelihood) Measure() Measure { return Measure{Name: "log-likelihood"} }

// Score implements Scorer.
func (l Likelihood) Score(ctx context.Context, request string, g Goal) (float64, string, error) {
	model := `"model":"` + escaped(gjson.Get(request, "model").Str) + `"`
	templated, err := l.Server.ask(ctx, "/apply-template", asking(request, g))
	if err != nil {
		return 0, "", fmt.Errorf("%w (a likelihood needs llama.cpp's server)", err)
	}
	tokenized, err := l.Server.ask(ctx, "/tokenize", fmt.Sprintf(`{%s,"content":"%s"}`, model, escaped(g.Expected)))
	if err != nil {
		return 0, "", err
	}
	tokens := tokenized.Get("tokens").Array()
	tokens = tokens[:min(len(tokens), l.Tokens)]
	var grammar strings.Builder
	for _, token := range tokens {
		fmt.Fprintf(&grammar, " <[%d]>", token.Int())
	}
	completed, err := l.Server.ask(ctx, "/completion", fmt.Sprintf(`{%s,"prompt":"%s","grammar":"root ::=%s","n_predict":%d,"n_probs":1,"temperature":0}`,
		model, escaped(templated.Get("prompt").Str), grammar.String(), len(tokens)))
	switch {
	case err != nil:
		return 0, "", err
	case completed.Get("truncated").Bool():
		return 0, "", errTooLong
	}

	// The server gives one probability for the tokens that make up a character, so some may be missing.
	written, sum := completed.Get("completion_probabilities").Array(), 0.0
	if len(written) == 0 || !strings.HasPrefix(g.Expected, strings.TrimRight(completed.Get("content").Str, "\uFFFD")) {
		return 0, "", errNotDictated
	}
	for _, token := range written {
		sum += max(token.Get("logprob").Float(), leastLogProb)
	}
	return sum / float64(len(written)), "", nil
}
