package wire_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/internal/chattest"
	"abridge/compact/wire"
	"abridge/tokens"
)

// part is a wire.Part with the bytes of its span.
type part struct {
	kind                    wire.Kind
	encoding                wire.Encoding
	text, tool, callID, raw string
}

func read(t require.TestingT, raw string) *wire.Message {
	var m wire.Message
	require.NoError(t, wire.Chat.Read(raw, &m))
	return &m
}

func partsOf(t require.TestingT, raw string) (parts []part) {
	for _, p := range read(t, raw).Parts {
		parts = append(parts, part{p.Kind, p.Encoding, p.Text, p.Tool, p.CallID, raw[p.Value.Start:p.Value.End]})
	}
	return parts
}

func TestAMessageIsReadIntoTypedPartsWithTheirPlaces(t *testing.T) {
	image, audio := chattest.ImagePart(8), `{"type":"input_audio","input_audio":{"data":"AAAA"}}`
	for raw, want := range map[string][]part{
		`{"role":"user"}`: nil,
		`{ "cont\u0065nt" : "caf\u00e9" , "role":"user"}`: {{text: "café", raw: `"caf\u00e9"`}},
		chattest.Parts("user", chattest.TextPart("See"), image, ` "bare" `, audio): {
			{text: "See", raw: `"See"`}, {kind: wire.Media, text: "image", raw: image}, {text: "bare", raw: `"bare"`}, {kind: wire.Media, text: "audio", raw: audio},
		},
		chattest.Parts("assistant", `{"type":"thinking","thinking":"Hmm."}`, `{"type":"refusal","refusal":"No."}`): {
			{kind: wire.Reasoning, text: "Hmm."}, {text: "No.", raw: `"No."`},
		},
		`{"role":"assistant","reasoning_content":"Hmm.","reasoning":"Ah."}`: {{kind: wire.Reasoning, text: "Hmm.", raw: `"Hmm."`}, {kind: wire.Reasoning, text: "Ah.", raw: `"Ah."`}},
		chattest.Calling(chattest.Function("a", `"{\"n\":1}"`), chattest.Function("b", `{"n": 2}`), chattest.Custom("c", "+ x")): {
			{raw: "null"},
			{wire.Call, wire.JSONInString, `{"n":1}`, "look", "a", `"{\"n\":1}"`},
			{wire.Call, wire.JSONObject, `{"n": 2}`, "look", "b", `{"n": 2}`},
			{wire.Call, wire.PlainText, "+ x", "patch", "c", `"+ x"`},
		},
		`{"role":"assistant","function_call":{"arguments":"{}","name":"f"}}`: {{wire.Call, wire.JSONInString, "{}", "f", "", `"{}"`}},
		`{"content":"jam","tool_call_id":"a","role":"tool"}`:                 {{kind: wire.Result, text: "jam", callID: "a", raw: `"jam"`}},
	} {
		assert.Equal(t, want, partsOf(t, raw), raw)
	}
}

func TestEachPartOfAResultNamesItsCall(t *testing.T) {
	for _, form := range chattest.Forms {
		round := form.Round("a", "in", "out")
		calls := slices.DeleteFunc(partsOf(t, round[0]), func(p part) bool { return p.kind != wire.Call })
		require.Len(t, calls, len(round)-1, form.Name)
		for i, call := range calls {
			assert.Equal(t, form.Name == "function_call", call.callID == "", form.Name)
			result := partsOf(t, round[1+i])
			require.NotEmpty(t, result, form.Name)
			for _, p := range result {
				assert.Contains(t, []wire.Kind{wire.Result, wire.Media}, p.kind, form.Name)
				assert.Equal(t, call.callID, p.callID, form.Name)
			}
		}
	}
}

func TestAnUnknownRoleIsTrustedNoMoreThanATool(t *testing.T) {
	for name, want := range map[string]wire.Role{
		"system": wire.System, "developer": wire.System, "user": wire.User, "assistant": wire.Assistant,
		"tool": wire.Tool, "function": wire.Tool, "wizard": wire.Tool, "": wire.Tool,
	} {
		raw := chattest.Message(name, "Hi.")
		assert.Equal(t, want, wire.Chat.RoleOf(raw), name)
		assert.Equal(t, want, read(t, raw).Role, name)
	}
}

func TestTextAndCallsLeaveOutReasoningAndTheBytesOfMedia(t *testing.T) {
	const thought = "Let me think about the shelf."
	m := read(t, `{"role":"assistant","reasoning":"`+thought+`","content":["One",`+chattest.ImagePart(4000)+`,"two"],"tool_calls":[`+
		chattest.Function("a", `{"n":1}`)+","+chattest.Custom("b", "+ x")+`]}`)
	assert.Equal(t, "One\n[image]\ntwo", m.Text())
	assert.Equal(t, "look {\"n\":1}\npatch + x", m.Calls())
	assert.Equal(t, 1200+tokens.Estimate(thought), m.UnsureWeight())
}

func TestReadingIntoAMessageLeavesNothingOfTheLast(t *testing.T) {
	m := read(t, chattest.Calls("a", "b"))
	require.NoError(t, wire.Chat.Read(`{"content":"Hi."}`, m))
	assert.Equal(t, read(t, `{"content":"Hi."}`), m)
}

func TestArgumentsYieldsTheDecodedTextsOfACall(t *testing.T) {
	for arguments, want := range map[string][]string{
		`{"path":"a.go","n":1,"edits":[{"new":"x\ny"}]}`: {"a.go", "x\ny"},
		"*** Begin Patch": {"*** Begin Patch"},
	} {
		call := wire.Part{Kind: wire.Call, Text: arguments}
		assert.Equal(t, want, slices.Collect(call.Arguments()))
	}
}
