package transcript

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// addChatGPT reads a conversation of ChatGPT's conversations.json.
func (r *reader) addChatGPT(record gjson.Result) error {
	var nodes []node
	for id, n := range record.Get("mapping").ForEach {
		nodes = append(nodes, node{id.Str, n.Get("parent").Str, n.Get("message")})
	}
	e := export{title: record.Get("title").Str, model: record.Get("default_model_slug").Str}
	var call string // the ID of the one that a tool's message answers
	for i, m := range r.branch(nodes, record.Get("current_node").Str) {
		content := m.Get("content")
		role, recipient, text := m.Get("author.role").Str, m.Get("recipient").Str, chatGPTText(content)
		e.model = cmp.Or(m.Get("metadata.model_slug").Str, e.model)
		switch kind := content.Get("content_type").Str; {
		case kind == "thoughts":
			r.leaveOut(thoughts, 1)
		case kind == "reasoning_recap": // only says how long that took
		case role == "system", strings.HasSuffix(kind, "_editable_context"): // hidden, and seen by the model
			e.say("system", text)
		case role == "tool":
			e.result(call, text)
		case role == "assistant" && recipient != "" && recipient != "all":
			call = "call_" + strconv.Itoa(i)
			e.call(call, recipient, text)
		case role == "assistant":
			e.reply(text)
		default:
			call = ""
			e.say("user", text)
		}
	}
	r.keepExport(&e, record, "mapping")
	return nil
}

// chatGPTTexts are where the kinds of content that have no parts keep their text.
var chatGPTTexts = []string{"user_profile", "user_instructions", "model_set_context", "title", "url", "text", "result", "summary"}

func chatGPTText(content gjson.Result) string {
	var texts []string
	for _, part := range elements(content.Get("parts")) {
		text := cmp.Or(part.Str, part.Get("text").Str)
		if text == "" && part.IsObject() {
			text = "[" + strings.TrimSuffix(cmp.Or(part.Get("content_type").Str, "file"), "_asset_pointer") + "]"
		}
		texts = append(texts, text)
	}
	for _, name := range chatGPTTexts {
		texts = append(texts, content.Get(name).Str)
	}
	return paragraphs(texts...)
}
