package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/internal/chattest"
	"abridge/compact/internal/plan"
	"abridge/compact/internal/summary"
)

func TestDangerIsNearPastWarnOrWithinOneStepOrHalfARecall(t *testing.T) {
	assert.True(t, plannerOf(t, filled(0.8)).NearsDanger(0))
	p := plannerOf(t, filled(0.7))
	assert.False(t, p.NearsDanger(window/4))
	assert.True(t, p.NearsDanger(window/2))

	c := filled(0.3)
	c.Add(user("Read it."), chattest.Calls("a"), chattest.Result("a", c.Filler(window*35/100)))
	assert.True(t, plannerOf(t, c).NearsDanger(0), "another step like the last would pass it")
}

func TestADraftMadeAtWarnCoversTheCutAtDanger(t *testing.T) {
	c := filled(0.78)
	p := plannerOf(t, c)
	span, exact := p.DraftSpan(none, false), p.DraftSpan(none, true)
	require.Positive(t, exact)
	assert.Greater(t, span, exact)

	p = plannerOf(t, c.Talk(5).Add(user("Go on.")))
	wanted, _ := p.ChooseCut(plan.AtDanger, none)
	cut, _ := p.ChooseCut(plan.AtDanger, summary.Summary{Span: span})
	assert.Equal(t, plan.Cut{At: wanted.At}, cut)
}

func TestNoDraftIsMadeWhereTheBestSummaryWillDoOrLittleCanGo(t *testing.T) {
	p := plannerOf(t, filled(0.8))
	span := p.DraftSpan(none, false)
	for best, want := range map[summary.Summary]int{
		{Span: span}: 0, {Span: span - 6}: 0, {Span: 6, Selected: true}: 0,
		{Span: 6}: span,
	} {
		assert.Equal(t, want, p.DraftSpan(best, false), "%+v", best)
	}
	c := chattest.New()
	assert.Zero(t, plannerOf(t, c.Add(chattest.System(c.Filler(window*3/4))).Talk(2)).DraftSpan(none, false))
}

func TestAHooksChoiceBecomesACutThatCanBeMade(t *testing.T) {
	c := chattest.New(user("Count the jars."))
	for range 50 {
		c.Add(chattest.Calls("a"), chattest.Result("a", c.Filler(60)))
	}
	p := plannerOf(t, c)
	for choice, want := range map[int]int{61: 61, 62: 61, 101: 99, 51: 51, -1: 0, 102: 0, 0: 0, 5: 0} {
		cut, err := p.Selected(choice, 61, none)
		assert.Equal(t, want, cut, choice)
		assert.Equal(t, want == 0, err != nil, choice)
	}
	_, err := p.Selected(61, 61, summary.Summary{Span: 61})
	assert.Error(t, err, "the summary so far reaches that far")
}
