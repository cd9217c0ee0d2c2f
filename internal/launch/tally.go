package launch

import (
	"slices"
	"sync"

	"abridge/compact"
	"abridge/internal/events"
)

// Totals are what the proxies did.
type Totals struct {
	Hosts         []string // that chats went to
	Chats, Failed int
	// Compactions includes Excerpted, those that had to do without a model's summary.
	Compactions, Excerpted int
	SummaryCalls           int
	// Sent and Forwarded are the prompt tokens of the chats that were answered.
	Sent, Forwarded int
}

type tally struct {
	mu sync.Mutex
	Totals
}

func (t *tally) totals() Totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Totals
}

// hostSink adds the events of one proxy to a tally.
type hostSink struct {
	*tally
	host string
}

const statusClientLeft = 499

func (s hostSink) Request(r *events.Request) {
	if r.Chat == nil && r.Unread == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Chats++; !slices.Contains(s.Hosts, s.host) {
		s.Hosts = append(s.Hosts, s.host)
	}
	if !r.Succeeded() && r.Status != statusClientLeft {
		s.Failed++
	} else if r.Chat != nil {
		s.Sent, s.Forwarded = s.Sent+r.Chat.Sent, s.Forwarded+r.Chat.Forwarded
	}
}

func (s hostSink) SummaryCall(*events.SummaryCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.SummaryCalls++
}

func (s hostSink) Compaction(e *compact.Event) {
	if e.Kind != compact.EventDone {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Compactions++; e.Fallback {
		s.Excerpted++
	}
}
