package transcript

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"abridge/compact/wire"
)

// claudeCodeLog is a session file of Claude Code. Its lines form trees, each of which is a conversation.
type claudeCodeLog struct {
	trees []*claudeCodeTree
	byID  map[string]*claudeCodeLine
	// latest has the last line of the main agent, and of a subagent.
	latest struct{ main, side *claudeCodeLine }
}

type claudeCodeTree struct {
	lines    []*claudeCodeLine // in the file's order
	leaf     *claudeCodeLine   // the last message
	subagent bool
}

type claudeCodeLine struct {
	gjson.Result
	parent *claudeCodeLine // always an earlier one, so there is no cycle
	tree   *claudeCodeTree
	kept   bool
}

func isClaudeCodeLine(line gjson.Result) bool {
	kind := line.Get("type").Str
	return kind == "summary" || kind == "file-history-snapshot" || kind != "" && has(line, "parentUuid", "sessionId", "session_id")
}

func (l *claudeCodeLog) add(_ *reader, value gjson.Result) bool {
	if !has(value, "type") || has(value, "role") || isCodexLine(value) {
		return false
	}
	id := value.Get("uuid").Str
	if id == "" && !has(value, "message.role") || id != "" && l.byID[id] != nil { // bookkeeping, or written again on resuming
		return true
	}
	subagent := value.Get("isSidechain").Bool() || value.Get("parent_tool_use_id").Str != ""
	latest := &l.latest.main
	if subagent {
		latest = &l.latest.side
	}
	line := &claudeCodeLine{Result: value, parent: l.parentOf(value, *latest)}
	if line.parent != nil && line.parent.tree.subagent == subagent {
		line.tree = line.parent.tree
	} else {
		line.parent, line.tree = nil, &claudeCodeTree{subagent: subagent}
		l.trees = append(l.trees, line.tree)
	}
	if line.tree.lines = append(line.tree.lines, line); has(value, "message.role") {
		line.tree.leaf = line
	}
	l.byID[id], *latest = line, line
	return true
}

// parentOf crosses a compaction. Where the parent was never written, as happens, it takes the line before.
func (l *claudeCodeLog) parentOf(line gjson.Result, before *claudeCodeLine) *claudeCodeLine {
	switch id := first(line, "parentUuid", "logicalParentUuid").Str; {
	case id != "":
		return cmp.Or(l.byID[id], before)
	case has(line, "parentUuid") && line.Get("subtype").Str != "compact_boundary":
		return nil
	}
	return before
}

func (l *claudeCodeLog) finish(r *reader) error {
	r.remark("Claude Code logs no system prompt or tool definitions, so its real requests were larger.")
	trees := slices.DeleteFunc(l.trees, func(t *claudeCodeTree) bool { return t.leaf == nil })
	hasMain := slices.ContainsFunc(trees, func(t *claudeCodeTree) bool { return !t.subagent })
	for _, tree := range trees {
		if tree.subagent && hasMain {
			r.leaveOut(subagentMessages, countMessages(tree.lines))
			continue
		}
		branch := tree.branch()
		r.leaveOut(otherBranches, countMessages(tree.lines)-countMessages(branch))
		var steps claudeCodeSteps
		for _, line := range branch {
			steps.add(r, line.Result)
		}
		r.keepUnlessEmpty(&Conversation{
			Line: r.line(tree.lines[0].Index), Model: steps.model, Format: wire.Messages,
			Fields: objectOf(textMember("model", steps.model)), Messages: steps.messages(),
		})
	}
	return nil
}

// branch returns the lines that were not rewound. Parallel calls and hooks fork the tree
// too, so a side branch stays unless it begins with a prompt, which the user took back.
func (t *claudeCodeTree) branch() (lines []*claudeCodeLine) {
	for line := t.leaf; line != nil; line = line.parent {
		line.kept = true
	}
	for _, line := range t.lines {
		if line.kept = line.kept || line.parent.kept && !line.isPrompt(); line.kept {
			lines = append(lines, line)
		}
	}
	return lines
}

func (l *claudeCodeLine) isPrompt() bool {
	return l.Get("message.role").Str == "user" && !l.Get("isMeta").Bool() && !has(l.Result, `message.content.#(type=="tool_result")`)
}

func countMessages(lines []*claudeCodeLine) (count int) {
	for _, line := range lines {
		if has(line.Result, "message.role") {
			count++
		}
	}
	return count
}
