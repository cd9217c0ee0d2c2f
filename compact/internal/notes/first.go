package notes

import "abridge/compact/internal/history"

// firstRequest returns the request that began the conversation, unless it is still shown, and the heading
// for it. A command or a greeting that came before it is none.
func firstRequest(h *history.History, cut int, shows func(int) bool) (heading, said string) {
	first, later := -1, false
	for i := range h.Len() {
		switch {
		case !h.IsRequest(i):
		case first < 0, i < cut && h.IsGoAhead(first) && !h.IsGoAhead(i) && !h.IsWorkedOn(first):
			first = i
		case !h.IsGoAhead(i):
			later = true
		}
		if later {
			break
		}
	}
	switch {
	case first < 0 || first >= cut || shows(first):
		return "", ""
	case later:
		return "The user's first request, which is an earlier one and may be finished", h.Spoken(first)
	}
	return "The user's first request", h.Spoken(first)
}
