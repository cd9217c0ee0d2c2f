package thin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
	"abridge/tokens"
)

// Written is a Selection as it is forwarded.
type Written struct {
	// Whole are the messages that stay as they are, and Thinned the JSON of the others. Both are in order.
	Whole   []int
	Thinned []history.Change
	// Text is all that the thinned messages say, and Weight their weight, signed thinking aside.
	Text   string
	Weight int
	// Steps is set if an agent's steps are among the messages.
	Steps bool
}

const (
	staleNote     = "[A later step changed this file, so this is not how it reads now.]"
	stepsAfterIt  = "[... %s after this left out to fit ...]"
	stepsBeforeIt = "[... %s before this call left out to fit ...]"
)

// Write returns the messages in their shorter forms, and makes Weight exact.
func (s *Selection) Write() (w Written) {
	h, format := s.history, s.history.Format()
	thinned := map[int]string{}
	for i, said := range s.reworded {
		thinned[i] = format.AppendUser(nil, jsonscan.Escape(said), "").String()
	}
	lastChange := s.lastChanges()
	for n := range s.kept {
		s.writeStep(thinned, n, s.resultsOf(n, lastChange))
	}

	w.Whole, w.Steps = slices.Sorted(maps.Keys(s.whole)), len(s.kept) > 0
	order := slices.Sorted(slices.Values(slices.Concat(w.Whole, slices.Collect(maps.Keys(thinned)), []int{h.Opener(s.cut)})))
	for n, i := range order[1:] {
		if said := s.leadIn(i); said != "" && h.Role(i) == wire.User && order[n] < i-1 && h.Role(max(order[n], 0)) != wire.System {
			thinned[i-1] = format.AppendAssistant(nil, jsonscan.Escape(said)).String()
		}
	}

	var all strings.Builder
	for _, i := range slices.Sorted(maps.Keys(thinned)) {
		m := wire.Decode(format, thinned[i])
		all.WriteString(m.Text() + "\n" + m.Calls() + "\n")
		w.Thinned = append(w.Thinned, history.Change{Message: i, Text: thinned[i]})
		w.Weight += history.MessageWeight + tokens.Estimate(m.Text()) + tokens.Estimate(m.Calls()) + m.UnsureWeight() - m.SignedWeight()
	}
	for n, i := range order[1:] {
		if _, led := thinned[i-1]; !led && order[n] >= 0 && order[n] < i-1 && h.Role(i) == wire.User {
			w.Weight += history.MessageWeight + noteWeight // for the assistant's turn that is put between
		}
	}
	w.Text, s.weight = all.String(), w.Weight-s.carried
	for _, i := range w.Whole {
		s.weight += s.scale.Weigh(h.Size(i, i+1))
	}
	for _, m := range w.Thinned {
		s.weight += s.scale.Weigh(h.Signed(m.Message, m.Message+1))
	}
	return w
}

// lastChanges has, for the name of each file that was changed, the last step that may have.
func (s *Selection) lastChanges() map[string]int {
	last := map[string]int{}
	first := slices.Min(append(slices.Collect(maps.Keys(s.kept)), len(s.steps)))
	for n := first; n < len(s.steps); n++ {
		for _, c := range s.steps[n].calls {
			for _, file := range c.mayChange() {
				last[file] = n
			}
		}
	}
	return last
}

// resultsOf returns the text to show for each of a step's results.
func (s *Selection) resultsOf(n int, lastChange map[string]int) []string {
	st := &s.steps[n]
	stale := slices.ContainsFunc(st.calls, func(c call) bool {
		return !c.isPlan() && !c.isQuestion() && slices.ContainsFunc(c.mentions(), func(file string) bool { return lastChange[file] > n })
	})
	looks := st.first(func(c *call) bool { return len(c.changed) > 0 }).arguments == ""
	texts := make([]string, len(st.results))
	for i, r := range st.results {
		spans := slices.SortedFunc(slices.Values(append(s.kept[n][i], opening(r.text))), func(a, b text.Span) int { return a.Start - b.Start })
		if texts[i] = text.Keep(r.text, spans); stale && (len(spans) > 1 || looks && len(r.text) <= maxOpening) {
			texts[i] = text.Join("\n", strings.TrimSuffix(texts[i], "\n"), staleNote)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	// A gap is announced after the step before it, or if that is under another request, in the step after it.
	if gone, bounded := s.gap(n, -1); gone > 0 && !bounded {
		texts[0] = text.Join("\n", strings.TrimSuffix(texts[0], "\n"), fmt.Sprintf(stepsBeforeIt, counted(gone)))
	}
	if gone, _ := s.gap(n, 1); gone > 0 {
		texts[len(texts)-1] = text.Join("\n", strings.TrimSuffix(texts[len(texts)-1], "\n"), fmt.Sprintf(stepsAfterIt, counted(gone)))
	}
	return texts
}

// gap counts the steps of the same request that are left out next to step n in a direction, and reports whether one that is kept ends them.
func (s *Selection) gap(n, direction int) (gone int, bounded bool) {
	request := s.history.LastRequest(s.steps[n].from)
	for n += direction; n >= 0 && n < s.dropped && s.history.LastRequest(s.steps[n].from) == request; n += direction {
		if _, kept := s.kept[n]; kept {
			return gone, true
		}
		gone++
	}
	return gone, false
}

func counted(steps int) string {
	if steps == 1 {
		return "1 step"
	}
	return fmt.Sprint(steps, " steps")
}

// maxOpening is the length in bytes of a result's start that always stays, as it mostly says how the call went.
const maxOpening = 160

func opening(output string) text.Span {
	if len(output) <= maxOpening {
		return text.Span{End: len(output)}
	}
	line, _, _ := strings.Cut(output, "\n")
	return text.Span{End: min(len(line)+1, len(text.FirstPiece(output, maxOpening)))}
}

func (s *Selection) writeStep(thinned map[int]string, n int, results []string) {
	st, h, format := &s.steps[n], s.history, s.history.Format()
	if st.inText {
		thinned[st.answers-1] = format.AppendAssistant(nil, jsonscan.Escape(withCommand(h.Content(st.answers-1).Said))).String()
		thinned[st.answers] = format.AppendUser(nil, jsonscan.Escape(results[0]), "").String()
		return
	}
	for i := st.from; i < st.to; i++ {
		if c := h.Content(i); i < st.answers && c.Text == "" && c.Calls == "" { // reasoning alone
			continue
		}
		thinned[i] = wire.Thinned(format, h.Raw(i, i+1), func(part int, p wire.Part) string {
			switch {
			case p.Kind == wire.Result:
				return results[slices.IndexFunc(st.results, func(r result) bool { return r.message == i && r.part == part })]
			case p.Kind == wire.Reasoning && p.Text != "":
				return "[…]" // some providers refuse a call that has none
			case p.Kind == wire.Text && i < st.answers && p.Text != "":
				return cmp.Or(gist(strings.TrimSpace(text.WithoutReasoning(p.Text))), "[…]")
			}
			return p.Text
		})
	}
}
