package providertest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"abridge/tokens"
)

const (
	// lookback is how many places a breakpoint searches for an earlier request's cache entry.
	lookback    = 20
	mediaWeight = 1000
)

// block is the unit in which prompts are compared: the tools, a chat's message,
// an item of Responses, or a content block of Messages.
type block struct {
	role, json string
	weight     int
	thinks     bool   // it is a thinking block of Messages
	ttl        string // of its cache marker, if it has one
}

// canonical is the block without what no vendor compares: key order, escapes and cache markers.
func (b block) canonical() []byte {
	var value any
	_ = json.Unmarshal([]byte(b.json), &value) // absent tools are null
	if fields, ok := value.(map[string]any); ok {
		delete(fields, "cache_control")
		delete(fields, "internal_chat_message_metadata_passthrough")
	}
	return append([]byte(b.role), encode(value)...)
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprint(hash, len(part), ":", part)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// prefix names the call's first n blocks: whole, and with their thinking left out.
func (c *Call) prefix(n int) prefix {
	c.digest.Do(func() {
		c.prefixes = make([]prefix, 1, 1+len(c.blocks))
		for i, b := range c.blocks {
			own := digest(string(b.canonical()))
			next := prefix{digest(c.prefixes[i].whole, own), c.prefixes[i].spoken}
			if !b.thinks {
				next.spoken = digest(next.spoken, own)
			}
			c.prefixes = append(c.prefixes, next)
		}
	})
	return c.prefixes[n]
}

type prefix struct{ whole, spoken string }

// Extends reports whether the call's tools, system text and history begin with all of an earlier call's.
func (c *Call) Extends(earlier *Call) bool {
	n := len(earlier.blocks)
	return n <= len(c.blocks) && c.prefix(n) == earlier.prefix(n)
}

// breakpoints are the lengths, in blocks, at which the call writes to the cache, and those at which it reads.
func (c *Call) breakpoints() (writes, reads []int) {
	isInput := func(i int) bool {
		return i < len(c.blocks) && (c.blocks[i].role == "user" || c.blocks[i].role == "tool")
	}
	var ends []int
	for i, b := range c.blocks {
		if c.Format == Messages || isInput(i) && (b.role == "user" || !isInput(i+1)) {
			ends = append(ends, i+1)
		}
		if b.ttl != "" {
			writes = append(writes, i+1)
			reads = append(append(reads, i+1), ends[max(0, len(ends)-lookback):]...)
		}
	}
	if c.Format != Messages && len(ends) > 0 { // OpenAI's implicit breakpoint
		writes = append(writes, ends[len(ends)-1])
		reads = append(reads, ends[max(0, len(ends)-1-lookback):]...)
	}
	return writes, reads
}

func (p *Provider) readCache(c *Call) {
	writes, reads := c.breakpoints()
	if len(writes) == 0 {
		return
	}
	for _, n := range reads {
		if _, found := p.cache.Load(c.Model + c.prefix(n).whole); found {
			c.CacheRead = max(c.CacheRead, p.scaled(c.blocks[:n]))
		}
	}
	c.CacheWritten = p.scaled(c.blocks[:slices.Max(writes)]) - c.CacheRead
}

func (p *Provider) writeCache(c *Call) {
	writes, _ := c.breakpoints()
	for _, n := range writes {
		p.cache.Store(c.Model+c.prefix(n).whole, true)
	}
}

func weigh(text string) int { return tokens.Estimate(text) }

// textOf reads content that is a string or a list of parts, and weighs what is not text too.
func textOf(content gjson.Result) (text string, weight int) {
	if !content.IsArray() {
		return content.String(), weigh(content.String())
	}
	for _, part := range content.Array() {
		switch part.Get("type").Str {
		case "text", "input_text", "output_text", "summary_text":
			text = joined(text, part.Get("text").Str)
			weight += weigh(part.Get("text").Str)
		case "image", "input_image":
			weight += mediaWeight
		default:
			weight += weigh(part.Raw)
		}
	}
	return text, weight
}
