package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/internal/transcript"
	"abridge/tokens"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// longChat has a system prompt and that many exchanges of about 30 tokens and size sentences.
func longChat(t testing.TB, exchanges, size, window int) *Conversation {
	t.Helper()
	messages := []string{fmt.Sprintf(`{"role":"system","content":%q}`, strings.Repeat("Answer as a gardener would. ", 50))}
	for i := range exchanges {
		messages = append(messages, fmt.Sprintf(`{"role":"user","content":"What grows in bed %d?"}`, i+1),
			fmt.Sprintf(`{"role":"assistant","content":"Bed %d has beans. %s"}`, i+1, strings.Repeat("Water them at dusk and hoe weekly. ", size)))
	}
	all, err := transcript.Read(strings.NewReader("[" + strings.Join(messages, ",") + "]"))
	require.NoError(t, err)
	return &Conversation{all[0], tokens.Window{Total: window, Source: tokens.Configured}, NewTariff(nil, nil, false, Overrides{})}
}

func settings() Settings {
	return Settings{Policy: compact.DefaultPolicy(), ModelSummaries: true}
}

func run(t testing.TB, s Settings, all ...*Conversation) *Report {
	t.Helper()
	report, err := Run(t.Context(), s, all)
	require.NoError(t, err)
	return report
}

func TestAChatThatFitsCostsTheSame(t *testing.T) {
	report := run(t, settings(), longChat(t, 20, 10, 100_000))
	assert.Equal(t, report.Everything, report.Abridged)
	assert.Equal(t, report.Everything.Largest, report.Everything.Tokens-report.Everything.Cached, "each token is fresh once")
	assert.NotContains(t, report.String(), "would not have fit")
}

func TestALongChatStaysWithinTheWindow(t *testing.T) {
	report := run(t, settings(), longChat(t, 100, 10, 4000))
	r := report.Conversations[0]
	require.Len(t, r.Turns, 100)
	assert.Greater(t, len(r.Compactions), 2)
	assert.Zero(t, r.Abridged.TooLong)
	assert.Equal(t, slices.IndexFunc(r.Turns, func(t Turn) bool { return t.Sent > 4000 })+1, r.OutgrownAt)
	assert.Contains(t, report.String(), fmt.Sprintf("would not have fit from turn %d on", r.OutgrownAt))
	assert.Equal(t, report, run(t, settings(), longChat(t, 100, 10, 4000)), "it is deterministic")
}

func TestOnlyTheSharedPrefixIsCached(t *testing.T) {
	s := settings()
	s.Policy.RecallTokens = 0
	r := run(t, s, longChat(t, 100, 10, 4000)).Conversations[0]
	for i := 1; i < len(r.Turns); i++ {
		if slices.ContainsFunc(r.Compactions, func(c Compaction) bool { return c.Turn == i+1 }) {
			assert.Less(t, r.Turns[i].Cached, r.Turns[i].Forwarded/3, "turn %d", i+1)
			assert.Greater(t, r.Turns[i].Cached, r.Turns[0].Sent-30, "the system prompt is still cached")
		} else {
			assert.InEpsilon(t, r.Turns[i-1].Forwarded, r.Turns[i].Cached, 0.01, "turn %d", i+1)
		}
	}
}

func TestRecallIsPaidForInFull(t *testing.T) {
	r := run(t, settings(), longChat(t, 100, 10, 4000)).Conversations[0]
	require.True(t, slices.ContainsFunc(r.Turns, func(t Turn) bool { return t.Recalled > 0 }))
	for _, turn := range r.Turns {
		assert.GreaterOrEqual(t, turn.Forwarded-turn.Cached, turn.Recalled)
	}
}

func TestSummaryCallsArePricedOnlyForAModel(t *testing.T) {
	s := settings()
	report := run(t, s, longChat(t, 100, 10, 4000))
	model := report.Abridged
	s.ModelSummaries = false
	free := run(t, s, longChat(t, 100, 10, 4000)).Abridged
	assert.Zero(t, free.SummaryRead+free.SummaryWritten)
	assert.InDelta(t, float64(free.Tokens)-0.9*float64(free.Cached), free.Cost, 1)
	assert.InDelta(t, free.Cost+model.SummaryRead+4*model.SummaryWritten, model.Cost, 1)
	read := model.SummaryRead - instructionTokens*len(report.Conversations[0].Compactions)
	assert.Greater(t, read, report.Everything.Largest-4000, "all that was dropped is read")
	assert.Less(t, read, report.Everything.Largest+model.SummaryWritten, "and only once")
}

// charged replays a long chat without recall under a tariff.
func charged(t *testing.T, tariff Tariff) Result {
	t.Helper()
	s, c := settings(), longChat(t, 100, 10, 4000)
	s.Policy.RecallTokens, c.Tariff = 0, tariff
	return run(t, s, c).Conversations[0]
}

