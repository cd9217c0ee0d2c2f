package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/internal/chattest"
	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/summary"
	"abridge/tokens"
)

const window = 4000

var (
	user, assistant = chattest.User, chattest.Assistant
	none            summary.Summary
)

// plannerOf has the default thresholds, and no checkpoint.
func plannerOf(t require.TestingT, c *chattest.Chat) plan.Planner {
	budget := plan.Budget{Warn: 0.75, Danger: 0.9, Target: 0.5, KeepRecent: 10, Usable: window, Scale: tokens.NewScale(1, tokens.Reading{}, 0)}
	return plan.Planner{Budget: budget, History: c.Parse(t), Active: checkpoint.None}
}

// filled is small talk that fills about this share of the window.
func filled(share float64) *chattest.Chat { return chattest.New().Talk(int(share * window / 120)) }

// compacted returns p under the checkpoint that it makes at danger, with no summary.
func compacted(t require.TestingT, p plan.Planner) plan.Planner {
	cut, ok := p.ChooseCut(plan.AtDanger, none)
	require.True(t, ok)
	p.Active = p.Checkpoint(p.Choose(cut.At, none))
	return p
}

func kept(p plan.Planner) int { return p.History.Len() - p.Active.Cut }

func TestTheLoadIsTheFullerOfTokensAndMessages(t *testing.T) {
	p := plannerOf(t, chattest.New().Talk(5))
	p.Recalled, p.Scale = 400, tokens.NewScale(2, tokens.Reading{}, 0)
	assert.InDelta(t, 2*float64(p.History.Weight()+400)/window, p.Load(), 0.001)
	p.MaxMessages = 10
	assert.InDelta(t, p.Danger, p.Load(), 0)
	p.MaxMessages, p.Usable = 0, 0
	assert.Zero(t, p.Load(), "nothing is guessed of an unknown window")
}

func TestACutLandsNearTheTarget(t *testing.T) {
	for _, target := range []float64{0.3, 0.5, 0.65} {
		p := plannerOf(t, filled(4).Add(user("Go on.")))
		p.Usable, p.Target = 4*window, target
		assert.InDelta(t, target-0.05, compacted(t, p).Load(), 0.05)
	}
}

func TestRecentMessagesStayWholeIfTheyLeaveRoom(t *testing.T) {
	p := plannerOf(t, filled(1).Add(user("Go on.")))
	p.Target, p.KeepRecent = 0.2, 25
	assert.Equal(t, 25, kept(compacted(t, p)))

	for _, tooMany := range []int{50, 1000} {
		p.KeepRecent = tooMany
		assert.Less(t, compacted(t, p).Load(), p.Warn)
		assert.Greater(t, kept(compacted(t, p)), 10, "a good part of them stays")
	}
}

func TestTheRecapShrinksForLongRecentMessages(t *testing.T) {
	c := filled(1)
	for range 5 {
		c.Add(user(c.Filler(window/22)), assistant(c.Filler(window/22)))
	}
	p := compacted(t, plannerOf(t, c.Add(user(c.Filler(window/22)))))
	assert.Equal(t, 11, kept(p))
	assert.Less(t, p.Load(), p.Warn)
}

func TestRecentMessagesAreKeptUnderASmallMessageLimit(t *testing.T) {
	for most, want := range map[int]int{14: 11, 12: 9} {
		p := plannerOf(t, chattest.New().Talk(7).Add(user("Go on.")))
		p.MaxMessages = most
		assert.Equal(t, want, kept(compacted(t, p)))
	}
}

func TestAllThatTheModelHasNotSeenIsKeptIfItCanFit(t *testing.T) {
	words := chattest.New()
	call, reminder := chattest.Calls("a"), user("<system-reminder>Keep the list current.</system-reminder>")
	for name, test := range map[string]struct {
		unseen []string
		kept   int
	}{
		"a result and a reminder":      {[]string{user("Read it."), call, chattest.Result("a", words.Filler(window/2)), reminder}, 4},
		"a huge result and a reminder": {[]string{user("Read it."), call, chattest.Result("a", words.Filler(3*window)), reminder}, 4},
		"a document and a question":    {[]string{user(words.Filler(window * 7 / 10)), user("Translate it.")}, 2},
		"a document that cannot fit":   {[]string{user(words.Filler(window)), user("Translate it.")}, 1},
		"a huge question":              {[]string{user(words.Filler(2 * window))}, 1},
	} {
		assert.Equal(t, test.kept, kept(compacted(t, plannerOf(t, filled(0.6).Add(test.unseen...)))), name)
	}
}

