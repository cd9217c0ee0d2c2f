package compact

import (
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
)

const (
	firstWordsBytes = 120
	// A harness may put messages of its own first. One that is huge is not worth decoding for a name.
	firstWordsReach, firstWordsLargest = 8, 256 << 10
)

// firstWords name a conversation by what its user began with. They hold for every history that begins alike.
type firstWords struct {
	text   string
	length int // of the prefix that decides them; zero if a longer history might have others
	print  history.Fingerprint
}

// of returns those of h, without reading it if they are w.
func (w firstWords) of(h *History) firstWords {
	if w.length > 0 && w.length <= h.Len() && *h.Prefix(w.length) == w.print {
		return w
	}
	for i := range min(h.Len(), firstWordsReach) {
		if len(h.Raw(i, i+1)) <= firstWordsLargest && h.IsRequest(i) {
			words := strings.Fields(text.FirstPiece(h.Spoken(i), firstWordsBytes))
			return firstWords{strings.Clone(strings.Join(words, " ")), i + 1, *h.Prefix(i + 1)}
		}
	}
	if h.Len() < firstWordsReach {
		return firstWords{}
	}
	return firstWords{"", firstWordsReach, *h.Prefix(firstWordsReach)}
}
