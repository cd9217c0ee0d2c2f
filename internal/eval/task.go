package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// Goal is what a model should come up with: the answer to a question, or else the recorded next action.
type Goal struct {
	Question string `json:"question,omitempty"`
	Expected string `json:"expected"`
}

// task is one goal, with each view of the history before it.
type task struct {
	Conversation int `json:"conversation"`
	Goal
	Views   [views]attempt `json:"views"`
	tooLong bool           // for the server, in some view
}

type attempt struct {
	View string `json:"view"`
	// Scores has one for each Scorer.
	Scores  []float64       `json:"scores"`
	Answer  string          `json:"answer,omitempty"`
	Request json.RawMessage `json:"request"`
}

func (t *task) attempt(ctx context.Context, view View, scorers []Scorer) error {
	a := &t.Views[view]
	for _, scorer := range scorers {
		if t.tooLong {
			break
		}
		score, answer, err := scorer.Score(ctx, string(a.Request), t.Goal)
		if t.tooLong = errors.Is(err, errTooLong); err != nil && !t.tooLong {
			return err
		}
		a.Scores, a.Answer = append(a.Scores, score), cmp.Or(answer, a.Answer)
	}
	return nil
}

func (t *task) scores(scorer int) (all scores) {
	for view, a := range t.Views {
		all[view] = a.Scores[scorer]
	}
	return all
}

// probe is a data set's question about a conversation.
type probe struct {
	Goal
	// evidence numbers the messages that answer it, from 0.
	evidence []int
}

// probesIn returns the questions among a conversation's fields, but for those that its messages do not answer.
func probesIn(fields string, messages int) (all []probe, err error) {
	for n, raw := range slices.Concat(gjson.Get(fields, "probes").Array(), gjson.Get(fields, "derived_probes").Array()) {
		p := probe{Goal: Goal{raw.Get("question").Str, raw.Get("answer").String()}}
		for _, at := range raw.Get("evidence").Array() {
			if at.Type != gjson.Number || at.Int() < 0 || at.Int() >= int64(messages) {
				return nil, fmt.Errorf("probe %d has the evidence %.40s; want numbers of messages, from 0 to %d", n+1, at.Raw, messages-1)
			}
			p.evidence = append(p.evidence, int(at.Int()))
		}
		switch category := raw.Get("category").Str; {
		case category == "adversarial" || category == "abstention": // they have a false premise
		case p.Question == "" || !raw.Get("answer").Exists() || !raw.Get("evidence").Exists():
			return nil, fmt.Errorf(`probe %d needs a "question", an "answer" and "evidence"`, n+1)
		case len(p.evidence) > 0 && p.Expected != "":
			all = append(all, p)
		}
	}
	return all, nil
}

// sample keeps at most a number of the things that it is offered, evenly spread, without knowing how many will come.
type sample[T any] struct {
	most int
	// kept has every 2^halvings-th of those offered.
	kept              []T
	offered, halvings int
}

// offer calls build only for a thing that may be kept.
func (s *sample[T]) offer(build func() T) {
	if s.most > 0 && s.offered%(1<<s.halvings) == 0 {
		s.kept = append(s.kept, build())
	}
	if s.offered++; s.most > 0 && len(s.kept) == 4*s.most {
		s.kept, s.halvings = spread(s.kept, 2*s.most), s.halvings+1
	}
}

func (s *sample[T]) all() []T { return spread(s.kept, s.most) }

// spread picks at most so many of all, at even steps.
func spread[T any](all []T, most int) []T {
	picked := make([]T, min(most, len(all)))
	for i := range picked {
		picked[i] = all[i*len(all)/len(picked)]
	}
	return picked
}
