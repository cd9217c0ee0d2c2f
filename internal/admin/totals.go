package admin

import (
	"math"
	"time"

	"abridge/compact"
	"abridge/internal/events"
)

// totals are the sums for one conversation, or for all since the start.
type totals struct {
	Requests int64 `json:"requests"`
	Failed   int64 `json:"failed"`

	// Tokens of successful requests. Reported and Cached are the provider's own counts.
	Sent      int64 `json:"sent"`
	Forwarded int64 `json:"forwarded"`
	Reported  int64 `json:"reported"`
	Cached    int64 `json:"cached"`

	Cost cost `json:"cost"`
	// Outgrown counts the successful requests that would not have fit whole.
	Outgrown int64 `json:"outgrown"`

	SummaryCalls    int64 `json:"summaryCalls"`
	SummaryFailures int64 `json:"summaryFailures"` // summaries, each of which may take several calls
	SummaryTokens   int64 `json:"summaryTokens"`

	Compactions int64         `json:"compactions"`
	Fallbacks   int64         `json:"fallbacks"`
	Waits       int64         `json:"waits"`
	Waited      time.Duration `json:"waitedNanos"`
}

func (t *totals) addRequest(r *events.Request) {
	chat := r.Chat
	t.Requests++
	if chat.Waited > 0 {
		t.Waits++
		t.Waited += chat.Waited
	}
	if !r.Succeeded() {
		t.Failed++
		return
	}
	if chat.Outgrown() {
		t.Outgrown++
	}
	t.Sent += int64(count(chat.Sent))
	t.Forwarded += int64(count(chat.Forwarded))
	t.Reported += int64(count(chat.Usage.Prompt))
	t.Cached += int64(count(min(chat.Usage.Cached, chat.Usage.Prompt)))
}

func (t *totals) addUnread(r *events.Request) {
	t.Requests++
	if !r.Succeeded() {
		t.Failed++
	}
}

func (t *totals) addSummaryCall(call *events.SummaryCall) {
	t.SummaryCalls++
	t.Cost.add(charge{price: call.Price, priced: call.Priced, with: bounded(call.Usage)})
	t.SummaryTokens += int64(count(call.Usage.Prompt)) + int64(count(call.Usage.Completion))
}

func (t *totals) addCompaction(e *compact.Event) {
	if isFailedSummary(e) {
		t.SummaryFailures++
	}
	if e.Kind != compact.EventDone {
		return
	}
	t.Compactions++
	if e.Fallback {
		t.Fallbacks++
	}
}

// count bounds a number of tokens, which a provider may have got wrong.
func count(tokens int) int32 {
	return int32(min(max(tokens, 0), math.MaxInt32))
}
