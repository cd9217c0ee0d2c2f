package compact_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"abridge/compact"
	"abridge/compact/internal/chattest"
)

// author writes a valid history, a request at a time.
type author struct {
	*chat
	t       *rapid.T
	room    int // the usable window, as weight
	cjk     bool
	arrays  bool
	images  bool
	loops   int // the chances in ten of a tool call
	reminds int // the chances in ten of a system message after a request's last message
}

func newAuthor(t *rapid.T) *author {
	c := newChat(t)
	a := &author{
		chat: c, t: t, cjk: chattest.Chance(t, 3), arrays: chattest.Chance(t, 3), images: chattest.Chance(t, 3),
		loops: chattest.OneOf(t, 0, 5, 9, 10), reminds: chattest.OneOf(t, 0, 0, 1, 10),
	}
	c.Window.Total, c.density = rapid.IntRange(1500, 6000).Draw(t, "window"), chattest.OneOf(t, 1, 1, 0.7, 1.6)
	output := chattest.OneOf(t, 0, 0, 300)
	c.fields += fmt.Sprintf(`"max_tokens":%d,`, output)
	a.room = int(float64(c.Window.Total-output) / c.density)
	c.refusePast(c.Window.Total)
	c.Policy.KeepRecent, c.Policy.SummaryRole, c.Policy.RecallToolOutput = chattest.OneOf(t, 10, 2, 40), chattest.OneOf(t, compact.RoleAuto, compact.RoleSystem, compact.RoleUser), chattest.Chance(t, 2)
	c.system = nil
	if role := chattest.OneOf(t, "system", "developer", ""); role != "" {
		c.system = []string{a.says(role, chattest.OneOf(t, 10, a.room/4))}
	}
	if chattest.Chance(t, 2) {
		c.trailing = []string{message("system", "Mind the style guide.")}
	}
	if chattest.Chance(t, 5) {
		c.withModel()
	}
	return a
}

func (a *author) text(weight int) string {
	if !a.cjk {
		return a.filler(weight)
	}
	a.fillers++
	return strings.Repeat(fmt.Sprintf("第%d天，花园旁边有一座小桥。", a.fillers), weight/13+1)
}

func (a *author) says(role string, weight int) string {
	if a.arrays {
		return parts(role, textPart(a.text(weight/2)), textPart(a.text(weight/2)))
	}
	return message(role, a.text(weight))
}

// next adds the model's reply, if there was a request, and what the client sends after it.
func (a *author) next() {
	t, small := a.t, a.room/16
	switch {
	case len(a.messages) > 0 && chattest.Chance(t, a.loops):
		input := a.text(chattest.OneOf(t, 5, 5, 5, small, 3*small, 2*a.room))
		output := a.text(chattest.OneOf(t, small, 5, small, small, 3*small, small, small, 2*a.room))
		forms := slices.DeleteFunc(slices.Clone(chattest.Forms), func(f chattest.Form) bool { return !a.images && strings.Contains(f.Name, "image") })
		a.add(rapid.SampledFrom(forms).Draw(t, "form").Round(fmt.Sprint("call", len(a.messages)), input, output)...)
	case len(a.messages) > 0:
		a.add(a.says("assistant", chattest.OneOf(t, small, 5, 3*small)))
		fallthrough
	default:
		if a.images && a.room > 3000 && chattest.Chance(t, 2) {
			a.add(parts("user", imagePart(400)))
		} else {
			a.add(a.says("user", chattest.OneOf(t, small, 5, small, small, 3*small, small, 10*small, 20*small)))
		}
	}
	if chattest.Chance(t, a.reminds) {
		a.add(message("system", fmt.Sprintf("It is now step %d.", len(a.messages))))
	}
}

// least is the weight of what no request can do without: the client's system
// messages, its newest user message, and the newest calls and results as stubs.
func (a *author) least() int {
	weight, inExchange := 3, true
	for _, m := range slices.Concat(a.system, a.trailing) {
		weight += weigh(m)
	}
	for _, m := range slices.Backward(a.messages) {
		switch role := roleOf(m); {
		case role == "user":
			return weight + weigh(m)
		case inExchange && role == "system":
			weight += weigh(m)
		case inExchange:
			weight, inExchange = weight+min(weigh(m), 80), role != "assistant"
		}
	}
	return weight
}

