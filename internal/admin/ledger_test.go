package admin

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

func TestTotalsCountOnlySuccessfulRequestsButEverySummaryCall(t *testing.T) {
	s := serve(t, New(Options{}))
	waited, cut, unreported := chat("a", 1000, 400), chat("a", 1000, 400), chat("a", 70, 70)
	waited.Chat.Waited, cut.Error, unreported.Chat.Usage = time.Second, "the stream broke", tokens.Usage{}
	for _, r := range []*events.Request{waited, cut, unreported, failed("a", 500), failed("a", 499), {Path: "/v1/models", Status: 200}} {
		s.Request(r)
	}
	s.SummaryCall(&events.SummaryCall{Conversation: "a", Scope: "s", Usage: tokens.Usage{Prompt: 800, Completion: 90}})
	s.SummaryCall(&events.SummaryCall{Conversation: "a", Scope: "s", Usage: tokens.Usage{Prompt: 10}, Failed: true})
	fallback := step("a", compact.EventDone, "")
	fallback.Fallback = true
	s.Compaction(fallback)
	s.Compaction(step("a", compact.EventError, "summarizer"))
	s.SummaryCall(&events.SummaryCall{Conversation: "a", Scope: "s", Aborted: true})

	want := totals{
		Requests: 5, Failed: 3, Sent: 1070, Forwarded: 470, Reported: 400, Cached: 200,
		SummaryCalls: 3, SummaryFailures: 1, SummaryTokens: 900, Compactions: 1, Fallbacks: 1, Waits: 1, Waited: time.Second,
	}
	want.Cost = s.overview("").Totals.Cost
	assert.EqualValues(t, 5, want.Cost.Tokens.Calls, "a reply that broke off after its usage is charged")
	assert.Equal(t, want, s.overview("").Totals)
	assert.Equal(t, want, s.detail("a").Totals)
}

func TestScopesKeepOneIDApart(t *testing.T) {
	s := serve(t, New(Options{}))
	other := summarized("a", "theirs")
	other.Chat.Scope = "other"
	s.Request(summarized("a", "ours"))
	s.Request(other)

	assert.Equal(t, []string{"a", "a"}, ids(s.overview("")))
	assert.Equal(t, "ours", s.detail("a").Text.Summary)
}

func TestARefusedCredentialLeavesNoConversation(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(summarized("known", "kept"))
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		s.Request(failed("plain", status))
		s.Request(failed("known", status))

		s.Compaction(step("long", compact.EventStart, ""))
		s.Compaction(step("long", compact.EventDone, ""))
		s.Request(failed("long", status))
		s.SummaryCall(&events.SummaryCall{Conversation: "long", Scope: "s", Failed: true})
		s.Compaction(step("long", compact.EventError, "summarizer"))
	}

	assert.Equal(t, []string{"known"}, ids(s.overview("")))
	assert.Equal(t, "kept", s.detail("known").Text.Summary)
	assert.Equal(t, http.StatusForbidden, s.detail("known").Problem.Status)
	assert.Equal(t, http.StatusNotFound, s.open(http.MethodGet, "/api/conversation?scope=s&id=long").status)
}

func TestAForgottenConversationReturnsOnlyWithANewRequest(t *testing.T) {
	s := serve(t, New(Options{}))
	underWay, other := summarized("a", "ours"), summarized("a", "theirs")
	underWay.Time = underWay.Time.Add(-time.Second)
	other.Chat.Scope, other.Time = "other", underWay.Time
	s.Request(summarized("a", "ours"))
	s.Compaction(step("a", compact.EventStart, ""))

	s.Compaction(step("a", compact.EventForgotten, ""))
	s.Compaction(step("never seen", compact.EventForgotten, ""))
	s.Compaction(step("a", compact.EventSkipped, "aborted"))
	s.Request(underWay)
	s.Request(other)
	assert.Equal(t, http.StatusNotFound, s.withToken(http.MethodGet, conversationPath).status)
	assert.Equal(t, len("theirs"), s.ledger.textBytes)
	assert.EqualValues(t, 3, s.overview("").Totals.Requests)

	s.Request(chat("a", 1, 1))
	assert.Len(t, s.detail("a").Turns, 1)
	assert.Empty(t, s.detail("a").Steps)
}

