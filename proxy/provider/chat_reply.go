package provider

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"
)

type chatReplies struct{}

// isPreamble takes an event with no choice for one, and one that only announces a role.
func (chatReplies) isPreamble(doc gjson.Result) bool {
	if len(doc.Raw) > 4<<10 {
		return false
	}
	choice := doc.Get("choices.0")
	empty := choice.Get("finish_reason").Str == ""
	choice.Get("delta").ForEach(func(key, value gjson.Result) bool {
		empty = empty && (key.Str == "role" || value.String() == "")
		return empty
	})
	return empty
}

func (chatReplies) isLast(gjson.Result) bool { return false }

func (chatReplies) count(doc gjson.Result, t *Tally) {
	if usage, counted := readUsage(doc); counted {
		t.Usage, t.final = usage, true // some repeat it on every event; the last holds
	}
}

func (chatReplies) gather(doc gjson.Result, c *Completion) {
	choice := doc.Get("choices.0")
	c.Finish = cmp.Or(choice.Get("finish_reason").Str, c.Finish)
	c.called = c.called || choice.Get("delta.tool_calls.0").Exists() || choice.Get("message.tool_calls.0").Exists()
	content := choice.Get("delta.content")
	if whole := choice.Get("message.content"); content.String() == "" && whole.String() != "" {
		c.Text, content = nil, whole // some streams end with all that they have said
	}
	c.Text = append(c.Text, content.Str...)
	for _, part := range elements(content) {
		c.Text = append(c.Text, part.Get("text").Str...)
	}
}

// usageSign is in any usage, and not in "usage":null.
var usageSign = []byte(`_tokens"`)

// IsUsageAlone reports whether a chat's event is there only because usage was asked for.
func IsUsageAlone(data []byte) bool {
	if !bytes.Contains(data, usageSign) {
		return false
	}
	// Data that goes on in another line is not valid, and to hide a part would break the rest.
	doc := parse(data)
	return doc.Get("usage").IsObject() && !doc.Get("choices.0").Exists() && json.Valid(data) && !IsError(data)
}
