package history_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/compact/internal/chattest"
	"abridge/compact/internal/history"
)

func TestAViewPutsEachTextInItsPlace(t *testing.T) {
	system, user := chattest.System, chattest.User
	call, result, reply := chattest.Calls("a"), chattest.Result("a", "jam"), chattest.Assistant("Done.")
	chat := []string{system("Be brief."), user("One."), call, result, call, result, reply, user("Two."), call, result}
	at := func(cut int) history.View {
		return history.View{Cut: cut, System: "S", Notes: "N", Recalled: []history.Change{{Message: 6, Text: "R"}}}
	}
	for name, test := range map[string]struct {
		sent []string
		view history.View
		want []string
	}{
		"a cut at the last user's":  {chat, at(6), []string{system("Be brief.\n\nS"), user("N\n\nR\n\nTwo."), call, result}},
		"a cut inside a loop":       {chat, at(3), []string{system("Be brief.\n\nS"), user("One.\n\nN"), call, result, reply, user("R\n\nTwo."), call, result}},
		"no system prompt":          {chat[1:8], at(6), []string{system("S"), user("N\n\nR\n\nTwo.")}},
		"nothing to add":            {chat[1:8], history.View{Cut: 6}, []string{user("Two.")}},
		"a loop that no user began": {chat[2:6], history.View{Cut: 2, Notes: "N"}, []string{user("N\n\nContinue."), call, result}},
		"replacements alone": {
			chat[:6], history.View{Replaced: []history.Change{{Message: 0, Text: "0"}, {Message: 2, Text: "2"}, {Message: 4, Text: "4"}}},
			[]string{chat[0], "0", call, "2", call, "4"},
		},
		"a replaced opener": {
			chat[1:6], history.View{Cut: 3, Notes: "N", Replaced: []history.Change{{Message: 0, Text: user("1.")}, {Message: 4, Text: "4"}}},
			[]string{user("1.\n\nN"), call, "4"},
		},
	} {
		body := chattest.New(test.sent...).Parse(t).Render(&test.view, nil)
		assert.Equal(t, `{"model":"m","messages":[`+strings.Join(test.want, ",")+`]}`, body.String(), name)
	}
}

func TestKeptMessagesAndOtherFieldsKeepTheirBytes(t *testing.T) {
	const (
		start   = " {\n  \"temperature\" : 1.50, \"messages\" : [{ \"role\":\"system\" } , {\"role\":\"developer\"},"
		dropped = `{"role":"user","content":"One."}, {"role":"assistant"},`
		kept    = `{"role" : "user"},{ "reasoning_content":"caf\u00e9 \/ <ok>", "role" : "assistant", "x":1.0 } ,` + "\n{\n\t\"role\": \"tool\"\n}"
		end     = `], "unheard_of":[1e3] } `
	)
	h := chattest.ParseBody(t, "key", start+dropped+kept+end)
	assert.Equal(t, start+dropped+kept+end, h.Render(nil, nil).String())
	assert.Equal(t, start+kept+end, h.Render(&history.View{Cut: 2}, nil).String())
}

func TestOnlyOutputCapsAboveTheMostAreLowered(t *testing.T) {
	h := chattest.ParseBody(t, "key", `{"max_tokens":100,"max_completion_tokens":9e3}`)
	assert.Equal(t, 9000, h.OutputCap())
	assert.Equal(t, `{"max_tokens":100,"max_completion_tokens":500}`, h.Render(nil, h.WithOutputCap(nil, 500)).String())
	assert.Equal(t, `{"max_tokens":50,"max_completion_tokens":50}`, h.Render(nil, h.WithOutputCap(nil, 50)).String())
}

func TestTheHighestIntegerAsAnOutputCapIsLowered(t *testing.T) {
	h := chattest.ParseBody(t, "key", `{"max_tokens":9223372036854775807}`)
	assert.Equal(t, `{"max_tokens":500}`, h.Render(nil, h.WithOutputCap(nil, 500)).String())
}
