package history

import (
	"cmp"

	"abridge/compact/wire"
)

// Placed is what a rendered request has in one place of its list: the JSON of a message, or of a few.
type Placed struct {
	// Source is the message that it was made from, or Inserted.
	Source int
	JSON   string
}

// Inserted is the Source of a message that the client did not send.
const Inserted = -1

// Trace returns the leading system messages as Render writes them, and each message after those with its source.
func (h *History) Trace(v *View) (system string, messages []Placed) {
	v = cmp.Or(v, &View{})
	paragraph := v.System
	if h.Format().Layout().System != "" {
		paragraph = ""
	}
	l := list{history: h, recalled: v.Recalled, replaced: v.Replaced, tracing: true}
	l.addKept(l.addOpening(v), h.Len())
	l.place(Inserted)
	return h.appendSystem(nil, paragraph).String(), l.placed
}

// place notes, when tracing, that what has been written since the last call came from source.
func (l *list) place(source int) {
	if l.tracing && len(l.out) > 0 {
		l.placed, l.out = append(l.placed, Placed{source, l.out.String()}), nil
	}
}

// Snapshot returns a History that later use of h does not change. It shares memory with the body.
func (h *History) Snapshot() *History {
	c := *h
	c.contents, c.standing, c.requests = nil, nil, nil
	return &c
}

// Rewrites reports whether Render changes any message under v.
func (h *History) Rewrites(v *View) bool { return v != nil || h.signedIn(0, h.voided) > 0 }

// Original is the request as it came. It shares memory with the body.
func (h *History) Original() wire.Body { return h.request.Rewrite(nil, nil) }
