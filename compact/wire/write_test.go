package wire_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/compact/internal/chattest"
	"abridge/compact/wire"
)

func TestAParagraphJoinsTheFirstTextOfAMessage(t *testing.T) {
	image := chattest.ImagePart(8)
	for raw, want := range map[string]string{
		`{ "x":1.0, "content" : "caf\u00e9" }`: `{ "x":1.0, "content" : "Note\n\ncaf\u00e9" }`,
		chattest.Parts("user", image, a, b):    chattest.Parts("user", image, chattest.TextPart("Note\n\na"), b),
		chattest.Parts("user", image):          chattest.Parts("user", chattest.TextPart("Note"), image),
		chattest.Parts("user"):                 chattest.User("Note"),
		`{"role":"user","content":null}`:       chattest.User("Note"),
		`{"role":"user"}`:                      chattest.User("Note"),
	} {
		assert.Equal(t, want, wire.Chat.AppendWithText(nil, raw, "Note", "").String())
		assert.Equal(t, raw, wire.Chat.AppendWithText(nil, raw, "", "").String())
	}
}

var a, b = chattest.TextPart("a"), chattest.TextPart("b")

func TestSystemMessagesAndAParagraphBecomeOneMessage(t *testing.T) {
	for name, test := range map[string]struct {
		system []string
		want   string
	}{
		"none":      {nil, chattest.System("Note")},
		"null":      {[]string{`{"role":"system","content":null}`}, chattest.System("Note")},
		"developer": {[]string{chattest.Message("developer", "a")}, chattest.Message("developer", "a\n\nNote")},
		"several":   {[]string{chattest.System("a"), chattest.System(`"b"`)}, chattest.System("a\n\n\"b\"\n\nNote")},
		"parts":     {[]string{chattest.Parts("system", a, b)}, chattest.Parts("system", a, chattest.TextPart("b\n\nNote"))},
		"a cache marker in a later one": {
			[]string{chattest.System("a"), chattest.Parts("system", chattest.Marked(b))},
			chattest.Parts("system", a, chattest.Marked(b), chattest.TextPart("Note")),
		},
	} {
		assert.Equal(t, test.want, wire.Chat.AppendSystem(nil, test.system, "Note").String(), name)
	}
}

func TestSignedThinkingIsRemovedInEveryFormAndNothingElseIs(t *testing.T) {
	const (
		signed   = `{"type":"thinking","thinking":"Hm.","signature":"c2ln"}`
		redacted = `{"type":"redacted_thinking","data":"c2ln"}`
		said     = `{"type":"text","text":"Yes."}`
		claudes  = `{"type":"reasoning.text","text":"Hm.","signature":"c2ln","format":"anthropic-claude-v1"}`
		geminis  = `{"type":"reasoning.encrypted","data":"c2ln","format":"google-gemini-v1"}`
		unsigned = `{"type":"thinking","thinking":"Hm.","signature":""}`
	)
	for fields, want := range map[string]string{
		`"content":[` + signed + ` , ` + redacted + `,` + said + `]`:             `"content":[ ` + said + `]`,
		`"content":[` + said + `,` + signed + `, ` + redacted + ` ]`:             `"content":[` + said + ` ]`,
		`"content":[` + signed + `,` + redacted + `]`:                            `"content":[{"type":"text","text":"[thinking left out]"}]`,
		`"content":[` + unsigned + `,` + said + `]`:                              `"content":[` + unsigned + `,` + said + `]`,
		`"thinking_blocks":[` + signed + `],"content":"Yes."`:                    `"thinking_blocks":[],"content":"Yes."`,
		`"content":"Yes.","reasoning_details":[` + claudes + `,` + geminis + `]`: `"content":"Yes.","reasoning_details":[` + geminis + `]`,
	} {
		assert.Equal(t, `{"role":"assistant",`+want+`}`, wire.WithoutSigned(wire.Chat, `{"role":"assistant",`+fields+`}`))
	}
}

func TestAnImageThatIsLeftOutLeavesItsCacheMarker(t *testing.T) {
	shortened, _ := wire.Shorten(wire.Chat, chattest.ResultInParts("a", chattest.Marked(chattest.ImagePart(80))), 100)
	assert.Contains(t, shortened, `left out to fit ...]","cache_control":{"type":"ephemeral"}}`)
}

func TestAMarkedSystemPromptKeepsItsPart(t *testing.T) {
	marked := chattest.Marked(chattest.TextPart("Be brief."))
	body := wire.Chat.AppendSystem(nil, []string{chattest.Parts("system", marked)}, "S")
	assert.Equal(t, chattest.Parts("system", marked, chattest.TextPart("S")), body.String())
}

func TestOnlyWhatAModelReadsOfAFieldIsWeighed(t *testing.T) {
	tool := `{"name":"rare","description":"` + strings.Repeat("word ", 500) + `"`
	assert.Greater(t, wire.WeighFixed(`[`+tool+`}]`), 400)
	assert.Zero(t, wire.WeighFixed(`[`+tool+`,"defer_loading":true}]`))
	assert.Equal(t, wire.WeighFixed(`"Be brief."`), wire.WeighFixed(`[`+chattest.Marked(chattest.TextPart("Be brief."))+`]`))
}
