package checkpoint

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"abridge/compact/internal/history"
	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
)

// SummaryRole names the message that carries a summary.
type SummaryRole string

const (
	// RoleAuto is the default. It is RoleSystem for a plain chat, and RoleUser once the
	// summary draws on tool output or retrieved text, which must not speak with the system's authority.
	// In Responses and Messages it is always RoleUser, which leaves the cached instructions and tools as they are.
	RoleAuto SummaryRole = "auto"
	// RoleSystem puts the summary after the system prompt.
	RoleSystem SummaryRole = "system"
	// RoleUser puts it at the start of the first user message.
	RoleUser SummaryRole = "user"
)

// prepared is what is the same for every history that a checkpoint applies to.
type prepared struct {
	summary, notes, system string // escaped
	quotesOthers           bool
	carried                []int // whole and thinned
	// trimmed has the last form of each trimmed message. Clients change what the
	// fingerprint ignores, such as cache markers, so a form goes by the message's bytes.
	trimmed []atomic.Pointer[trimmedForm]
}

type trimmedForm struct {
	source uint64
	raw    string
}

var sourceSeed = maphash.MakeSeed()

// View shows h under c, with the texts that were recalled for its messages. It is nil for None.
func (c *Checkpoint) View(h *history.History, role SummaryRole, recalled []history.Change) *history.View {
	if c == None {
		return nil
	}
	c.preparing.Do(func() {
		c.prepared = prepared{
			summary: jsonscan.Escape(c.SummaryText), notes: jsonscan.Escape(c.Notes), system: jsonscan.Escape(c.System),
			quotesOthers: h.Format().Layout().Itemized || h.QuotesOthers(max(c.Cut, c.Summary.Span)),
			trimmed:      make([]atomic.Pointer[trimmedForm], len(c.Trims)),
			carried:      slices.Clone(c.Carried),
		}
		for _, m := range c.Thinned {
			c.prepared.carried = append(c.prepared.carried, m.Message)
		}
		slices.Sort(c.prepared.carried)
	})
	p := &c.prepared
	v := &history.View{Cut: c.Cut, Carried: p.carried, Replaced: slices.Clip(c.Thinned), System: p.system, Notes: p.notes, Recalled: recalled}
	if role == RoleUser || role != RoleSystem && p.quotesOthers {
		v.Notes = text.Join(wire.Paragraph, p.summary, p.notes)
	} else {
		v.System = text.Join(wire.Paragraph, p.summary, p.system)
	}
	for i, trim := range c.Trims {
		raw := h.Raw(trim.Message, trim.Message+1)
		source, form := maphash.String(sourceSeed, raw), p.trimmed[i].Load()
		if form == nil || form.source != source {
			shortened, _ := wire.Shorten(h.Format(), raw, trim.Weight)
			form = &trimmedForm{source, shortened}
			p.trimmed[i].Store(form)
		}
		v.Replaced = append(v.Replaced, history.Change{Message: trim.Message, Text: form.raw})
	}
	if len(c.Thinned) > 0 && len(c.Trims) > 0 { // the opener may be trimmed
		slices.SortFunc(v.Replaced, func(a, b history.Change) int { return a.Message - b.Message })
	}
	return v
}