func TestAWindowLearnedBeforeTheFirstReplyOutlivesAFailedSummary(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Compaction(windowChange("a", compact.WindowRefused, 0, 1200))
	s.Compaction(step("a", compact.EventCrowded, ""))
	s.Compaction(step("a", compact.EventStart, ""))
	s.Compaction(step("a", compact.EventError, "summarizer"))
	s.Request(chat("a", 1, 1))

	steps := s.detail("a").Steps
	require.Len(t, steps, 3)
	assert.EqualValues(t, 1200, steps[0].Window)
}

func TestWindowsAndCrowdingLeaveNoEmptyConversation(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Compaction(windowChange("", compact.WindowKnown, 1200, 2400))
	s.Compaction(step("crowded", compact.EventCrowded, ""))
	s.Compaction(windowChange("bad key", compact.WindowKnown, 1200, 2400))
	s.Request(failed("bad key", http.StatusUnauthorized))
	assert.Empty(t, s.overview("").Rows)
}

func TestTheLeastRecentlyActiveConversationGoes(t *testing.T) {
	s := serve(t, New(Options{}))
	requests := crowd(s.Admin)
	oldest, second := requests[0].Chat.Conversation, requests[1].Chat.Conversation
	s.Request(requests[0])
	s.Request(chat("New", 1, 1))

	view := s.overview("")
	assert.Equal(t, maxConversations, view.Held)
	assert.Len(t, view.Rows, maxRows)
	assert.Equal(t, maxConversations, view.Matches)
	assert.Equal(t, []string{"New", oldest}, ids(view)[:2])
	assert.Empty(t, s.overview(second).Rows)
}

func TestOneOffRequestsPushOutOnlyEachOther(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(chat("long", 1, 1))
	s.Request(oneOff("goes on"))
	s.Request(chat("goes on", 1, 1))
	for i := range maxConversations {
		s.Request(oneOff(fmt.Sprint(i)))
	}
	view := s.overview("")
	assert.Equal(t, []string{"9999", "9998", "goes on", "long"}, ids(view))
	assert.Equal(t, maxOneOffs+2, view.Held)
}

func TestARepeatedFailureHidesNoOther(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(failed("a", 500))
	for i := range 2 * maxFailures {
		r := unread("", http.StatusUnauthorized, "invalid_api_key", "wrong")
		r.Unread.Scope = fmt.Sprint(i)
		s.Request(r)
	}
	rows := fetch[[]failureRow](s, "/api/failures")
	require.Len(t, rows, 2)
	assert.Equal(t, []int{2 * maxFailures, 1}, []int{rows[0].Times, rows[1].Times})
}

func TestAForwardedRequestIsLetGoWhenReplacedCrowdedOutOrForgotten(t *testing.T) {
	a := New(Options{})
	var released []string
	request := func(id, name string, bytes int) *events.Forwarded {
		return forwarded(id, bytes, func() { released = append(released, name) })
	}
	underWay := request("b", "under way", 1)
	underWay.Time = underWay.Time.Add(-time.Second)
	a.Keep(request("a", "replaced", 1))
	a.Keep(request("a", "crowded out", shelfBytes()/2+1))
	a.Keep(request("b", "forgotten", shelfBytes()/2+1))
	a.Keep(request("c", "too large", shelfBytes()+1))
	assert.True(t, a.ledger.shelf.read(key{"s", "b"}, func(requestView) {
		a.Compaction(step("b", compact.EventForgotten, ""))
		assert.NotContains(t, released, "forgotten", "it is being read")
	}))
	a.Keep(underWay)
	assert.Equal(t, []string{"replaced", "crowded out", "too large", "forgotten", "under way"}, released)
}

func TestTheFilterMatchesIDOrModelInAnyCase(t *testing.T) {
	s := serve(t, New(Options{}))
	switched := chat("Beta", 1, 1)
	s.Request(chat("Alpha", 1, 1))
	s.Request(switched)
	switched.Chat.Model = "Large"
	s.Request(switched)

	assert.Equal(t, []string{"Alpha"}, ids(s.overview("aLP")))
	assert.Equal(t, []string{"Beta"}, ids(s.overview("large")))
	assert.Equal(t, []string{"Alpha"}, ids(s.overview("small")))
}

func TestTheLatestTurnsAreKeptInOrder(t *testing.T) {
	s := serve(t, New(Options{}))
	for _, total := range []int{1, maxTurns, maxTurns + 1, 2*maxTurns + 7} {
		id := fmt.Sprint(total)
		for i := range total {
			s.Request(chat(id, i, i))
		}
		turns := s.detail(id).Turns
		require.Len(t, turns, min(total, maxTurns))
		for i, turn := range turns {
			require.EqualValues(t, total-len(turns)+i, turn.Sent)
		}
	}
}

