package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

type responsesReplies struct{}

func (responsesReplies) isPreamble(doc gjson.Result) bool {
	kind := doc.Get("type").Str
	// The client of a response in the background needs its ID at once.
	return (kind == "response.created" || kind == "response.in_progress") && !doc.Get("response.background").Bool() || kind == "keepalive"
}

func (responsesReplies) isLast(doc gjson.Result) bool {
	kind := doc.Get("type").Str
	return kind == "response.completed" || kind == "response.incomplete" || kind == "response.failed"
}

// hostedCalls are the items for which the server runs a tool.
var hostedCalls = []string{"web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call"}

func (responsesReplies) count(doc gjson.Result, t *Tally) {
	// Some streams end with a response that has no output, so the events tell too: response.mcp_call.completed.
	item, _, _ := strings.Cut(strings.TrimPrefix(doc.Get("type").Str, "response."), ".")
	t.passes = t.passes || slices.Contains(hostedCalls, item)
	response := inner(doc, "response")
	if usage := readCounts(response.Get("usage")); usage.Prompt > 0 {
		t.Usage, t.final = usage, true
		t.passes = t.passes || hasType(response.Get("output"), hostedCalls)
	}
}

func (r responsesReplies) gather(doc gjson.Result, c *Completion) {
	kind, items := doc.Get("type").Str, []gjson.Result{doc.Get("item")}
	if kind == "response.output_text.delta" {
		c.Text = append(c.Text, doc.Get("delta").Str...)
	}
	if response := inner(doc, "response"); r.isLast(doc) || kind == "" {
		c.Finish = cmp.Or(response.Get("status").Str, strings.TrimPrefix(kind, "response."))
		if reason := response.Get("incomplete_details.reason").Str; reason == "max_output_tokens" {
			c.Finish = reason
		}
		items = elements(response.Get("output"))
	}
	var whole []byte
	for _, item := range items {
		c.called = c.called || strings.HasSuffix(item.Get("type").Str, "_call")
		for _, part := range elements(item.Get("content")) {
			if c.Finish != "" && part.Get("type").Str == "output_text" {
				whole = append(whole, part.Get("text").Str...)
			}
		}
	}
	if whole != nil {
		c.Text = whole
	}
}
