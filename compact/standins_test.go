package compact_test

import (
	"context"
	"fmt"
	"sync"

	"abridge/compact"
	"abridge/compact/internal/chattest"
)

// model stands in for a summarizer. Unless answer is set, its nth call gets account(n).
type model struct {
	window  int
	answer  func(ctx context.Context, call int, prompt string) (string, error)
	prompts recorder[string]
}

func account(n int) string {
	return fmt.Sprintf("Account number %d: the two have talked at length about where things stood, and nothing is decided yet.", n)
}

func (m *model) Window(context.Context) int { return m.window }
func (m *model) calls() int                 { return len(m.prompts.all()) }

func (m *model) Summarize(ctx context.Context, prompt string) (string, error) {
	call := m.prompts.add(prompt)
	if m.answer == nil {
		return account(call), nil
	}
	return m.answer(ctx, call, prompt)
}

// Continue takes the sequel's body for its prompt.
func (m *model) Continue(ctx context.Context, s compact.Sequel) (string, error) {
	return m.Summarize(ctx, s.Body().String())
}

// hold makes calls wait until release. Started is closed by the first.
func (m *model) hold() (started chan struct{}, release func()) {
	started, released := make(chan struct{}), make(chan struct{})
	start := sync.OnceFunc(func() { close(started) })
	m.answer = func(ctx context.Context, call int, _ string) (string, error) {
		start()
		select {
		case <-released:
			return account(call), nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return started, func() { close(released) }
}

// fail makes every call fail.
func (m *model) fail() *model {
	m.answer = func(context.Context, int, string) (string, error) { return "", errDown }
	return m
}

var errDown = chattest.ErrDown

type store = chattest.Store

var newStore = chattest.NewStore

// newSharedStore returns one that other replicas write to.
func newSharedStore() *store {
	s := newStore()
	s.Replicas = true
	return s
}
