package admin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"abridge/compact"
	"abridge/internal/events"
)

const maxFailures = 200

// problem is why something failed. It holds no conversation text.
type problem struct {
	// Cause is that of an events.Request, or the part that a compact.EventError names.
	Cause  string `json:"cause"`
	Status int    `json:"status"` // zero unless a request failed
	// Detail is the proxy's own message, or else the provider's code.
	Detail string `json:"detail"`
}

// failure is one problem, however often a conversation or a client has met it.
type failure struct {
	problem
	key                key // its ID is empty if the request named none
	client, api, model string
	latest             time.Time
	times              int
}

func causeOf(r *events.Request) string { return cmp.Or(r.Cause, events.CauseProviderError) }

func failedRequest(r *events.Request, k key, api, model string) failure {
	return failure{problem: problem{causeOf(r), r.Status, clip(cmp.Or(r.Error, r.ProviderCode))}, key: k, client: r.Client, api: api, model: clip(model), latest: endOf(r)}
}

func failedPart(e *compact.Event, k key) failure {
	return failure{problem: problem{Cause: e.Reason, Detail: clip(e.Error)}, key: k, model: clip(e.Model), latest: e.Time}
}

// failures are the latest, oldest first.
type failures []failure

// add counts a repeat in place of listing it, so that a client that keeps retrying hides nothing else.
func (all *failures) add(f failure) {
	f.key.id, f.client, f.model, f.Detail, f.times = strings.Clone(f.key.id), strings.Clone(f.client), strings.Clone(f.model), strings.Clone(f.Detail), 1
	at := slices.IndexFunc(*all, func(old failure) bool {
		return old.Cause == f.Cause && old.Status == f.Status && old.client == f.client && old.key.id == f.key.id && (f.key.id == "" || old.key == f.key)
	})
	if at >= 0 {
		f.times += (*all)[at].times
		*all = slices.Delete(*all, at, at+1)
	} else if len(*all) == maxFailures {
		*all = slices.Delete(*all, 0, 1)
	}
	*all = append(*all, f)
}

func (all *failures) remove(k key) {
	*all = slices.DeleteFunc(*all, func(f failure) bool { return f.key == k })
}

// failureRow is a failure in the dashboard's list.
type failureRow struct {
	problem
	// Ref is set if the conversation is in memory.
	Ref        *ref   `json:"ref,omitempty"`
	ID         string `json:"id"`
	FirstWords string `json:"firstWords"`
	Client     string `json:"client"`
	API        string `json:"api"`
	Model      string `json:"model"`
	Time       int64  `json:"time"` // as in turn
	Times      int    `json:"times"`
}

// latestFailures lists the latest first.
func (l *ledger) latestFailures(mayRead bool) []failureRow {
	l.mu.Lock()
	defer l.mu.Unlock()

	rows := make([]failureRow, 0, len(l.failures))
	for _, f := range slices.Backward(l.failures) {
		row := failureRow{problem: f.problem, ID: f.key.id, Client: f.client, API: f.api, Model: f.model, Time: f.latest.Unix(), Times: f.times}
		if c := l.conversations[f.key]; c != nil {
			row.Ref, row.FirstWords = new(ref(c.key)), c.firstWordsFor(mayRead)
		}
		rows = append(rows, row)
	}
	return rows
}
