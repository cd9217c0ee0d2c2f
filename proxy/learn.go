package proxy

import (
	"bytes"
	"net/http"
	"time"

	"abridge/compact"
	"abridge/proxy/provider"
	"abridge/tokens"
)

// maxRetries bounds how often one request is sent again.
const maxRetries = 5

// optionRefusalTTL is how long a model goes without stream_options. The refusal may have had another cause.
const optionRefusalTTL = time.Hour

// learn draws what it can from a reply, and reports whether to send the request again.
func (c *chat) learn(r *reply) (again bool) {
	model := c.request.History.Model()
	switch status := r.StatusCode; {
	case r.failed && c.learnRefusal(status, r.document()):
		return c.retry()
	case r.failed && c.learnStaleThinking(r.document()):
		return true
	case status == http.StatusTooManyRequests || status == http.StatusRequestEntityTooLarge:
		return c.turn.Throttled() && c.retry()
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		c.turn.Denied()
	case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity:
		// Providers word their refusal of stream_options in any way at all.
		until, tried := c.route.optionRefusedUntil.Get(model)
		if taken := tried && until.IsZero(); c.usageOption != "" && (!taken || bytes.Contains(r.document(), []byte(provider.StreamOptions))) {
			c.usageOption, c.withdrewOption = "", true
			return true
		}
	case status < 300 && !r.failed:
		c.turn.Accepted(c.exchange.ctx)
		if c.withdrewOption {
			c.route.optionRefusedUntil.Add(model, time.Now().Add(optionRefusalTTL))
		} else if c.usageOption != "" {
			c.route.optionRefusedUntil.Add(model, time.Time{})
		}
		if c.request.Window.Source != tokens.Configured {
			c.route.finder.Replied(model, c.route.credentials)
		}
		if r.whole {
			c.route.api.ReadReply(r.document(), &c.tally)
			return c.learnUsage() && c.retry()
		}
	}
	return false
}

// learnRefusal reports whether an error is a refusal for length.
func (c *chat) learnRefusal(status int, document []byte) bool {
	overflow, ok := provider.ReadOverflow(status, document, c.turn.Gauge().Tokens, c.exchange.settings.Upstream.OverflowPatterns)
	if c.tooLong = ok; ok {
		c.turn.Refused(c.exchange.ctx, compact.Refusal(overflow))
	}
	return ok
}

// learnStaleThinking reports whether an error refuses signed thinking that the request can go without.
func (c *chat) learnStaleThinking(document []byte) bool {
	stale, bound := provider.ReadStaleThinking(document)
	return stale && c.turn.ThinkingRefused(c.exchange.ctx, bound)
}

// learnUsage reports whether the usage shows that the request was truncated.
func (c *chat) learnUsage() bool {
	sample := c.tally.Sample()
	return sample.Prompt > 0 && c.turn.Counted(c.exchange.ctx, sample)
}

func (c *chat) retry() bool {
	c.exchange.silence.Stop() // a wait for a summary is not the upstream's silence
	defer c.exchange.heard()
	if c.report.Retries == maxRetries || !c.turn.Retry(c.exchange.ctx) {
		return false
	}
	c.report.Retries++
	return true
}
