package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/tokens"
)

type messagesReplies struct{}

func (messagesReplies) isPreamble(doc gjson.Result) bool {
	kind := doc.Get("type").Str
	return kind == "message_start" || kind == "ping"
}

func (messagesReplies) isLast(doc gjson.Result) bool { return doc.Get("type").Str == "message_stop" }

// serverCalls are the blocks for which the server runs a tool.
var serverCalls = []string{"server_tool_use", "mcp_tool_use"}

func (messagesReplies) count(doc gjson.Result, t *Tally) {
	message := inner(doc, "message")
	t.passes = t.passes || slices.Contains(serverCalls, doc.Get("content_block.type").Str) || hasType(message.Get("content"), serverCalls)
	t.altered = t.altered || doc.Get(`context_management.applied_edits.#(type%"clear_tool_uses*")`).Exists()
	usage := message.Get("usage")
	if !usage.IsObject() {
		return
	}
	t.totals = laidOver(t.totals, usage)
	t.Usage, t.final = t.totals, doc.Get("type").Str != "message_start" // there Ollama only guesses
	for _, pass := range slices.Backward(elements(usage.Get("iterations"))) {
		switch pass.Get("type").Str {
		case "message":
			t.firstPass = readCounts(pass)
		case "compaction": // the totals leave it out
			t.Usage, t.altered = t.Usage.Plus(readCounts(pass)), true
		}
	}
}

// laidOver returns the usage with the figures that a later event gives. Some gateways give zeros for "as before".
func laidOver(u tokens.Usage, later gjson.Result) tokens.Usage {
	next := readCounts(later)
	if u.Completion = cmp.Or(next.Completion, u.Completion); next.Prompt == 0 {
		return u
	}
	figure := func(name string, earlier int) int {
		if value := later.Get(name); isCount(value) {
			return count(value)
		}
		return earlier
	}
	fresh := figure("input_tokens", u.Prompt-u.Cached-u.Written)
	u.Cached, u.Written = figure("cache_read_input_tokens", u.Cached), figure("cache_creation_input_tokens", u.Written)
	u.Prompt, u.ReportsCache = fresh+u.Cached+u.Written, u.ReportsCache || next.ReportsCache
	return u
}

func (messagesReplies) gather(doc gjson.Result, c *Completion) {
	c.Finish = cmp.Or(doc.Get("stop_reason").Str, doc.Get("delta.stop_reason").Str, c.Finish)
	for _, block := range append(elements(doc.Get("content")), doc.Get("content_block"), doc.Get("delta")) {
		c.Text = append(c.Text, block.Get("text").Str...)
		c.called = c.called || strings.HasSuffix(block.Get("type").Str, "tool_use")
	}
}
