package compact

import (
	"slices"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
)

// Forwarded is a request whose history was changed on its way out. It shares memory with the
// body, and stays valid for as long as that does. It costs nothing until it is compared.
type Forwarded struct {
	history  *History
	view     *history.View // nil if only signed thinking was removed
	edits    []Edit
	trims    []checkpoint.Trim
	recalled []int // the messages that recalled passages come from
	bytes    int
}

// Fate is what became of a part of a request.
type Fate string

// The fates. A part that is kept may have gained a summary, notes or recalled passages.
const (
	Kept    Fate = "kept"
	Thinned Fate = "thinned" // an agent's old step, with only parts of its result
	Trimmed Fate = "trimmed" // too long to fit whole
	Dropped Fate = "dropped"
	Added   Fate = "added"
)

// Compared is one part of a request, as it came and as it went, written for a person.
type Compared struct {
	// Number counts the history's messages from 1, leading system messages aside. Other parts have none.
	Number int `json:"number,omitempty"`
	// Name is a message's role, or else System, Tools or Settings.
	Name string `json:"name"`
	Fate Fate   `json:"fate"`
	Sent string `json:"sent"`
	// Forwarded is empty if it is the same as Sent, or was dropped.
	Forwarded string `json:"forwarded,omitempty"`
	// Recalled is set if passages of it are quoted in a later message.
	Recalled bool `json:"recalled,omitempty"`
}

// entryBytes is about what a History spends on each message.
const entryBytes = 72

// Bytes is about the memory that f holds beside the body.
func (f *Forwarded) Bytes() int { return f.bytes + entryBytes*f.history.Len() }

// Compare lists every part in the order of the forwarded request, with each dropped message where it stood.
// The texts share memory with the body.
func (f *Forwarded) Compare() []Compared {
	format := f.history.Format()
	sentSystem, _ := f.history.Trace(nil)
	system, placed := f.history.Trace(f.view)
	sent, forwarded := wire.PreambleOf(format, f.history.Original().String()), wire.PreambleOf(format, f.history.Render(f.view, f.edits).String())
	parts := []Compared{
		compared("Settings", sent.Settings, forwarded.Settings),
		compared("Tools", sent.Tools, forwarded.Tools),
		compared("System", text.Join("\n", sent.System, wire.Readable(format, sentSystem)), text.Join("\n", forwarded.System, wire.Readable(format, system))),
	}
	parts = slices.DeleteFunc(parts, func(c Compared) bool { return c.Sent == "" && c.Forwarded == "" })
	return append(parts, f.compareMessages(placed)...)
}

func compared(name, sent, forwarded string) Compared {
	switch sent {
	case forwarded:
		return Compared{Name: name, Fate: Kept, Sent: sent}
	case "":
		return Compared{Name: name, Fate: Added, Forwarded: forwarded}
	}
	return Compared{Name: name, Fate: Kept, Sent: sent, Forwarded: forwarded}
}

func (f *Forwarded) compareMessages(placed []history.Placed) (parts []Compared) {
	h, fates := f.history, f.fates(placed)
	message := func(i int, forwarded string) Compared {
		c := compared(h.Role(i).String(), wire.Readable(h.Format(), h.Raw(i, i+1)), forwarded)
		c.Number, c.Fate, c.Recalled = i+1, fates[i], slices.Contains(f.recalled, i)
		if c.Fate != Dropped && forwarded == c.Sent { // a thinned step may have lost nothing that shows
			c.Fate = Kept
		}
		return c
	}
	next := 0
	for _, p := range placed {
		for ; next < p.Source; next++ {
			if fates[next] == Dropped {
				parts = append(parts, message(next, ""))
			}
		}
		if words := wire.Readable(h.Format(), p.JSON); p.Source == history.Inserted {
			parts = append(parts, compared(h.Format().RoleOf(p.JSON).String(), "", words))
		} else {
			parts = append(parts, message(p.Source, words))
		}
	}
	return parts
}

// fates has that of each message.
func (f *Forwarded) fates(placed []history.Placed) []Fate {
	fates := slices.Repeat([]Fate{Dropped}, f.history.Len())
	for _, p := range placed {
		if p.Source != history.Inserted {
			fates[p.Source] = Kept
		}
	}
	if f.view != nil {
		for _, change := range f.view.Replaced {
			fates[change.Message] = Thinned
		}
	}
	for _, trim := range f.trims {
		fates[trim.Message] = Trimmed
	}
	return fates
}

// forwarded returns nil for a history that goes as it is.
func (d *decision) forwarded(view *history.View, edits []Edit) *Forwarded {
	h, c := d.request.History, d.meter.checkpoint()
	if !h.Rewrites(view) {
		return nil
	}
	f := &Forwarded{history: h.Snapshot(), view: view, edits: edits, trims: c.Trims, bytes: c.Bytes()}
	if view != nil {
		for _, change := range view.Recalled {
			f.bytes += len(change.Text)
		}
	}
	for passage := range d.meter.overlay.Passages {
		f.recalled = append(f.recalled, d.indexed.MessageOf(passage))
	}
	return f
}
