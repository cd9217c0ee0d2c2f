package transcript

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// shareGPTLists are the names that data sets give the list of messages.
var shareGPTLists = []string{"conversations", "conversation", "items"}

// addShareGPT reads a record of a ShareGPT data set, with the calls that fine-tuning tools have added to the format.
func (r *reader) addShareGPT(record gjson.Result) error {
	list := first(record, shareGPTLists...)
	if wholeReader(list.Get("0")) != nil { // some tools wrap a whole export so
		return r.add(list)
	}
	e := export{title: record.Get("title").Str, model: record.Get("model").Str}
	tools := record.Get("tools")
	if tools.Type == gjson.String {
		tools = parseNested(tools.Str)
	}
	e.tools = chatTools(tools)
	e.say("system", record.Get("system").Str)
	var call string // the ID of the one that a result answers
	for i, m := range elements(list) {
		from, text := first(m, "from", "role"), first(m, "value", "content", "text").String()
		switch strings.ToLower(strings.TrimSpace(from.Str)) {
		case "system":
			e.say("system", text)
		case "human", "user":
			call = ""
			e.say("user", text)
		case "gpt", "chatgpt", "assistant", "model", "bot", "bard", "bing":
			call = ""
			e.reply(text)
		case "function_call", "tool_call":
			call = "call_" + strconv.Itoa(i)
			function := parseNested(text)
			e.call(call, function.Get("name").Str, cmp.Or(function.Get("arguments").String(), text))
		case "observation", "tool", "function", "function_response", "tool_response":
			e.result(call, text)
		default:
			return r.fault(m, fmt.Sprintf(`message %d is "from" %.40s; want human, gpt, system, function_call or observation`, i+1, cmp.Or(from.Raw, "nobody")))
		}
	}
	r.keepExport(&e, record, append([]string{"system", "tools"}, shareGPTLists...)...)
	return nil
}
