package thin

import (
	"regexp"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
	"abridge/tokens"
)

// KeepTask keeps the task in hand whole: the newest request, with the one that it interrupts or only lets go on, and the plan that the user answered.
func (s *Selection) KeepTask(weight int) {
	h := s.history
	var chain []int // the newest first
	answersPlan := false
	for r := h.LastRequest(h.Len() - 1); r >= 0; r = h.LastRequest(r - 1) {
		if chain = append(chain, r); h.IsGoAhead(r) || r > 0 && h.IsOutput(r-1) { // one that interrupts the work mostly steers it
			continue
		}
		if answersPlan || !s.followsPlan(r) || !h.IsWorkedOn(r) {
			break
		}
		answersPlan = true
	}
	for n, r := range chain {
		if !h.IsGoAhead(r) || n == len(chain)-1 {
			s.keepRequest(r, weight, &weight)
		}
	}
	for n, r := range chain[:max(len(chain)-1, 0)] {
		if n == len(chain)-2 || s.followsPlan(r) {
			s.keepReplyTo(r, &weight)
		}
	}
}

// proposal matches a list of three items or more.
var proposal = regexp.MustCompile(`(?m)(?:^\s*(?:#+ *)?(?:\d+[.)、．]|[-*•])\s*\S(?s:.*?)){3}`)

func (s *Selection) followsPlan(request int) bool {
	return s.replyBefore(request) < request && proposal.MatchString(s.history.Content(request-1).Said)
}

// keepReplyTo keeps a request with all of the reply that it answers.
func (s *Selection) keepReplyTo(request int, left *int) {
	from := s.replyBefore(request)
	cost := s.scale.Weigh(s.history.Size(from, request))
	if from == request || s.Shows(from) || cost > *left || !s.keepRequest(request, longRequest, left) || !s.spend(cost, left) {
		return
	}
	for i := from; i < request; i++ {
		s.whole[i] = true
	}
}

// longRequest is the weight past which a request that is not the task loses its middle.
const longRequest = 250

// keepRequest keeps a user's message within a weight, and reports whether it is now shown in some form.
func (s *Selection) keepRequest(i, most int, left *int) bool {
	h := s.history
	if s.Shows(i) || s.reworded[i] != "" {
		return true
	}
	c, size, lead := h.Content(i), h.Size(i, i+1), tokens.Estimate(s.leadIn(i))+history.MessageWeight
	// A harness's blocks are carried apart, but only the message itself has its images.
	if cost := s.scale.Weigh(size); cost <= most && (c.Blocks == nil || size.Unsure > 0) && s.spend(cost+lead, left) {
		s.whole[i] = true
		return true
	}
	said := text.Clip(c.Said, min(most, *left-lead-history.MessageWeight))
	if said != c.Said && tokens.Estimate(said) < longRequest/2 || !s.spend(tokens.Estimate(said)+history.MessageWeight+lead, left) {
		return false
	}
	s.reworded[i] = said
	return true
}

// KeepRequests keeps the user's latest requests, each with the start of the reply before it, so that an agent's
// steps are seen under the request that led to them. None is left out between two, as a later one may lift an earlier.
func (s *Selection) KeepRequests(weight int) {
	h := s.history
	said := map[string]bool{}
	for r := h.LastRequest(s.cut - 1); r >= 0; r = h.LastRequest(r - 1) {
		if said[h.Wording(r)] {
			continue
		}
		if h.LastRequest(r-1) < 0 && s.scale.Weigh(h.Size(r, r+1)) > longRequest { // the notes have more of the first
			return
		}
		if said[h.Wording(r)] = true; !s.keepRequest(r, longRequest, &weight) {
			return
		}
	}
}

// leadIn is what is shown of the reply before a user's message, or nothing if there is none without calls.
func (s *Selection) leadIn(i int) string {
	if s.replyBefore(i) == i {
		return ""
	}
	said := s.history.Content(i - 1).Said
	if s.history.IsOutput(i) {
		return withCommand(said)
	}
	// The end of a reply is mostly what the user's message answers.
	var last string
	for last = range text.Prose(said[max(len(said)-text.MaxSentence, 0):]) {
		continue
	}
	if first := gist(said); first != said && len(last) <= maxOpening && !strings.Contains(first, last) && strings.HasSuffix(said, last) {
		return first + " " + last
	}
	return gist(said)
}

// gist is the first sentence of an assistant's remarks.
func gist(said string) string {
	if first := text.Excerpt(said); len(said) > len(first)+len(" […]") {
		return strings.TrimSpace(first + " […]")
	}
	return said
}

// withCommand is the gist of an assistant's text, and the command that it ends with.
func withCommand(said string) string {
	command := commandIn(said)
	return text.Join("\n\n", gist(strings.TrimSpace(strings.TrimSuffix(said, command))), command)
}
