package transcript

import (
	"slices"

	"github.com/tidwall/gjson"

	"abridge/compact/wire"
)

// export is one conversation of a chat app's, on its way to chat messages.
type export struct {
	chatWriter
	model, title string
	tools        []string
}

// keepExport gives the conversation the record's fields, but for those that were read.
func (r *reader) keepExport(e *export, record gjson.Result, read ...string) {
	fields := append(membersBut(record, append(read, "model")...), textMember("model", e.model))
	if len(e.tools) > 0 {
		fields = append(fields, member("tools", arrayOf(e.tools...)))
	}
	r.keepUnlessEmpty(&Conversation{
		Line: r.line(record.Index), Model: e.model, Title: e.title,
		Format: wire.Chat, Fields: objectOf(fields...), Messages: e.finish(),
	})
}

// node is a message in a tree of edits and regenerated answers. The message may be null.
type node struct {
	id, parent string
	message    gjson.Result
}

// branch returns the messages from the root to a leaf, or to the last leaf if there is no such node.
func (r *reader) branch(nodes []node, leaf string) (messages []gjson.Result) {
	unvisited, parents, all := map[string]node{}, map[string]bool{}, 0
	for _, n := range nodes {
		if unvisited[n.id], parents[n.parent] = n, true; n.message.IsObject() {
			all++
		}
	}
	if _, known := unvisited[leaf]; !known {
		for _, n := range nodes {
			if !parents[n.id] {
				leaf = n.id
			}
		}
	}
	for n, ok := unvisited[leaf]; ok; n, ok = unvisited[n.parent] {
		if delete(unvisited, n.id); n.message.IsObject() { // so that a cycle ends
			messages = append(messages, n.message)
		}
	}
	r.leaveOut(otherBranches, all-len(messages))
	slices.Reverse(messages)
	return messages
}

// attached stands for a file in a message, with its text if the export has that.
func attached(name, text string) string {
	if name != "" {
		name = " " + name
	}
	return paragraphs("[file"+name+"]", text)
}
