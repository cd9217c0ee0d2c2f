package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is a body, with the places of its top-level fields.
type Request struct {
	Format Format
	Body   string
	Fields []Field
}

// Field is a top-level member. Its span starts at its name.
type Field struct {
	Span        Span
	Name, Value string
}

// Field returns a top-level field. It shares memory with the body.
func (r *Request) Field(name string) Value {
	for _, f := range r.Fields {
		if f.Name == name {
			return gjson.Parse(f.Value)
		}
	}
	return Value{}
}

// Clone returns a Request that shares no memory with r.
func (r *Request) Clone() Request {
	c := Request{r.Format, strings.Clone(r.Body), slices.Clone(r.Fields)}
	for i, f := range c.Fields {
		c.Fields[i].Name, c.Fields[i].Value = strings.Clone(f.Name), c.Body[f.Span.End-len(f.Value):f.Span.End]
	}
	return c
}

// Edit sets a top-level field to a JSON value, or removes it if that is empty.
type Edit struct{ Name, Value string }

// Body is a request in pieces, so that kept messages need no copy. The pieces
// share memory with the body that they were read from.
type Body []string

// Len is the body's length in bytes.
func (b Body) Len() (n int) {
	for _, piece := range b {
		n += len(piece)
	}
	return n
}

func (b Body) String() string { return strings.Join(b, "") }

// Rewrite returns the request with edits applied. Unless messages is nil, it appends the list of messages.
func (r *Request) Rewrite(edits []Edit, messages func(Body) Body) Body {
	if messages == nil && len(edits) == 0 {
		return Body{r.Body}
	}
	end := strings.IndexByte(r.Body, '{') + 1
	out := append(make(Body, 0, 24), r.Body[:end])
	if len(r.Fields) > 0 {
		out[0], end = r.Body[:r.Fields[0].Span.Start], r.Fields[len(r.Fields)-1].Span.End
	}
	for i, f := range r.Fields {
		edit := slices.IndexFunc(edits, func(e Edit) bool { return e.Name == f.Name })
		if edit >= 0 && edits[edit].Value == "" {
			continue
		}
		start := f.Span.Start
		if len(out) > 1 {
			start = r.Fields[i-1].Span.End // with the comma before it
		}
		out = append(out, r.Body[start:f.Span.End-len(f.Value)])
		switch {
		case edit >= 0:
			out = append(out, edits[edit].Value)
		case messages != nil && f.Name == r.Format.Layout().Messages:
			out = messages(out)
		default:
			out = append(out, f.Value)
		}
	}
	for _, e := range edits {
		if e.Value != "" && !r.Field(e.Name).Exists() {
			if len(out) > 1 {
				out = append(out, ",")
			}
			out = append(out, `"`, e.Name, `":`, e.Value)
		}
	}
	return append(out, r.Body[end:])
}
