package history

import (
	"cmp"
	"slices"

	"abridge/compact/internal/text"
	"abridge/compact/wire"
)

// list writes a view's messages, each with a comma, in the shape that the
// strictest providers take: a user's message first, then whole exchanges.
type list struct {
	history            *History
	out                wire.Body
	recalled, replaced changes
	// waiting are carried system messages that may come only after a user's.
	waiting []int
	// placed is gathered in place of out when tracing.
	tracing bool
	placed  []Placed
}

// addOpening adds the notes, the carried messages and the opener, and returns the first kept message after those.
func (l *list) addOpening(v *View) (next int) {
	h, notes := l.history, v.Notes
	opener := h.Opener(v.Cut)
	order := v.Carried
	if at, _ := slices.BinarySearch(order, opener); opener >= 0 {
		order = slices.Insert(slices.Clone(order), at, opener)
	}
	first := slices.IndexFunc(order, func(i int) bool { return h.Role(i) != wire.System })
	if v.Cut > 0 && (first < 0 || h.Role(order[first]) != wire.User) {
		if opener < 0 {
			notes = text.Join(wire.Paragraph, notes, "Continue.")
		}
		l.addUser(cmp.Or(notes, "Earlier turns were removed to save room."))
		notes = ""
	}
	previous := -1
	for _, i := range order {
		switch role := h.Role(i); {
		case role == wire.System && i < opener && h.Format().Layout().System != "":
			l.waiting = append(l.waiting, i)
		case role == wire.System:
			l.add(i, "")
		case role == wire.User:
			if previous >= 0 && previous < i-1 && h.Role(previous) != wire.Assistant { // strict providers want speakers in turn
				l.out = append(h.Format().AppendAssistant(l.out, "[... steps left out to fit ...]"), ",")
			}
			l.add(i, notes)
			notes, previous = "", i
		default:
			if i > opener {
				l.addWaitingBefore(i)
			}
			l.add(i, "")
			previous = i
		}
	}
	return max(v.Cut, opener+1)
}

// addKept adds the messages in [from, to). Those that are unchanged go in runs.
func (l *list) addKept(from, to int) {
	h := l.history
	for i := from; i <= to; i++ {
		if i < to && !l.tracing && l.waiting == nil && !l.recalled.has(i) && !l.replaced.has(i) && !l.isVoided(i) {
			continue
		}
		if from < i {
			l.out = append(l.out, h.Raw(from, i), ",")
		}
		if from = i + 1; i < to {
			l.addWaitingBefore(i)
			l.add(i, "")
		}
	}
	l.addWaiting()
}

func (l *list) addWaitingBefore(i int) {
	if role := l.history.Role(i); role == wire.Assistant || role == wire.System {
		l.addWaiting()
	}
}

func (l *list) addWaiting() {
	for _, i := range l.waiting {
		l.add(i, "")
	}
	l.waiting = nil
}

func (l *list) isVoided(i int) bool { return i < l.history.voided && l.history.signedIn(i, i+1) > 0 }

func (l *list) add(i int, notes string) {
	format, raw := l.history.Format(), cmp.Or(l.replaced.take(i), l.history.Raw(i, i+1))
	if l.isVoided(i) {
		raw = wire.WithoutSigned(format, raw)
	}
	before, after := text.Join(wire.Paragraph, notes, l.recalled.take(i)), ""
	if i == 0 && before == notes { // all that the notes tell came later, and the message stays in the provider's cache
		before, after = "", notes
	}
	l.place(Inserted)
	l.out = append(format.AppendWithText(l.out, raw, before, after), ",")
	l.place(i)
}

func (l *list) addUser(words string) {
	l.out = append(l.history.Format().AppendUser(l.out, words, ""), ",")
}

// changes are those yet to be written.
type changes []Change

func (c changes) has(message int) bool { return len(c) > 0 && c[0].Message == message }

func (c *changes) take(message int) (text string) {
	if c.has(message) {
		text, *c = (*c)[0].Text, (*c)[1:]
	}
	return text
}