func TestACompactionBetweenRequestsMarksOnlyTheNextTurn(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(chat("a", 1, 1))
	s.Compaction(step("a", compact.EventDone, ""))
	s.Request(summarized("a", "summary"))
	s.Request(summarized("a", "summary"))

	turns := s.detail("a").Turns
	assert.Equal(t, []bool{false, true, false}, []bool{turns[0].Compacted, turns[1].Compacted, turns[2].Compacted})
}

func TestASummaryRunsUntilItsOwnEnd(t *testing.T) {
	s := serve(t, New(Options{}))
	for _, test := range []struct {
		kind    compact.EventKind
		reason  string
		running bool
	}{
		{compact.EventDrafted, "", false},
		{compact.EventError, "summarizer", false},
		{compact.EventSkipped, "aborted", false},
		{compact.EventSkipped, compact.SkipRunning, true},
		{compact.EventError, "store", true},
		{compact.EventDone, "", true},
		{compact.EventWindow, compact.WindowRefused, true},
		{compact.EventCrowded, "", true},
	} {
		id := string(test.kind) + test.reason
		s.Request(chat(id, 1, 1))
		s.Compaction(step(id, compact.EventStart, ""))
		s.Compaction(step(id, test.kind, test.reason))
		assert.Equal(t, test.running, s.detail(id).Running, id)
	}
}

func TestTheOldestTextGoesFirstAndItsConversationStays(t *testing.T) {
	s := serve(t, New(Options{}))
	half := strings.Repeat("x", maxTextBytes/2)
	s.Request(summarized("a", half))
	s.Request(summarized("b", half))
	s.Request(summarized("a", half))
	s.Request(summarized("c", "short"))

	evicted := s.detail("b")
	assert.True(t, evicted.TextEvicted)
	assert.Empty(t, evicted.Text)
	assert.Len(t, evicted.Turns, 1)
	assert.Equal(t, "short", s.detail("c").Text.Summary)

	s.Request(summarized("b", "back"))
	assert.False(t, s.detail("b").TextEvicted)
}

func TestBoundsHoldUnderConcurrentRandomEvents(t *testing.T) {
	a := New(Options{})
	long := strings.Repeat("x", maxTextBytes+1)
	kinds := []compact.EventKind{compact.EventStart, compact.EventDone, compact.EventDrafted, compact.EventError, compact.EventWindow}
	var group sync.WaitGroup
	var borrowed atomic.Int32
	for seed := range uint64(4) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for range 5000 {
				id := long[:random.IntN(2*maxNameBytes)]
				switch random.IntN(8) {
				case 0:
					a.Request(failed(id, http.StatusUnauthorized))
				case 1:
					a.Compaction(step(id, kinds[random.IntN(len(kinds))], "summarizer"))
				case 2:
					a.ledger.detail(keyOf("s", id), true)
				case 3:
					a.Compaction(step(id, compact.EventForgotten, ""))
				case 4:
					a.Request(oneOff(id))
				case 5:
					borrowed.Add(1)
					a.Keep(forwarded(id, maxShelfBytes>>random.IntN(10), func() { borrowed.Add(-1) }))
					a.ledger.shelf.read(keyOf("s", long[:random.IntN(maxNameBytes)]), func(requestView) {})
				default:
					a.Request(summarized(id, long[:len(long)>>random.IntN(30)]))
				}
			}
		})
	}
	group.Wait()

	held := 0
	for _, c := range a.ledger.conversations {
		held += c.text.size()
		assert.LessOrEqual(t, len(c.key.id), maxNameBytes)
		assert.LessOrEqual(t, len(c.turns), maxTurns)
		assert.LessOrEqual(t, len(c.steps), maxSteps)
	}
	assert.Equal(t, held, a.ledger.textBytes)
	assert.LessOrEqual(t, held, maxTextBytes)
	assert.Len(t, a.ledger.forgotten, maxForgotten)
	assert.LessOrEqual(t, len(a.ledger.failures), maxFailures)
	assert.LessOrEqual(t, a.ledger.shelf.bytes, maxShelfBytes)
	assert.EqualValues(t, a.ledger.shelf.requests.Len(), borrowed.Load())
	assert.Len(t, a.ledger.conversations, a.ledger.recent.Len())
}
