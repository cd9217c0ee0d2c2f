package history

import (
	"slices"
	"strings"

	"abridge/compact/wire"
	"abridge/tokens"
)

// Standing is something in a history that holds until it is superseded, and so outlasts a cut.
type Standing struct {
	// From and To are the messages that it is, or the one that has it as a block of Text.
	From, To int
	Text     string
	// Bulky are the messages among them that are to be shortened to BesideRequired, which Weight allows for.
	Bulky  []int
	Weight int
	Need   Need
	briefs bool // it is a briefing
	until  int  // the message that supersedes it, or zero
}

// BesideRequired is the weight that is left of the other calls and results in an exchange that must stay.
const BesideRequired = 200

// Need says what is lost without a Standing.
type Need uint8

// The needs, from the greatest.
const (
	// Required ones define tools, hold the vendor's own summary or the files to edit, or have a call whose result is kept.
	Required Need = iota
	// Awaited ones load a tool, or have a call whose result is yet to come.
	Awaited
	// InstructionFile is a project's, such as AGENTS.md.
	InstructionFile
	// Remark is any other that the client has added.
	Remark
)

func (s *Standing) outlasts(cut, opener int) bool {
	return s.To <= cut && s.From != opener && (s.until == 0 || s.until >= cut)
}

// StandingWeight is that of Standing(cut), but for open calls, without reading the whole history.
func (h *History) StandingWeight(cut int) (weight int) {
	opener := h.Opener(cut)
	for _, s := range h.flagged() {
		if s.outlasts(cut, opener) {
			weight += s.Weight
		}
	}
	return weight
}

// Standing lists what must outlast a cut, in order.
func (h *History) Standing(cut int) []Standing {
	opener := h.Opener(cut)
	all := slices.DeleteFunc(slices.Clone(h.flagged()), func(s Standing) bool { return !s.outlasts(cut, opener) })
	all = append(all, h.openExchanges(cut, all)...)
	slices.SortStableFunc(all, func(a, b Standing) int { return a.From - b.From })
	return all
}

// longestReminder is the length in bytes past which one that is not in the opening is taken to be for its turn alone.
const longestReminder = 500

// maxStanding bounds the work on a history that has very many. The oldest remarks go.
const maxStanding = 256

// flagged lists all that was noticed when the history was parsed. Of those that are alike, only the last two remain.
func (h *History) flagged() []Standing {
	if h.standing != nil {
		return h.standing
	}
	all, latest, opening := []Standing{}, map[string]int{}, true
	add := func(s Standing, likeness string) {
		if earlier, ok := latest[likeness]; ok {
			all[earlier].until = s.From
		}
		latest[likeness], all = len(all), append(all, s)
	}
	for i := range h.messages {
		e := &h.messages[i]
		if opening = opening && e.role != wire.Assistant; e.stays && (len(all) == 0 || all[len(all)-1].To <= i) {
			add(h.standingAt(i))
		}
		if !e.hasBlocks {
			continue
		}
		if b, found := briefingIn(h.Content(i).Text); found {
			if b.opening != examplesEnd && e.role == wire.User {
				add(Standing{From: i, To: i + 1, Weight: h.Size(i, i+1).Weight, Need: b.need, briefs: true}, b.opening)
			}
			continue
		}
		for _, block := range h.Content(i).Blocks {
			s := Standing{From: i, To: i + 1, Text: block, Weight: tokens.Estimate(block) + 1, Need: Remark}
			if bringsInstructions(block) {
				s.Need = InstructionFile
			}
			if heading, _, _ := strings.Cut(block, "\n"); strings.HasPrefix(heading, projectHeading) {
				add(s, heading)
			} else if opening || s.Need == InstructionFile || strings.HasPrefix(block, "<environment_context>") {
				add(s, block)
			} else if len(block) <= longestReminder { // it may take back an earlier one
				add(s, withoutNumbers(block))
			}
		}
	}
	excess := len(all) - maxStanding
	h.standing = slices.DeleteFunc(all, func(s Standing) bool { excess--; return excess >= 0 && s.until > 0 })
	return h.standing
}

// standingAt returns the message or exchange that stays for message i's sake, and a text that is the same for one that supersedes it.
func (h *History) standingAt(i int) (s Standing, likeness string) {
	m := h.Message(i)
	if h.Role(i) != wire.System {
		for _, p := range m.Parts {
			if p.Kind == wire.Opaque {
				likeness += p.Text + p.Tool // a search supersedes one that found the same
			}
		}
		return h.exchangeAt(i), likeness
	}
	s = Standing{From: i, To: i + 1, Weight: h.Size(i, i+1).Weight, Need: Remark}
	switch words := m.Text(); {
	case m.RoleName == "compaction":
		s.Need, likeness = Required, m.RoleName
	case words == "" || slices.ContainsFunc(m.Parts, func(p wire.Part) bool { return p.Kind != wire.Text }):
		s.Need, likeness = Required, h.Raw(i, i+1)
	case bringsInstructions(words):
		s.Need, likeness = InstructionFile, words
	case len(words) < shortRemark: // such as the time, or the tokens that are left
		likeness = withoutNumbers(words)
	default:
		likeness = words
	}
	return s, likeness
}

// shortRemark is the length in bytes below which a system message supersedes one that differs only in its numbers.
const shortRemark = 100

// exchangeAt is the reply that message i is part of or answers, with the results that follow that.
func (h *History) exchangeAt(i int) Standing {
	from, to := i, i+1
	for from > 0 && (h.Role(from) != wire.Assistant || h.messages[from].joins) && h.Role(from-1) != wire.User {
		from--
	}
	for to < h.Len() && (h.Role(to) == wire.Tool || h.messages[to].joins) {
		to++
	}
	s := Standing{From: from, To: to, Weight: h.Size(from, to).Weight, Need: Awaited}
	for i := from; i < to; i++ {
		if excess := h.Trimmable(i).Weight - BesideRequired; excess > 0 && h.Role(i) != wire.User && h.Size(i, i+1).Sure() > BesideRequired {
			s.Bulky, s.Weight = append(s.Bulky, i), s.Weight-excess
		}
	}
	return s
}

// openExchanges lists those before cut, beside the ones that are carried, that have a call whose last result is
// yet to come, or whose result is kept or carried.
func (h *History) openExchanges(cut int, carried []Standing) (open []Standing) {
	if !slices.ContainsFunc(h.messages[:cut], func(e entry) bool { return e.late }) && h.through(cut).open == 0 {
		return nil
	}
	var keeping Standing
	ended, answered := map[string]bool{}, map[string]bool{}
	isKept := func(i int) bool {
		return i >= cut || i >= keeping.From && i < keeping.To || slices.ContainsFunc(carried, func(s Standing) bool { return s.Text == "" && i >= s.From && i < s.To })
	}
messages:
	for i := h.Len() - 1; i >= 0; i-- {
		for _, p := range slices.Backward(h.Message(i).Parts) {
			switch {
			case p.CallID == "":
			case p.Kind == wire.End:
				ended[p.CallID], answered[p.CallID] = ended[p.CallID] || !p.Running, answered[p.CallID] || isKept(i)
			case p.Kind == wire.Call && (!ended[p.CallID] || answered[p.CallID]) && !isKept(i):
				if keeping = h.exchangeAt(i); answered[p.CallID] {
					keeping.Need = Required
				}
				open, i = append(open, keeping), min(keeping.To, cut) // its results are read again, as kept
				continue messages
			}
		}
	}
	return open
}
