package summary

import (
	"slices"

	"abridge/compact/internal/history"
)

// Likeness is a summary filed under its history's outline, so that it serves a
// history which differs only in what the client tidied away. Its JSON is stored.
type Likeness struct {
	Text string `json:"text"`
	// Results and Notes are the digests of the programs' output and of the system messages that it was made from.
	Results []uint64 `json:"results,omitempty"`
	Notes   []uint64 `json:"notes,omitempty"`
	// SkipsSystem is the summary's.
	SkipsSystem bool `json:"skips_system,omitempty"`
}

// Likeness returns that of s, which sums up the history that has this outline.
func (s Summary) Likeness(o history.Outline) Likeness {
	l := Likeness{Text: s.Text, Results: digests(o.Results, s.Span), SkipsSystem: s.SkipsSystem}
	if !s.SkipsSystem {
		l.Notes = digests(o.Notes, s.Span)
	}
	return l
}

func digests(pieces []history.Piece, before int) (all []uint64) {
	for _, p := range pieces {
		if p.Message < before {
			all = append(all, p.Digest)
		}
	}
	return all
}

// For returns l as a summary of the first span messages, whose outline it was filed
// under, unless that could bring back text which has been edited out.
func (l Likeness) For(o history.Outline, span int) (Summary, bool) {
	isTrue := func(digest uint64, now history.Piece) bool { return now.Digest == digest || now.Cleared }
	if len(l.Results) > len(o.Results) || !slices.EqualFunc(l.Results, o.Results[:len(l.Results)], isTrue) {
		return Summary{}, false
	}
	notes := map[uint64]bool{}
	for _, note := range o.Notes {
		notes[note.Digest] = true
	}
	isGone := func(digest uint64) bool { return !notes[digest] }
	return Summary{Span: span, Text: l.Text, SkipsSystem: l.SkipsSystem}, !slices.ContainsFunc(l.Notes, isGone)
}

// Bytes is about the memory that l holds.
func (l Likeness) Bytes() int { return len(l.Text) + 8*(len(l.Results)+len(l.Notes)) }
