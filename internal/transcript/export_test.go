package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"abridge/internal/transcript"
)

const chatGPTExport = `[{"title":"Empty","mapping":{"r":{"message":null}},"current_node":"r"},
{"title":"Tides","default_model_slug":"auto","current_node":"8","mapping":{
"8":{"parent":"7","message":{"author":{"role":"assistant"},"recipient":"all","metadata":{"model_slug":"gpt-4o"},"content":{"content_type":"text","parts":["At six."]}}},
"r":{"parent":null,"message":null},
"1":{"parent":"r","message":{"author":{"role":"system"},"metadata":{"is_visually_hidden_from_conversation":true},"content":{"content_type":"text","parts":[""]}}},
"2":{"parent":"1","message":{"author":{"role":"user"},"content":{"content_type":"user_editable_context","user_profile":"A sailor.","user_instructions":"Be brief."}}},
"3":{"parent":"2","message":{"author":{"role":"user"},"content":{"content_type":"multimodal_text","parts":[{"content_type":"image_asset_pointer"},{"content_type":"audio_transcription","text":"High tide?"}]}}},
"4":{"parent":"3","message":{"author":{"role":"assistant"},"content":{"content_type":"thoughts","thoughts":[{"content":"Hm"}]}}},
"5":{"parent":"4","message":{"author":{"role":"assistant"},"content":{"content_type":"reasoning_recap","content":"Thought for 2s"}}},
"6":{"parent":"5","message":{"author":{"role":"assistant"},"recipient":"container.exec","content":{"content_type":"code","text":"tide()"}}},
"7":{"parent":"6","message":{"author":{"role":"tool"},"content":{"content_type":"execution_output","text":"06:00"}}},
"9":{"parent":"3","message":{"author":{"role":"assistant"},"content":{"content_type":"text","parts":["No idea."]}}}}}]`

func TestChatGPTGivesWhatTheModelSawOnTheCurrentBranch(t *testing.T) {
	c := readOne(t, chatGPTExport)
	assert.Equal(t, []string{
		"system: A sailor.\n\nBe brief.", "user: [image]\n\nHigh tide?", `assistant: →container_exec {"input":"tide()"}`, "tool: 06:00", "assistant: At six.",
	}, outline(c))
	assert.Equal(t, []string{"gpt-4o", "Tides"}, []string{c.Model, c.Title})
	assert.Equal(t, []int{1, 2}, []int{c.Number, c.Line})
	assert.Equal(t, []string{"Left out: 1 conversation with nothing to answer; 1 message not on the current branch; 1 block of reasoning."}, c.Notes)
}

func TestAnyParentLinksGiveEachMessageAtMostOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parents := rapid.SliceOfN(rapid.IntRange(0, 8), 1, 8).Draw(t, "parents")
		var nodes, lines []string
		for i, parent := range parents {
			nodes = append(nodes, fmt.Sprintf(`"%d":{"parent":"%d","message":{"author":{"role":"user"},"content":{"parts":["<%[1]d>"]}}}`, i, parent))
			lines = append(lines, said(fmt.Sprint(i), fmt.Sprint(parent), fmt.Sprintf("<%d>", i)))
		}
		for _, c := range []*transcript.Conversation{
			readOne(t, `{"current_node":"0","mapping":{`+strings.Join(nodes, ",")+`}}`), readOne(t, lines...),
		} {
			text, missing := strings.Join(c.Messages, ""), 0
			for i := range parents {
				count := strings.Count(text, fmt.Sprintf("<%d>", i))
				require.LessOrEqual(t, count, 1)
				missing += 1 - count
			}
			assert.Equal(t, missing > 0, strings.Contains(strings.Join(c.Notes, ""), fmt.Sprintf("Left out: %d message", missing)))
		}
	})
}

const claudeExport = `[{"name":"Tides","model":null,"chat_messages":[
{"uuid":"1","parent_message_uuid":"0","sender":"human","text":"High tide?","content":[{"type":"text","text":"High tide?"}],
 "attachments":[{"file_name":"port.txt","extracted_content":"Brest"}],"files":[{"file_name":"port.txt"},{"file_name":"map.png"}]},
{"uuid":"2","parent_message_uuid":"1","sender":"assistant","text":"No idea.","content":[]},
{"uuid":"3","parent_message_uuid":"1","sender":"assistant","text":"Hm. A placeholder.","content":[
 {"type":"thinking","thinking":"Hm."},{"type":"text","text":"Looking."},{"type":"tool_use","id":null,"name":"search","input":{"q":"tide"}},
 {"type":"tool_result","tool_use_id":null,"content":[{"type":"knowledge","title":"Tables","text":"06:00"}]},{"type":"text","text":"At six."}]}]}]`