var dear = tokens.Price{Input: 4, Cached: 1, CacheWrite: 5, Output: 20}

func TestBreakpointsServeOnlyAWholeEarlierRequest(t *testing.T) {
	r := charged(t, NewTariff(&dear, nil, false, Overrides{}))
	require.Equal(t, Breakpoints, r.Cache)
	require.NotEmpty(t, r.Compactions)
	for i := 1; i < len(r.Turns); i++ {
		if slices.ContainsFunc(r.Compactions, func(c Compaction) bool { return c.Turn == i+1 }) {
			assert.Zero(t, r.Turns[i].Cached, "turn %d", i+1)
		} else {
			assert.Equal(t, r.Turns[i-1].Forwarded, r.Turns[i].Cached, "turn %d", i+1)
		}
	}
	b := r.Abridged
	assert.Equal(t, b.Tokens, b.Cached+b.Written)
	assert.InDelta(t, float64(b.Cached+5*b.Written+4*b.SummaryRead+20*b.SummaryWritten)/1e6, b.Dollars, 1e-9)
	assert.InDelta(t, b.Dollars*1e6/4, b.Cost, 1)
	assert.Equal(t, r.Everything.Largest, r.Everything.Written, "each token is written once")
}

func TestTheChatsOwnModelSummarizesFromItsCache(t *testing.T) {
	for _, cache := range []Cache{Prefix, Breakpoints} {
		own := charged(t, NewTariff(&dear, &dear, true, Overrides{Cache: cache}))
		other := charged(t, NewTariff(&dear, &dear, false, Overrides{Cache: cache})).Abridged
		calls := len(own.Compactions)
		assert.Zero(t, other.SummaryCached)
		assert.InDelta(t, instructionTokens, (own.Abridged.SummaryRead-own.Abridged.SummaryCached)/calls, 130, "under %s, about a turn at most is fresh", cache)
		assert.InEpsilon(t, other.SummaryRead+calls*own.Turns[0].Sent, own.Abridged.SummaryRead, 0.15, "the system prompt is read too")
		assert.Less(t, own.Abridged.Cost, other.Cost)
	}
}

func TestDollarsAreSummedOnlyIfEveryModelHasAPrice(t *testing.T) {
	priced := longChat(t, 5, 1, 4000)
	priced.Tariff = NewTariff(&dear, nil, true, Overrides{})
	assert.Contains(t, run(t, settings(), priced).String(), "in dollars")
	mixed := run(t, settings(), priced, longChat(t, 5, 1, 4000))
	assert.Zero(t, mixed.Everything.Dollars+mixed.Abridged.Dollars)
	assert.Positive(t, mixed.Conversations[0].Abridged.Dollars)
	assert.Contains(t, mixed.String(), "each model's own prices")
}

func TestAMessageThatCannotFitIsReported(t *testing.T) {
	all, err := transcript.Read(strings.NewReader(fmt.Sprintf(`{"role":"user","content":%q}`, strings.Repeat("word ", 2000))))
	require.NoError(t, err)
	c := &Conversation{all[0], tokens.Window{Total: 1000}, NewTariff(nil, nil, false, Overrides{})}
	assert.Contains(t, run(t, settings(), c).String(), "Even through abridge, 1 turn would not have fit")
}

func TestShowGivesWhatIsForwarded(t *testing.T) {
	c := longChat(t, 100, 10, 4000)
	body, err := Show(t.Context(), compact.DefaultPolicy(), c, 90)
	require.NoError(t, err)
	require.True(t, gjson.Valid(body))
	text := Transcript(wire.Chat, body)
	assert.Contains(t, text, "<abridge-summary>")
	assert.True(t, strings.HasSuffix(text, "What grows in bed 90?"))
	assert.InEpsilon(t, run(t, settings(), c).Conversations[0].Turns[89].Forwarded, tokens.Estimate(text), 0.1)
}

func TestTranscriptShowsPartsAndCalls(t *testing.T) {
	assert.Equal(t, "──── user ────\nLook\n[image]\n\n──── assistant ────\n[calls zoom] {}\n\n──── tool: zoom ────\nA cat.", Transcript(wire.Chat, `{"messages":[
		{"role":"user","content":[{"type":"text","text":"Look"},{"type":"image_url","image_url":{"url":"data:"}}]},
		{"role":"assistant","content":null,"tool_calls":[{"id":"a","function":{"name":"zoom","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"A cat."}]}`))
}

func TestAnInterruptStopsIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Run(ctx, settings(), []*Conversation{longChat(t, 10, 1, 4000)})
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkReplay(b *testing.B) {
	for _, megabytes := range []int{1, 2, 4} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			c := longChat(b, 280*megabytes, 100, 128_000)
			for b.Loop() {
				run(b, settings(), c)
			}
		})
	}
}
