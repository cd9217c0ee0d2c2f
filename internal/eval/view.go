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

// views returns the messages of each view of a step, which has the history up to end and then those asked.
func (p *playing) views(step replay.Step, end int, asked []string) (all [views][]string) {
	system, history := p.Messages[:p.lead], p.Messages[p.lead:][:end]
	from := p.oldestThatFits(step, end)
	summary, _, _ := step.Shown()
	all[Whole] = slices.Concat(system, history, asked)
	all[Newest] = slices.Concat(system, opening("", slices.Concat(history[from:], asked)))
	all[Summary] = slices.Concat(system, opening(summary, slices.Concat(history[min(max(from, step.Dropped), end):], asked)))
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
