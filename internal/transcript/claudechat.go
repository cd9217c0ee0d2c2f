package transcript

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
)

// addClaudeChat reads a conversation of the Claude app's conversations.json.
func (r *reader) addClaudeChat(record gjson.Result) error {
	messages := elements(record.Get("chat_messages"))
	if slices.ContainsFunc(messages, func(m gjson.Result) bool { return m.Get("parent_message_uuid").Str != "" }) { // older exports are flat
		nodes := make([]node, len(messages))
		for i, m := range messages {
			nodes[i] = node{m.Get("uuid").Str, m.Get("parent_message_uuid").Str, m}
		}
		messages = r.branch(nodes, record.Get("current_leaf_message_uuid").Str)
	}
	e := export{title: record.Get("name").Str, model: record.Get("model").Str}
	for _, m := range messages {
		switch blocks := elements(m.Get("content")); {
		case m.Get("sender").Str != "assistant":
			e.say("user", paragraphs(claudeFiles(m), cmp.Or(claudeText(blocks), m.Get("text").Str)))
		case len(blocks) == 0: // with blocks, the text has placeholders for calls, and the reasoning run into it
			e.reply(m.Get("text").Str)
		default:
			r.addClaudeReply(&e, blocks)
		}
	}
	r.keepExport(&e, record, "chat_messages")
	return nil
}

// addClaudeReply parts one reply into its steps. Where they have no IDs, a result is that of the last call.
func (r *reader) addClaudeReply(e *export, blocks []gjson.Result) {
	for _, block := range blocks {
		switch block.Get("type").Str {
		case "thinking":
			r.leaveOut(thoughts, 1)
		case "tool_use":
			e.call(block.Get("id").Str, block.Get("name").Str, block.Get("input|@ugly").Raw)
		case "tool_result":
			content := block.Get("content")
			e.result(block.Get("tool_use_id").Str, cmp.Or(content.Str, claudeText(elements(content))))
		default:
			e.reply(block.Get("text").Str)
		}
	}
}

func claudeText(blocks []gjson.Result) string {
	var texts []string
	for _, block := range blocks {
		if block.Get("type").Str == "image" {
			texts = append(texts, "[image]")
		}
		texts = append(texts, block.Get("title").Str, block.Get("url").Str, block.Get("text").Str)
	}
	return paragraphs(texts...)
}

// claudeFiles has the text of each attachment, and names the files that have none.
func claudeFiles(m gjson.Result) string {
	var texts []string
	read := map[string]bool{}
	for _, file := range elements(m.Get("attachments")) {
		name := file.Get("file_name").Str
		read[name], texts = true, append(texts, attached(name, file.Get("extracted_content").Str))
	}
	for _, file := range elements(m.Get("files")) {
		if name := file.Get("file_name").Str; !read[name] {
			texts = append(texts, attached(name, ""))
		}
	}
	return paragraphs(texts...)
}