func TestASummaryIsWantedUnlessTheBestWillDo(t *testing.T) {
	p := plannerOf(t, filled(1).Add(user("Go on.")))
	wanted, _ := p.ChooseCut(plan.AtDanger, none)
	require.True(t, wanted.WantsSummary)
	at := wanted.At
	for name, test := range map[string]struct {
		best summary.Summary
		want plan.Cut
	}{
		"one that reaches further":       {summary.Summary{Span: at + 4}, plan.Cut{At: at}},
		"one a little short":             {summary.Summary{Span: at - 4}, plan.Cut{At: at - 4}},
		"one that ends in an exchange":   {summary.Summary{Span: at - 3}, plan.Cut{At: at - 4}},
		"one that leaves too much":       {summary.Summary{Span: 10}, wanted},
		"a hook's, that reaches further": {summary.Summary{Span: at + 4, Selected: true}, plan.Cut{At: at + 4}},
		"a hook's, that leaves too much": {summary.Summary{Span: 2, Selected: true}, wanted},
	} {
		cut, ok := p.ChooseCut(plan.AtDanger, test.best)
		assert.True(t, ok, name)
		assert.Equal(t, test.want, cut, name)
	}
}

func TestACutThatGainsLittleIsWorthNoSummary(t *testing.T) {
	c := chattest.New()
	p := plannerOf(t, c.Add(chattest.System(c.Filler(window*88/100))).Talk(1).Add(user("Go on.")))
	require.Greater(t, p.Load(), p.Danger)
	cut, _ := p.ChooseCut(plan.AtDanger, none)
	assert.False(t, cut.WantsSummary)
}

func TestOnRequestAllButTheRecentMessagesGoOnce(t *testing.T) {
	p := plannerOf(t, chattest.New().Talk(8))
	cut, ok := p.ChooseCut(plan.OnRequest, summary.Summary{Span: 4})
	assert.Equal(t, []any{plan.Cut{At: 6, WantsSummary: true}, true}, []any{cut, ok})
	p.Active = p.Checkpoint(p.Choose(cut.At, none))
	_, ok = p.ChooseCut(plan.OnRequest, none)
	assert.False(t, ok)
}

func TestACheckpointMustGainMoreUnlessTheRequestIsAtStake(t *testing.T) {
	for _, test := range []struct {
		load, gain float64
		sure, want bool
	}{
		{0.92, 0.05, true, true},
		{0.92, 0.03, true, false},
		{0.99, 0.03, true, true},
		{0.99, 0.03, false, false},
		{0.99, 0, true, false},
	} {
		p := plannerOf(t, chattest.New(user("Go on.")))
		p.Active = &checkpoint.Checkpoint{Weight: int(test.load * window)}
		next := &checkpoint.Checkpoint{Weight: p.Active.Weight - int(test.gain*window)}
		assert.Equal(t, test.want, p.Gains(next, test.sure), "%+v", test)
	}
}

func TestAPlanSpansAllThatItDependsOn(t *testing.T) {
	c := chattest.New().Talk(10)
	round := []string{chattest.Calls("a"), chattest.Result("a", "jam")}
	p := plannerOf(t, c.Fork().Add(user("Look.")).Add(round...).Add(round...).Add(round...))
	assert.Equal(t, 10, p.Choose(10, none).Span)
	assert.Equal(t, 14, p.Choose(10, summary.Summary{Span: 14}).Span)
	assert.Equal(t, 24, p.Choose(23, none).Span, "a cut inside a loop depends on the loop going on")
	p.Outgrown = 16
	assert.Equal(t, 17, p.Choose(10, none).Span, "it must be found before one that was given up")
	assert.Equal(t, 21, plannerOf(t, c.Add(user(c.Filler(window*8/10)))).Choose(20, none).Span, "a huge message may be taken back")
}
