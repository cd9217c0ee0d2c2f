package recall

import (
	"slices"
	"strings"

	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
)

// quotation is text along with its form in JSON, as escaping all that is
// recalled would cost each request more than finding it.
type quotation struct{ text, escaped string }

func quoted(words string) quotation { return quotation{words, jsonscan.Escape(words)} }

var (
	opening, closing = quoted(text.Opening("recall", notice)), quoted(text.Closing("recall"))
	gapMark          = quoted(" … ")
	speakerMarks     = [...]quotation{wire.Tool: quoted("\nTool: "), wire.User: quoted("\nUser: "), wire.Assistant: quoted("\nAssistant: ")}
)

// Has reports whether passages, which may come from a store, are in order and all in x.
func (x *Index) Has(passages []int32) bool {
	return len(passages) > 0 && slices.IsSorted(passages) && passages[0] >= 0 && int(passages[len(passages)-1]) < len(x.passages)
}

// MessageOf is the number of the message that a passage comes from.
func (x *Index) MessageOf(passage int32) int { return int(x.passages[passage].message) }

// Weigh is the weight of the passages' quotation.
func (x *Index) Weigh(passages []int32) int {
	if len(passages) == 0 {
		return 0
	}
	weight := Framing
	for n, i := range passages {
		weight += int(x.passages[i].weight)
		if n > 0 && passages[n-1] == i-1 && x.passages[i-1].message == x.passages[i].message {
			weight-- // it needs no mark of a gap
		}
	}
	return weight
}

// Quote writes passages with their speakers, and marks the gaps within a message.
func (x *Index) Quote(passages []int32) string {
	return x.write(passages, func(q *quotation) string { return q.text })
}

// Escaped is Quote as the inside of a JSON string.
func (x *Index) Escaped(passages []int32) string {
	return x.write(passages, func(q *quotation) string { return q.escaped })
}

func (x *Index) write(passages []int32, form func(*quotation) string) string {
	pieces := append(make([]string, 0, 2*len(passages)+2), form(&opening))
	for n, i := range passages {
		var before *quotation
		switch p := x.passages[i]; {
		case n == 0 || x.passages[passages[n-1]].message != p.message:
			before = x.texts[i].speaker
		case passages[n-1] != i-1:
			before = &gapMark
		default:
			before = &x.texts[i-1].space
		}
		pieces = append(pieces, form(before), form(&x.texts[i].words))
	}
	return strings.Join(append(pieces, form(&closing)), "")
}
