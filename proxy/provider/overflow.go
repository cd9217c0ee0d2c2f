package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
)

// Overflow is a provider's refusal of a request for its length.
type Overflow struct {
	Limit     int  // zero if unstated
	Prompt    int  // without the output; zero if unstated or only a lower bound
	InputOnly bool // Limit caps the prompt alone, not prompt and output together
}

// accountStatuses refuse a request for who sent it, whatever the words.
var accountStatuses = []int{http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusTooManyRequests}

// ReadOverflow reports whether body refuses a request for its length. body is an
// error reply, a 200 reply or one stream event, in JSON or plain text. size is
// about the tokens of the request's prompt, or zero if that is not known.
//
// extra are the user's patterns, with the optional groups "limit" and "used".
// They come first, and hold at any status.
func ReadOverflow(status int, body []byte, size int, extra []*regexp.Regexp) (Overflow, bool) {
	c := complaintIn(body, status >= http.StatusBadRequest)
	if len(c.messages) == 0 {
		return Overflow{}, false
	}
	for _, pattern := range extra {
		if found, ok := c.find(pattern); ok {
			return found, true
		}
	}
	if slices.Contains(accountStatuses, status) || c.relaysAccountStatus {
		return Overflow{}, false
	}
	return c.overflow(size)
}

func (c *complaint) overflow(size int) (Overflow, bool) {
	known := wordings()
	if slices.ContainsFunc(c.messages, known.lookalike.MatchString) {
		return Overflow{}, false
	}
	for _, wording := range known.overflows {
		found, ok := c.find(wording.pattern)
		if !ok {
			continue
		}
		found.Limit = cmp.Or(c.stated.Limit, found.Limit)
		found.InputOnly = wording.inputOnly
		if found.Limit == 0 {
			if inferred, ok := inferOverflow(c.messages, size); ok {
				found = inferred
			}
		}
		if other, ok := c.find(known.otherUnits); ok && (found.Limit == 0 || found.Limit == other.Limit) {
			return Overflow{}, false
		}
		found.Prompt = cmp.Or(c.stated.Prompt, found.Prompt, c.promptSize())
		return found, true
	}
	found, ok := inferOverflow(c.messages, size)
	if ok {
		found.Prompt = cmp.Or(c.promptSize(), found.Prompt)
	}
	return found, ok
}

// promptSize is the prompt's size in a known wording, or zero.
func (c *complaint) promptSize() int {
	for _, pattern := range wordings().sizes {
		if found, _ := c.find(pattern); found.Prompt > 0 {
			return found.Prompt
		}
	}
	return 0
}

// find returns the numbers in the first message that matches.
func (c *complaint) find(pattern *regexp.Regexp) (Overflow, bool) {
	for _, message := range c.messages {
		match := pattern.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		group := func(name string) int {
			i := pattern.SubexpIndex(name)
			if i < 0 {
				return 0
			}
			return readNumber(match[i])
		}
		return Overflow{Limit: group("limit"), Prompt: max(group("used")-group("output"), 0)}, true
	}
	return Overflow{}, false
}
