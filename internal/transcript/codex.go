package transcript

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/compact/wire"
)

// codexLog is a rollout file of Codex, which has the items of Responses among its events.
type codexLog struct {
	line                int
	model, instructions string
	items               []string
	// prompts has the index of each item that begins a turn of the user's.
	prompts []int
	// calls are those since the last prompt, and answered has the IDs of those with a result.
	calls    []gjson.Result
	answered map[string]bool
}

func isCodexLine(line gjson.Result) bool {
	return has(line, "type") && line.Get("payload").IsObject() || isOldCodexHeader(line)
}

// isOldCodexHeader knows the first line of the early format, whose items have no wrapper.
func isOldCodexHeader(line gjson.Result) bool {
	return !has(line, "type") && has(line, "id") && has(line, "timestamp") && has(line, "instructions", "git")
}

func (l *codexLog) add(r *reader, line gjson.Result) bool {
	kind, payload := line.Get("type").Str, line.Get("payload")
	if isOldCodexHeader(line) {
		kind, payload = "session_meta", line
	}
	switch {
	case kind == "session_meta" && len(l.items) > 0: // the next file's
		return false
	case kind == "session_meta":
		l.instructions = cmp.Or(l.instructions, first(payload, "base_instructions.text", "instructions").Str)
	case kind == "turn_context":
		l.model = cmp.Or(payload.Get("model").Str, l.model)
	case kind == "response_item" && payload.Get("type").Str == "compaction" && len(l.items) > 0: // its "compacted" line is counted
	case kind == "response_item":
		l.addItem(payload)
	case kind == "compacted" && len(l.items) > 0:
		r.leaveOut(ownCompactions, 1)
	case kind == "compacted": // all that the file has of what came before
		for _, item := range elements(payload.Get("replacement_history")) {
			l.addItem(item)
		}
	case payload.Get("type").Str == "thread_rolled_back":
		l.rollBack(r, int(payload.Get("num_turns").Int()))
	case isMessage(line):
		l.addItem(line)
	case !payload.Exists() && !has(line, "record_type"):
		return false
	}
	l.line = cmp.Or(l.line, r.line(line.Index))
	return true
}

// codexContext matches what Codex itself says in the user's role.
var codexContext = regexp.MustCompile(`^\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|user_shell_command|turn_aborted|skill|subagent_notification)>)`)

func (l *codexLog) addItem(item gjson.Result) {
	raw := item.Raw
	switch kind := item.Get("type").Str; {
	case !item.IsObject(), kind == "ghost_snapshot": // a commit for undoing, which is never sent
		return
	case kind == "function_call", kind == "custom_tool_call":
		l.calls = append(l.calls, item)
	case wire.Responses.RoleOf(raw) == wire.Tool:
		if l.answered == nil {
			l.answered = map[string]bool{}
		}
		l.answered[item.Get("call_id").Str] = true
		if text := item.Get("output.content"); text.Type == gjson.String { // as early versions wrote it
			raw, _ = sjson.SetRaw(raw, "output", text.Raw) // the path is constant
		}
	case item.Get("role").Str == "user":
		l.answerCalls()
		if !codexContext.MatchString(item.Get("content.0.text").Str) {
			l.prompts = append(l.prompts, len(l.items))
		}
	}
	l.items = append(l.items, raw)
}

// answerCalls gives a result to each call that was interrupted, as Codex does when it sends them.
func (l *codexLog) answerCalls() {
	for _, call := range l.calls {
		if id := call.Get("call_id").Str; !l.answered[id] {
			l.items = append(l.items, objectOf(textMember("type", call.Get("type").Str+"_output"), textMember("call_id", id), textMember("output", noResult)))
		}
	}
	l.calls, l.answered = nil, nil
}

func (l *codexLog) rollBack(r *reader, turns int) {
	if turns = min(turns, len(l.prompts)); turns <= 0 {
		return
	}
	kept := len(l.prompts) - turns
	r.leaveOut(otherBranches, len(l.items)-l.prompts[kept])
	l.items, l.prompts, l.calls, l.answered = l.items[:l.prompts[kept]], l.prompts[:kept], nil, nil
}

func (l *codexLog) finish(r *reader) error {
	r.remark("Codex logs no tool definitions, so its real requests were larger.")
	r.keepUnlessEmpty(&Conversation{
		Line: l.line, Model: l.model, Format: wire.Responses, Messages: l.items,
		Fields: objectOf(textMember("model", l.model), textMember("instructions", l.instructions)),
	})
	return nil
}