// requireKept checks that f ends with the client's own messages, as raw bytes but
// for trimmed ones and text put before a user's.
func (a *author) requireKept(f forwarded) {
	cut := 0
	for _, e := range a.events.all() {
		if e.Kind == compact.EventDone {
			cut = e.Dropped
		}
	}
	sent := slices.Concat(a.messages[cut:], a.trailing)
	for i, m := range f.last(len(sent)) {
		switch {
		case m == sent[i]:
		case f.Trimmed && (isResult(m) || roleOf(m) == "assistant"), f.Shortened && roleOf(m) == "user" && !strings.HasSuffix(textOf(m), textOf(sent[i])):
			require.Contains(a.t, m, "left out")
		default:
			require.Equal(a.t, "user", roleOf(m))
			added, isSuffix := strings.CutSuffix(textOf(m), textOf(sent[i]))
			require.True(a.t, isSuffix && strings.HasPrefix(added, "<abridge-") || textOf(sent[i]) == "", m)
		}
	}
	for _, m := range slices.Backward(a.messages[:cut+1]) {
		if began := textOf(m); roleOf(m) == "user" {
			if f.Shortened {
				began = began[:min(len(began), 20)]
			}
			require.Contains(a.t, f.text("user"), began, "the message that began the kept turns is gone")
			break
		}
	}
	if len(a.system) > 0 {
		require.Equal(a.t, roleOf(a.system[0]), roleOf(f.messages[0]))
		require.True(a.t, strings.HasPrefix(textOf(f.messages[0]), textOf(a.system[0])), "the system prompt has changed")
	}
}

func TestAnyHistoryIsForwardedValidAndFits(t *testing.T) {
	chattest.Check(t, 12, func(t *rapid.T) {
		a := newAuthor(t)
		calibrated := a.density == 1
		if !calibrated && chattest.Chance(t, 7) { // a request cannot be sized for a tokenizer never met
			calibrated = true
			for _, id := range []string{"one", "two"} {
				other := a.another(id)
				other.system = nil
				other.talk()
				other.ask(other.filler(300))
			}
		}
		for range chattest.OneOf(t, 0, 0, 10, 40) { // turns that the engine has not seen
			a.next()
		}
		var previous forwarded
		compacted, first := false, 0
		for turn := range rapid.IntRange(5, 30).Draw(t, "turns") {
			a.next()
			a.buffered = chattest.Chance(t, 5)
			f := a.send()
			t.Logf("turn %d: %d messages, %d forwarded, weight %d of %d, at least %d; %+v", turn, len(a.messages), len(f.messages), f.weight(), a.room, a.least(), f.Gauge)
			f.requireStrict(t)
			a.requireKept(f)
			if a.least() < a.room*9/10 {
				require.False(t, f.failed, "it does not fit: %+v", f.Gauge)
				if calibrated && !a.images { // an image is taken to be cheap until it has been counted
					require.LessOrEqual(t, f.weight(), a.room, "it leaves no room for output: %+v", f.Gauge)
					require.Zero(t, f.refusals, "it did not fit at first: %+v", f.Gauge)
				}
			}
			if calibrated && !compacted && forwardedAs(a.body()).weight() < a.room*7/10 {
				require.Equal(t, "none", f.Compaction)
			}
			switch f.Compaction {
			case "none":
				require.False(t, compacted, "the checkpoint was lost")
				require.True(t, a.body() == f.body || f.Lowered && f.weight() > a.room*9/10, "the request was changed")
			case "reused":
				length := len(previous.messages) - len(a.trailing)
				require.Equal(t, previous.messages[:length], f.messages[:length], "the prefix has changed")
			}
			previous, compacted = f, f.Compaction != "none"
			first = cmp.Or(first, f.weight())
			calibrated = calibrated || f.Compaction == "none" && f.weight() > first+250 && !f.failed // a slope takes two counts
		}
		require.Empty(t, a.reasons(compact.EventError))
	})
}
