package thin

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/compact/internal/chattest"
	"abridge/compact/wire"
)

func callOf(tool, arguments string) *call {
	part := wire.Part{Kind: wire.Call, Text: arguments}
	return new(newCall(tool, arguments, slices.Collect(part.Arguments())))
}

func TestTheFilesThatACallChangesAreFound(t *testing.T) {
	shell := func(command string) *call { return callOf("bash", `{"command":`+chattest.Quote(command)+`}`) }
	for c, want := range map[*call][]string{
		callOf("Write", `{"file_path":"/w/a.go","content":"x > y.go"}`):                   {"/w/a.go"},
		callOf("modify", `{"file":"a.go","oldText":"x","newText":"y"}`):                   {"a.go"},
		callOf("apply_patch", "*** Begin Patch\n*** Update File: src/a.go\n@@\n+x > y"):   {"src/a.go"},
		callOf("write_to_file", "<write_to_file>\n<path>a.go</path>\n</write_to_file>"):   {"a.go"},
		shell("cat <<'EOF' > a.py\nprint(1 > b.py)\nEOF\nsed -i 's/x/y/' src/c.py && ls"): {"a.py", "src/c.py"},
		callOf("read", `{"path":"a.go"}`):                                                 nil,
		callOf("read_file", "<read_file>\n<path>a.go</path>\n</read_file>"):               nil,
		callOf("str_replace_editor", `{"command":"view","path":"a.go"}`):                  nil,
		shell("sed -n '1,5p' a.py 2>/dev/null | grep x"):                                  nil,
	} {
		assert.Equal(t, want, c.changed, c.arguments)
	}
}

func TestWorkingStateIsKnownByShapeOrByName(t *testing.T) {
	purposeOf := func(c *call) string {
		switch {
		case c.isPlan():
			return "plan"
		case c.isQuestion():
			return "question"
		case c.loadsInstructions():
			return "instructions"
		}
		return ""
	}
	for c, want := range map[*call]string{
		callOf("TodoWrite", `{"todos":[]}`):                              "plan",
		callOf("update_plan", `{}`):                                      "plan",
		callOf("aufgaben", `{"liste":[{"text":"a","status":"offen"}]}`):  "plan",
		callOf("note", `{"text":"Steps:\n- [x] a\n- [ ] b"}`):            "plan",
		callOf("AskUserQuestion", `{}`):                                  "question",
		callOf("frage", `{"question":"Which?"}`):                         "question",
		callOf("Skill", `{"skill":"pdf"}`):                               "instructions",
		callOf("read", `{"path":".claude/skills/pdf/SKILL.md"}`):         "instructions",
		callOf("write", `{"path":"AGENTS.md","content":"Use tabs."}`):    "",
		callOf("write", `{"path":"a.json","content":"[{\"state\":1}]"}`): "",
		callOf("explain", `{"query":"select 1"}`):                        "",
	} {
		assert.Equal(t, want, purposeOf(c), c.tool)
	}
}
