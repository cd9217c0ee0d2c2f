package history

import (
	"strings"
	"unicode"

	"abridge/compact/wire"
	"abridge/tokens"
)

// requests is what has been worked out of a history's requests.
type requests struct {
	// last has, for each prefix, its length up to and including its last request.
	last []int32
	// times has how often each wording is used.
	times map[string]int
}

func (h *History) allRequests() *requests {
	if h.requests == nil {
		h.requests = &requests{last: make([]int32, h.Len()+1), times: map[string]int{}}
		for i := range h.Len() {
			if h.requests.last[i+1] = h.requests.last[i]; h.IsRequest(i) {
				h.requests.last[i+1] = int32(i + 1)
				h.requests.times[h.Wording(i)]++
			}
		}
	}
	return h.requests
}

// IsRequest reports whether message i is one in which a person asks for something, or the assistant is told to go on.
func (h *History) IsRequest(i int) bool { return h.Role(i) == wire.User && h.Spoken(i) != "" }

// LastRequest is the last up to message i, or -1.
func (h *History) LastRequest(i int) int { return int(h.allRequests().last[i+1]) - 1 }

// Wording is the same for requests that say the same. A harness's long ones may differ in their numbers.
func (h *History) Wording(request int) string {
	if said := h.Content(request).Said; len(said) < shortRemark {
		return said
	}
	return withoutNumbers(h.Content(request).Said)
}

func withoutNumbers(words string) string {
	return strings.Join(strings.FieldsFunc(words, unicode.IsDigit), "0")
}

// longestGoAhead is the weight of "Yes, that looks right, please go ahead."
const longestGoAhead = 12

// IsGoAhead reports whether a request may only carry on the one before: it asks nothing and is very short, is
// made again and again, or stands where a text agent's harness gives a command's output.
func (h *History) IsGoAhead(request int) bool {
	said := h.Content(request).Said
	switch {
	case h.Size(request, request+1).Unsure > 0, strings.ContainsAny(said, "?？؟"):
		return false
	case len(said) < 8*longestGoAhead && tokens.Estimate(said) <= longestGoAhead, h.allRequests().times[h.Wording(request)] > 1:
		return true
	}
	return request > 4 && h.DeclaresOutput(request-2) && h.DeclaresOutput(request-4) && endsInCommand(h.Content(request-1).Text)
}

// IsWorkedOn reports whether the reply to a request had something run.
func (h *History) IsWorkedOn(request int) bool {
	for i := request + 1; i < h.Len() && !h.IsRequest(i); i++ {
		if h.IsOutput(i) {
			return true
		}
	}
	return false
}
