// Package eval measures what a model gets from abridge. It plays saved conversations through
// the engine, and compares four views of each history: by the text that they keep, and by how well a model does with them.
package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"abridge/compact"
	"abridge/internal/replay"
)

// View is a way to show a history to a model.
type View int

// The views.
const (
	// Whole is the ceiling: all of the history, as if the window had no end.
	Whole View = iota
	// Newest is the system prompt and the newest messages that fit.
	Newest
	// Summary is abridge's summary and recent messages, with no notes, old steps or recall.
	Summary
	Abridge
	views
)

func (v View) String() string { return [views]string{"whole", "newest", "summary", "abridge"}[v] }

// Settings say what to evaluate with.
type Settings struct {
	Policy *compact.Policy
	// PricesSummaries counts the calls that a model's summaries need, whether or not they are made.
	PricesSummaries bool
	// History cuts each conversation off at so many tokens, unless zero.
	History int
	// Summarizer and Continuer may be nil, for excerpts in place of summaries.
	Summarizer compact.Summarizer
	Continuer  compact.Continuer
	// Scorers get at most Samples tasks of each conversation. With none, there are only the figures that need no model.
	Scorers []Scorer
	Samples int
	// Dump gets a line of JSON for each task that was scored, and Progress a line of text for each conversation.
	Dump, Progress io.Writer
}

// Run evaluates conversations in the chat format. With an error, there is a Report of those before, if any outgrew its window.
func Run(ctx context.Context, s Settings, all []*replay.Conversation) (*Report, error) {
	t := totals{scored: make([]series, len(s.Scorers))}
	for n, c := range all {
		played, err := play(ctx, s, c)
		if err == nil {
			err = t.score(ctx, s, played)
		}
		if err != nil {
			return t.report(s), fmt.Errorf("conversation %d: %w", c.Number, err)
		}
		t.add(played)
		if len(s.Scorers) > 0 {
			fmt.Fprintf(s.Progress, "%d of %d conversations, %d tasks scored\n", n+1, len(all), t.scored[0].size())
		}
	}
	if t.outgrown == 0 {
		return nil, errors.New("no conversation outgrows its window, so all views are the same; give a smaller --window, or a larger --history")
	}
	return t.report(s), nil
}

// score puts a conversation's tasks to the model a view at a time, so that a server's cache serves most of each prompt.
func (t *totals) score(ctx context.Context, s Settings, p *played) error {
	for view := range views {
		for _, task := range p.tasks {
			if err := task.attempt(ctx, view, s.Scorers); err != nil {
				return err
			}
		}
	}
	offered := len(p.tasks)
	tasks := slices.DeleteFunc(p.tasks, func(t *task) bool { return t.tooLong })
	t.tooLong += offered - len(tasks)
	byScorer := make([][]scores, len(s.Scorers))
	for _, task := range tasks {
		for i := range byScorer {
			byScorer[i] = append(byScorer[i], task.scores(i))
		}
		if err := json.NewEncoder(s.Dump).Encode(task); err != nil {
			return err
		}
	}
	for i, scores := range byScorer {
		t.scored[i].add(scores)
	}
	return nil
}
