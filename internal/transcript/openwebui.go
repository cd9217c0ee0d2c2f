package transcript

import (
	"cmp"
	"html"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/wire"
)

// addOpenWebUI reads a chat of an Open WebUI export. Its flat list can be stale, so the tree counts where there is one.
func (r *reader) addOpenWebUI(record gjson.Result) error {
	chat := record
	if inner := record.Get("chat"); inner.IsObject() {
		chat = inner
	}
	var nodes []node
	for id, m := range chat.Get("history.messages").ForEach {
		nodes = append(nodes, node{id.Str, m.Get("parentId").Str, m})
	}
	messages := r.branch(nodes, chat.Get("history.currentId").Str)
	if len(messages) == 0 {
		messages = elements(chat.Get("messages"))
	}
	e := export{title: first(record, "title", "chat.title").Str, model: chat.Get("models.0").Str}
	e.say("system", first(chat, "params.system", "system").Str)
	for _, m := range messages {
		said := wire.Decode(wire.Chat, m.Raw)
		switch said.Role {
		case wire.System:
			e.say("system", said.Text())
		case wire.Assistant:
			e.model = cmp.Or(m.Get("model").Str, e.model)
			r.addOpenWebUIReply(&e, said.Text(), elements(m.Get("output")))
		default:
			e.say("user", paragraphs(openWebUIFiles(m), said.Text()))
		}
	}
	r.keepExport(&e, record, "chat", "history")
	return nil
}

func openWebUIFiles(m gjson.Result) string {
	var names []string
	for _, file := range elements(m.Get("files")) {
		if file.Get("type").Str == "image" {
			names = append(names, "[image]")
		} else {
			names = append(names, attached(file.Get("name").Str, "")) // the model sees only passages of it, for one turn
		}
	}
	return paragraphs(names...)
}

// Open WebUI writes reasoning and calls into a reply's text, as HTML.
var (
	foldedBlock   = regexp.MustCompile(`(?s)^(reasoning|tool_calls)"([^>]*)>(?:\s*<summary>.*?</summary>)?(.*)`)
	htmlAttribute = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// addOpenWebUIReply takes the items of Responses that newer versions keep, or else the text.
func (r *reader) addOpenWebUIReply(e *export, text string, items []gjson.Result) {
	for _, item := range items {
		if item.Get("type").Str == "reasoning" {
			r.leaveOut(thoughts, 1)
		}
		e.addDecoded(wire.Decode(wire.Responses, item.Raw))
	}
	for len(items) == 0 && text != "" {
		const opening = `<details type="`
		before, rest, _ := strings.Cut(text, opening)
		var inside string
		inside, text, _ = strings.Cut(rest, "</details>")
		e.reply(strings.TrimSpace(before))
		switch block := foldedBlock.FindStringSubmatch(inside); {
		case inside == "":
		case block == nil:
			e.reply(opening + inside + "</details>")
		case block[1] == "reasoning":
			r.leaveOut(thoughts, 1)
		default:
			addOpenWebUICall(e, block[2], block[3])
		}
	}
}

func addOpenWebUICall(e *export, attributes, body string) {
	values := map[string]string{}
	for _, attribute := range htmlAttribute.FindAllStringSubmatch(attributes, -1) {
		values[attribute[1]] = unfolded(attribute[2])
	}
	e.call(values["id"], values["name"], cmp.Or(values["arguments"], "{}"))
	if values["done"] == "true" {
		e.result(values["id"], cmp.Or(values["result"], unfolded(strings.TrimSpace(body))))
	}
}

// unfolded undoes the escapes of HTML, and of a JSON string if there is one inside.
func unfolded(text string) string {
	text = html.UnescapeString(text)
	return cmp.Or(parseNested(text).Str, text)
}
