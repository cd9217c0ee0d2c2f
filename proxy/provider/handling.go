package provider

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A chat's handling fields say where its text may go, whether it is kept, logged
// or cached, and whose it is. Every gateway names its own, and one that is missed
// leaks a transcript without a sign. So the tables of purposes say what is not a
// handling field, and the unknown are taken to be.

// AppendHandling appends what is about handling in a chat's top-level field, as a
// member of a JSON object and a comma, or else nothing. value is valid JSON.
func AppendHandling(members []byte, name, value string) []byte {
	return appendHandling(members, name, strings.TrimSpace(value), maxWrappers)
}

func appendHandling(members []byte, name, value string, depth int) []byte {
	switch purposeOf(name) {
	case passing, constraining, prompting:
		value = ""
	case unheardOf:
		if isSampler(value) {
			value = ""
		}
	case acting:
		value = switchedOff(name, value)
	case wrapping:
		if value[0] == '{' && depth > 0 {
			value = handlingWithin(value, depth-1)
		}
	}
	if value == "" {
		return members
	}
	members = append(gjson.AppendJSONString(members, name), ':')
	return append(append(members, value...), ',')
}

// handlingWithin returns an object with only its handling fields, or nothing if it has none.
func handlingWithin(object string, depth int) string {
	var members []byte
	gjson.Parse(object).ForEach(func(name, value gjson.Result) bool {
		members = appendHandling(members, name.Str, value.Raw, depth)
		return true
	})
	if members == nil {
		return ""
	}
	return "{" + string(members[:len(members)-1]) + "}"
}

// switchedOff returns what in a field turns off something that an account may have
// on by default, such as web search, or nothing.
func switchedOff(name, value string) string {
	// parallel_tool_calls is refused without tools, even if false.
	if value == `"off"` || value == "false" && strings.Contains(name, "search") {
		return value
	}
	if name != "plugins" { // OpenRouter
		return ""
	}
	if off := gjson.Get(value, "#(enabled==false)#"); off.Get("0").Exists() {
		return off.Raw
	}
	return ""
}
