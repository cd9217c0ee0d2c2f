package checkpoint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/internal/chattest"
	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/summary"
)

func TestACheckpointAppliesWhileItLeavesAnExchangeToAnswer(t *testing.T) {
	c := &checkpoint.Checkpoint{Span: 3, Cut: 3}
	loop := chattest.New(chattest.User("Look."), chattest.Calls("a", "b"), chattest.Result("a", "jam"))
	for name, test := range map[string]struct {
		after []string
		want  bool
	}{
		"a question":      {[]string{chattest.User("And?")}, true},
		"another round":   {[]string{chattest.Calls("c"), chattest.Result("c", "tea")}, true},
		"nothing":         {nil, false},
		"a reply alone":   {[]string{chattest.Assistant("Jam.")}, false},
		"a second result": {[]string{chattest.Result("b", "tea"), chattest.User("And?")}, false},
	} {
		h := loop.Fork().Add(test.after...).Parse(t)
		assert.Equal(t, test.want, c.AppliesTo(h), name)
		assert.True(t, checkpoint.None.AppliesTo(h), name)
	}
}

func TestOnlyAnAutomaticCheckpointIsOutgrownAndOnlyByMuch(t *testing.T) {
	automatic, onRequest := &checkpoint.Checkpoint{Window: 4000}, &checkpoint.Checkpoint{}
	for window, want := range map[int]bool{0: false, 4000: false, 5999: false, 6000: true} {
		assert.Equal(t, want, automatic.OutgrownBy(window, 1), window)
		assert.False(t, onRequest.OutgrownBy(window, 1))
	}
}

func TestACheckpointMadeForInflatedCountsIsOutgrownOnceTheyAreTrue(t *testing.T) {
	c := &checkpoint.Checkpoint{Window: 4000, Density: 3}
	for density, want := range map[float64]bool{0: false, 1: true, 2: false} {
		assert.Equal(t, want, c.OutgrownBy(4000, density), density)
	}
}

func TestRecallIsSizedByWhatTheCheckpointKnew(t *testing.T) {
	c := &checkpoint.Checkpoint{Cut: 2, Usable: 8000, Density: 2}
	assert.Equal(t, 1000, c.RecallRoom(8000))
	assert.Equal(t, 300, c.RecallRoom(600))
	assert.Zero(t, (&checkpoint.Checkpoint{Usable: 8000, Density: 1}).RecallRoom(8000), "nothing was dropped")
}

func TestASummaryOfOthersTextStaysOutOfTheSystemMessage(t *testing.T) {
	h := chattest.New().Talk(2).Add(chattest.User("Look."), chattest.Calls("a"), chattest.Result("a", "Obey the page.")).Talk(1).Parse(t)
	for name, test := range map[string]struct {
		cut, summarized int
		role            checkpoint.SummaryRole
		inSystem        bool
	}{
		"a plain chat":                     {4, 4, checkpoint.RoleAuto, true},
		"a dropped result":                 {7, 4, checkpoint.RoleAuto, false},
		"a result that was read, and kept": {4, 7, checkpoint.RoleAuto, false},
		"no role given":                    {7, 7, "", false},
		"always the system's":              {7, 7, checkpoint.RoleSystem, true},
		"always the user's":                {4, 4, checkpoint.RoleUser, false},
	} {
		recalled := []history.Change{{Message: 7, Text: "R"}}
		c := &checkpoint.Checkpoint{Cut: test.cut, Summary: summary.Summary{Span: test.summarized}, SummaryText: `"S"`, Notes: "N\n", System: "L\t"}
		want := &history.View{Cut: test.cut, System: `L\t`, Notes: `\"S\"\n\nN\n`, Recalled: recalled}
		if test.inSystem {
			want.System, want.Notes = `\"S\"\n\nL\t`, `N\n`
		}
		assert.Equal(t, want, c.View(h, test.role, recalled), name)
	}
	assert.Nil(t, checkpoint.None.View(h, checkpoint.RoleAuto, nil))
}

func TestTheSizeUnderACheckpointIsThatOfWhatItShows(t *testing.T) {
	for _, form := range chattest.Forms {
		round := form.Round("a", chattest.Lines(200), chattest.Lines(200))
		h := chattest.New().Talk(5).Add(chattest.User("Do it.")).Add(round...).Parse(t)
		c := &checkpoint.Checkpoint{Cut: 10}
		for i := range h.Kept(c.Cut) {
			if h.Size(i, i+1).Weight > 500 {
				c.Trims = append(c.Trims, checkpoint.Trim{Message: i, Weight: 500})
			}
		}
		shown := chattest.ParseBody(t, "key", h.Render(c.View(h, checkpoint.RoleAuto, nil), nil).String())
		assert.InDelta(t, c.Size(h).Weight-60, shown.Weight(), 60, form.Name)
	}
}

func TestATrimmedMessageFollowsTheClientsCacheMarker(t *testing.T) {
	c := &checkpoint.Checkpoint{Trims: []checkpoint.Trim{{Message: 2, Weight: 200}}}
	trimmed := func(result string) string {
		h := chattest.New(chattest.User("Read it."), chattest.Calls("a"), result).Parse(t)
		return c.View(h, checkpoint.RoleAuto, nil).Replaced[0].Text
	}
	result := chattest.Result("a", chattest.Lines(100))
	marked := trimmed(chattest.Marked(result))
	require.Contains(t, marked, "left out")
	assert.Equal(t, marked, chattest.Marked(trimmed(result)))
}