func TestClaudeGivesAttachmentsAndStepsOfTheLatestBranch(t *testing.T) {
	const asked = "user: [file port.txt]\n\nBrest\n\n[file map.png]\n\nHigh tide?"
	assert.Equal(t, []string{asked, `assistant: Looking.→search {"q":"tide"}`, "tool: Tables\n\n06:00", "assistant: At six."}, outline(readOne(t, claudeExport)))
	chosen := strings.Replace(claudeExport, `"model":null`, `"current_leaf_message_uuid":"2"`, 1)
	assert.Equal(t, []string{asked, "assistant: No idea."}, outline(readOne(t, chosen)))
}

const openWebUIExport = `[{"title":"Tides","chat":{"models":["a","b"],"params":{"system":"Be brief."},"messages":[{"role":"user","content":"Stale"}],
"history":{"currentId":"2","messages":{
"1":{"parentId":null,"role":"user","content":"High tide?","files":[{"type":"image","url":"data:"}]},
"2":{"parentId":"1","role":"assistant","model":"b","content":"<details type=\"reasoning\" done=\"true\">\n<summary>Thought</summary>\n> Hm\n</details>\n<details type=\"tool_calls\" done=\"true\" id=\"c\" name=\"tide\" arguments=\"&quot;{\\&quot;a\\&quot;:1}&quot;\" result=\"&quot;06:00&quot;\">\n<summary>Done</summary>\n</details>\nAt six."},
"3":{"parentId":"1","role":"assistant","content":"","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"No idea."}]}]}}}}}]`

func TestOpenWebUIGoesByItsTreeAndElseByItsList(t *testing.T) {
	c := readOne(t, openWebUIExport)
	assert.Equal(t, []string{"system: Be brief.", "user: [image]\n\nHigh tide?", `assistant: →tide {"a":1}`, "tool: 06:00", "assistant: At six."}, outline(c))
	assert.Equal(t, "b", c.Model)
	assert.Equal(t, "assistant: No idea.", outline(readOne(t, strings.Replace(openWebUIExport, `"currentId":"2"`, `"currentId":"3"`, 1)))[2])
	assert.Equal(t, []string{hi, hello, bye}, readOne(t, `{"chat":{"history":{"messages":{}},"messages":`+array+`}}`).Messages)
}

const shareGPTRecord = `{"probes":[1],"system":"Be brief.","tools":"[{\"name\":\"tide\",\"parameters\":{}}]","conversations":[
{"from":"Human","value":"High tide?"},{"from":"function_call","value":"{\"name\":\"tide\",\"arguments\":{\"a\":1}}"},
{"from":"observation","value":"06:00"},{"from":"gpt","value":"At six."}]}`

func TestShareGPTKeepsItsToolsAndOtherFields(t *testing.T) {
	c := readOne(t, shareGPTRecord)
	assert.Equal(t, []string{"system: Be brief.", "user: High tide?", `assistant: →tide {"a":1}`, "tool: 06:00", "assistant: At six."}, outline(c))
	assert.JSONEq(t, `{"probes":[1],"tools":[{"type":"function","function":{"name":"tide","parameters":{}}}]}`, c.Fields)
}

func TestAnExportMayBeWrapped(t *testing.T) {
	assert.Equal(t, readOne(t, chatGPTExport).Messages, readOne(t, `{"conversations":`+chatGPTExport+"}").Messages)
}

func TestAnOddValueAnywhereGivesValidJSONOrALine(t *testing.T) {
	files := []string{chatGPTExport, claudeExport, openWebUIExport, shareGPTRecord, strings.Join(claudeCodeSession, "\n"), strings.Join(codexRollout, "\n")}
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SampledFrom(files).Draw(t, "file")
		members := strings.Split(file, `":`)
		i := rapid.IntRange(1, len(members)-1).Draw(t, "member")
		members[i] = rapid.SampledFrom([]string{"null", "7", `""`, `"x"`, "[]", "{}", "[null]", "[[7]]"}).Draw(t, "value") + `,"was":` + members[i]
		all, err := transcript.Read(strings.NewReader(strings.Join(members, `":`)))
		if err != nil {
			assert.Regexp(t, `^line \d+: |no conversation`, err.Error())
			return
		}
		for _, c := range []*transcript.Conversation{all[0], all[0].AsChat()} {
			assert.True(t, gjson.Valid("["+c.Fields+","+strings.Join(c.Messages, ",")+"]"))
		}
	})
}
