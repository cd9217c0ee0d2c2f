package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"abridge/internal/nocopy"
	"abridge/tokens"
)

const (
	// usualCap holds the longest summary, and some reasoning. Below leastCap none is worth asking for.
	usualCap, leastCap = 8192, 128
	// mannerTTL lets a cap go once an account has credit again.
	mannerTTL = time.Hour
	// mannersBytes holds those of about 4,000 callers.
	mannersBytes = 1 << 20
)

// The names of the output cap.
const (
	MaxTokens           = "max_tokens"
	MaxCompletionTokens = "max_completion_tokens"
)

// Manner is how a model must be asked for a completion.
type Manner struct {
	API    *API
	Stream bool
	// NoUsage leaves stream_options out of a stream's request.
	NoUsage bool
	// CapField names the output cap, if there is to be one; empty means max_tokens.
	CapField string
	// Window is the model's, or zero. The cap fits in it beside the prompt.
	Window  int
	most    int  // the highest cap; zero for none
	counted bool // the provider has counted most of the prompt, so its size needs little margin
}

// Manner returns the plainest, which has no parameter that is not required, since each is refused by some
// model. capField is the chat's name for its cap, if it has one, and window the model's, or zero.
func (a *API) Manner(capField string, window int) Manner {
	return Manner{API: a, NoUsage: !a.UsageOnRequest, CapField: cmp.Or(a.capField, capField), Window: window, most: a.defaultCap}
}

// Cap is the output cap for a prompt of about this many tokens, or zero for none.
func (m Manner) Cap(prompt int) int {
	if m.Window == 0 {
		return m.most
	}
	margin := max(prompt/4, (m.Window-prompt)/2) // dense text can have a third more tokens than its estimate
	if m.counted {
		margin = prompt / 32
	}
	return min(m.most, max(m.Window-prompt-margin, leastCap))
}

// Exhausted reports whether an answer has used all of its cap or of the window. In Responses, llama.cpp calls that completed.
func (m Manner) Exhausted(prompt int, u tokens.Usage) bool {
	most := m.Cap(prompt)
	return most > 0 && u.Completion == most || m.Window > 0 && u.Prompt+u.Completion == m.Window
}

// AfterCutShort returns the manner to try when an answer ended at written tokens. It
// differs from m if the likely cause is a small cap that the provider sets by default.
func (m Manner) AfterCutShort(prompt, written int) Manner {
	capped := m
	if capped.most = usualCap; m.most == 0 && capped.Cap(prompt) >= 2*written {
		return capped
	}
	return m
}

// AfterOverflow returns the manner to try after a refusal for length. It differs
// from m if a lower cap may do, and the prompt can stay as it is.
func (m Manner) AfterOverflow(prompt int, o Overflow) Manner {
	next, sent := m, m.Cap(prompt)
	if o.Limit > 0 {
		next.Window = o.Limit
	} else if sent > prompt {
		next.most = sent / 2
	}
	if lower := next.Cap(prompt); !o.InputOnly && lower < sent && lower > leastCap {
		return next
	}
	return m
}

// demands are the kinds of thing that a refusal asks for. A false match costs one more call.
var demands = sync.OnceValue(func() (d struct{ stream, outputCap, unsupported, afford, number *regexp.Regexp }) {
	d.stream = regexp.MustCompile(`(?i)\bstream(?:s|ed|ing)?\b|流式`)
	d.outputCap = regexp.MustCompile(`(?i)max(?:imum)?[_ ]?(?:(?:completion|output|new)[_ ]?)?tokens|(?:completion|output) tokens`)
	d.unsupported = regexp.MustCompile(`(?i)unsupported|not (?:supported|permitted|allowed)|unknown|unrecognized|deprecated|instead`)
	d.afford = regexp.MustCompile(`(?i)afford (` + number + `)`)
	d.number = regexp.MustCompile(`\b` + number + `\b`)
	return d
})

// AfterRefusal returns the manner to try after any other error. It differs from m
// if the error asks for a stream, an output cap, a lower cap or the cap's other name.
func (m Manner) AfterRefusal(prompt, status int, body []byte) Manner {
	// The whole body is read, since some name the field only beside the message.
	text := string(body[:min(len(body), maxMessageBytes)])
	if at := wordings().echo.FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	switch d := demands(); {
	case status == http.StatusUnauthorized, status == http.StatusTooManyRequests:
	case !m.Stream && d.stream.MatchString(text):
		m.Stream = true
	case d.outputCap.MatchString(text):
		return m.afterCapRefusal(m.Cap(prompt), text, body)
	case m.Stream && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity):
		m.NoUsage = true // providers word their refusal of stream_options in any way at all
	}
	return m
}

func (m Manner) afterCapRefusal(sent int, text string, body []byte) Manner {
	d, next := demands(), m
	own, other := cmp.Or(m.CapField, MaxTokens), MaxCompletionTokens
	if m.API != nil && m.API.capField != "" {
		other = own
	} else if own == other {
		other = MaxTokens
	}
	afford := d.afford.FindStringSubmatch(text)
	switch {
	case afford != nil:
		next.most = min(readNumber(afford[1])*3/4, usualCap) // each call leaves less
	case sent == 0:
		if next.most = usualCap; strings.Contains(text, other) && !strings.Contains(text, own) {
			next.CapField = other
		}
	default:
		next.most = highestBelow(sent, body)
		if next.most == 0 && (d.unsupported.MatchString(text) || other != own && strings.Contains(text, other)) {
			next.most, next.CapField = m.most, other
		}
		next.most = cmp.Or(next.most, sent/2)
	}
	if next.most < leastCap {
		return m
	}
	return next
}

// highestBelow is the limit that a refusal of a cap names, or zero.
func highestBelow(sent int, body []byte) (limit int) {
	var c complaint
	c.readText(nocopy.String(body[:min(len(body), maxErrorBytes)]), 0)
	for _, digits := range demands().number.FindAllString(strings.Join(c.messages, " "), -1) {
		if n := readNumber(digits); n >= leastCap && n < sent && n/100 != 4 { // 4xx is a status
			limit = max(limit, n)
		}
	}
	return limit
}

// Caller is a model as one scope reaches it. What an account can afford is its own.
type Caller struct {
	Scope, Model string
	// API is the first in which it would be asked.
	API *API
	// Sequel is set for the calls that repeat a chat's fields, and so meet other demands.
	Sequel bool
}

// Manner returns the manner that has lately worked for a caller, or else the usual one.
func (f *Finder) Manner(c Caller, usual Manner) Manner {
	if m, kept := f.manners.Get(c); kept {
		return m
	}
	return usual
}

// KeepManner notes a manner that has worked.
func (f *Finder) KeepManner(c Caller, m Manner) {
	f.manners.Put(c, m, len(c.Scope)+len(c.Model), mannerTTL)
}

// ForgetManner notes that the manner that was kept has been refused.
func (f *Finder) ForgetManner(c Caller) { f.manners.Remove(c) }
