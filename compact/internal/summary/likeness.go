package summary

import (
	"math"
	"slices"

	"abridge/compact/internal/history"
)

// Likeness is a summary filed under its history's outline, so that it serves a
// history which differs only in what the client tidied away. Its JSON is stored.
type Likeness struct {
	Text string `json:"text"`
	// These are the digests of the programs' output, system messages and reminders that it was made from.
	Results   []history.Digest `json:"results,omitempty"`
	Notes     []history.Digest `json:"notes,omitempty"`
	Reminders []history.Digest `json:"reminders,omitempty"`
	// SkipsSystem is the summary's.
	SkipsSystem bool `json:"skips_system,omitempty"`
}

// Likeness returns that of s, which sums up the history that has this outline.
func (s Summary) Likeness(o history.Outline) Likeness {
	l := Likeness{Text: s.Text, Results: digests(o.Results, s.Span), Reminders: digests(o.Reminders, s.Span), SkipsSystem: s.SkipsSystem}
	if !s.SkipsSystem {
		l.Notes = digests(o.Notes, s.Span)
	}
	return l
}

func digests(pieces []history.Piece, before int) (all []history.Digest) {
	for _, p := range pieces {
		if p.Message < before {
			all = append(all, p.Digest)
		}
	}
	return all
}

// For returns l as a summary of the first span messages, whose outline it was filed under, unless that could bring
// back text which has been edited out. A system message may move, and a reminder may go if no other takes its place.
func (l Likeness) For(o history.Outline, span int) (Summary, bool) {
	reminders := digests(o.Reminders, span)
	isTrue := slices.EqualFunc(l.Results, digests(o.Results, span), history.Digest.MayBecome) &&
		hasAll(digests(o.Notes, math.MaxInt), l.Notes) && (hasAll(l.Reminders, reminders) || hasAll(reminders, l.Reminders))
	return Summary{Span: span, Text: l.Text, SkipsSystem: l.SkipsSystem}, isTrue
}

func hasAll(list, wanted []history.Digest) bool {
	has := map[history.Digest]bool{}
	for _, d := range list {
		has[d] = true
	}
	return !slices.ContainsFunc(wanted, func(d history.Digest) bool { return !has[d] })
}

// Bytes is about the memory that l holds.
func (l Likeness) Bytes() int { return len(l.Text) + 8*(len(l.Results)+len(l.Notes)+len(l.Reminders)) }
