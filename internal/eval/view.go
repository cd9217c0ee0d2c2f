package eval

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/wire"
	"abridge/internal/replay"
)

// views returns the messages of each view of a step, which has the history up to end and then those asked. Newest begins at from.
func (p *playing) views(step replay.Step, from, end int, asked []string) (all [views][]string) {
	system, history := p.Messages[:p.lead], p.Messages[p.lead:][:end]
	summary, _, _ := step.Shown()
	all[Whole] = slices.Concat(system, history, asked)
	all[Newest] = slices.Concat(system, opening("", slices.Concat(history[from:], asked)))
	all[Summary] = slices.Concat(system, opening(summary, slices.Concat(history[oldestInAll(step, from, end):], asked)))
	for _, m := range gjson.Get(strings.Clone(step.Body().String()), "messages").Array() {
		all[Abridge] = append(all[Abridge], m.Raw)
	}
	return all
}

// oldestThatFits is where the view Newest begins. It fills the window as far as abridge may, and has the newest exchange in any case.
func (p *playing) oldestThatFits(step replay.Step, end int) int {
	room := int(p.settings.Policy.Danger * float64(step.Gauge().Usable))
	from := sort.Search(end, func(from int) bool { return p.tokens(from, end) <= room })
	for from > 0 && from < end && p.history.Role(from) == wire.Tool {
		from++
	}
	if from == end && end > 0 {
		return p.history.CutAtOrBefore(end - 1)
	}
	return from
}

// oldestInAll is the first of the recent messages that every view has, where Newest begins at from.
func oldestInAll(step replay.Step, from, end int) int { return min(max(from, step.Dropped), end) }

// opening puts a text before the messages, in a user's message. Some chat templates refuse any other start.
func opening(text string, messages []string) []string {
	if wire.Chat.RoleOf(messages[0]) == wire.User {
		return slices.Concat([]string{wire.Chat.AppendWithText(nil, messages[0], escaped(text), "").String()}, messages[1:])
	}
	return slices.Concat([]string{userMessage(cmp.Or(text, "[Earlier turns were removed.]"))}, messages)
}

func userMessage(text string) string { return wire.Chat.AppendUser(nil, escaped(text), "").String() }

// escaped is text as the inside of a JSON string.
func escaped(text string) string {
	quoted := gjson.AppendJSONString(nil, text)
	return string(quoted[1 : len(quoted)-1])
}
