package transcript_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/internal/transcript"
)

func entry(id, parent, members string) string {
	if parent == "" {
		return fmt.Sprintf(`{"parentUuid":null,"uuid":%q,%s}`, id, members)
	}
	return fmt.Sprintf(`{"parentUuid":%q,"uuid":%q,%s}`, parent, id, members)
}

func said(id, parent, text string) string {
	return entry(id, parent, fmt.Sprintf(`"type":"user","message":{"role":"user","content":%q}`, text))
}

func replied(id, parent, message, block string) string {
	return entry(id, parent, fmt.Sprintf(`"type":"assistant","message":{"id":%q,"model":"m","role":"assistant","content":[%s]}`, message, block))
}

func returned(id, parent, call string) string {
	return entry(id, parent, fmt.Sprintf(`"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":"from %[1]s"}]}`, call))
}

func textBlock(text string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, text) }

func callBlock(id string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%[1]q,"input":{}}`, id)
}

func flagged(line, flag string) string { return `{"` + flag + `":true,` + line[1:] }

var claudeCodeSession = []string{
	`{"type":"file-history-snapshot","snapshot":{}}`,
	flagged(said("0", "", "A caveat."), "isMeta"),
	said("1", "0", "Fix it."),
	replied("2", "1", "m1", `{"type":"thinking","thinking":"Hm","signature":"s"}`),
	replied("3", "2", "m1", callBlock("a")),
	replied("4", "3", "m1", callBlock("b")),
	returned("5", "4", "b"),
	flagged(said("s", "", "A subagent's task."), "isSidechain"),
	entry("p", "3", `"type":"progress"`),
	returned("6", "p", "a"),
	entry("7", "6", `"type":"attachment","attachment":{"type":"queued_command","prompt":"Hurry."}`),
	replied("8", "7", "m2", callBlock("c")),
	said("x", "8", "Taken back."),
	replied("y", "x", "m3", textBlock("Gone too.")),
	said("9", "8", "Stop."),
	returned("10", "never written", "z"),
	entry("11", "", `"type":"system","subtype":"compact_boundary","logicalParentUuid":"10"`),
	flagged(said("12", "11", "A summary."), "isCompactSummary"),
	said("9", "12", "Stop."),
	flagged(replied("13", "12", "m4", textBlock("API Error")), "isApiErrorMessage"),
	replied("14", "13", "m5", callBlock("d")),
}

func TestClaudeCodeLinesJoinIntoTheMessagesThatWereSent(t *testing.T) {
	c := readOne(t, claudeCodeSession...)
	assert.Equal(t, []string{
		"user: A caveat.\nFix it.", "assistant: →a {}\nb {}", "user: from a\nfrom b\nHurry.", "assistant: →c {}", "user: [no result]\nStop.", "assistant: →d {}",
	}, outline(c))
	assert.Contains(t, c.Messages[1], `"signature":"s"`)
	assert.Equal(t, []string{"messages", "m"}, []string{c.Format.Layout().Name, c.Model})
	assert.Equal(t, "Left out: 2 messages not on the current branch; 1 tool result without a call; "+
		"1 compaction by the agent itself (the whole history is replayed); 1 message of subagents.", c.Notes[0])
}

func TestIndentingACallDoesNotAddToIt(t *testing.T) {
	c := readOne(t, said("1", "", "Look."), replied("2", "1", "m", `{"type": "tool_use", "name": "ls", "input": {  "d": 1  }}`))
	assert.Equal(t, `assistant: →ls {"d":1}`, outline(c)[1])
}

func TestASubagentsOwnFileIsAConversation(t *testing.T) {
	c := readOne(t, flagged(said("1", "", "Look."), "isSidechain"), flagged(replied("2", "1", "m", textBlock("Seen.")), "isSidechain"))
	assert.Equal(t, []string{"user: Look.", "assistant: Seen."}, outline(c))
}

func TestASummaryStaysWhereTheFileLacksWhatItStandsFor(t *testing.T) {
	assert.Equal(t, "user: A summary.", outline(readOne(t, claudeCodeSession[16:18]...))[0])
	c := readOne(t, `{"type":"compacted","payload":{"replacement_history":[`+hi+`]}}`, item(hello))
	assert.Equal(t, []string{hi, hello}, c.Messages)
}

func item(raw string) string { return `{"type":"response_item","payload":` + raw + "}" }

func userItem(text string) string {
	return item(fmt.Sprintf(`{"type":"message","role":"user","content":[{"type":"input_text","text":%q}]}`, text))
}

var codexRollout = []string{
	`{"type":"session_meta","payload":{"id":"1","base_instructions":{"text":"Be brief."}}}`,
	`{"type":"turn_context","payload":{"model":"old"}}`,
	userItem("Fix it."),
	`{"type":"event_msg","payload":{"type":"user_message","message":"Fix it."}}`,
	item(`{"type":"ghost_snapshot","ghost_commit":{}}`),
	item(`{"type":"reasoning","summary":[],"content":null,"encrypted_content":"e"}`),
	item(callItem),
	item(`{"type":"custom_tool_call","call_id":"b","name":"patch","input":"+x"}`),
	item(`{"type":"function_call_output","call_id":"a","output":{"content":"x.go","success":true}}`),
	userItem("Taken back."),
	userItem("<turn_aborted>"),
	`{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}`,
	`{"type":"compacted","payload":{"message":"A summary.","replacement_history":[` + hi + `]}}`,
	`{"type":"turn_context","payload":{"model":"m"}}`,
	userItem("Stop."),
}

func TestCodexItemsAreTheHistoryLessWhatWasRolledBack(t *testing.T) {
	c := readOne(t, codexRollout...)
	assert.Equal(t, []string{
		"user: Fix it.", "reasoning: ", "function_call: →ls {}", "custom_tool_call: →patch +x",
		"function_call_output: x.go", "custom_tool_call_output: [no result]", "user: Stop.",
	}, outline(c))
	assert.JSONEq(t, `{"model":"m","instructions":"Be brief."}`, c.Fields)
	assert.Equal(t, "Left out: 2 messages not on the current branch; 1 compaction by the agent itself (the whole history is replayed).", c.Notes[0])
}

func TestEarlyCodexLogsHaveBareItems(t *testing.T) {
	c := readOne(t, `{"id":"1","timestamp":"t","instructions":null}`, `{"record_type":"state"}`, hi, callItem, outputItem)
	assert.Equal(t, []string{hi, callItem, outputItem}, c.Messages)
}

func TestJoinedLogsAreAConversationEach(t *testing.T) {
	lines := slices.Concat(codexRollout, codexRollout, claudeCodeSession, []string{said("other", "", "Hi"), body})
	all, err := transcript.Read(strings.NewReader(strings.Join(lines, "\n")))
	require.NoError(t, err)
	var sizes []int
	for _, c := range all {
		sizes = append(sizes, len(c.Messages))
	}
	assert.Equal(t, []int{7, 7, 6, 1, 3}, sizes)
}

func TestALogSurvivesALineThatWasCutShort(t *testing.T) {
	for _, lines := range [][]string{claudeCodeSession, codexRollout} {
		for at := 1; at <= len(lines); at++ {
			c := readOne(t, slices.Insert(slices.Clone(lines), at, lines[2][:40]+strings.Repeat(`\`, at%2))...)
			assert.Equal(t, readOne(t, lines...).Messages, c.Messages)
			assert.Contains(t, c.Notes[0], "1 damaged line")
		}
	}
}
