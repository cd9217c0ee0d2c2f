package transcript_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"abridge/internal/replay"
	"abridge/internal/transcript"
)

const (
	hi    = `{"role":"user","content":"Hi"}`
	hello = `{"role":"assistant","content":"Héllo"}`
	bye   = `{"role":"user","content":"Bye"}`
	array = "[" + hi + "," + hello + "," + bye + "]"
	body  = `{"model":"m","messages":` + array + `,"stream":true}`
)

func zipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestEveryFormGivesTheSameConversation(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"body":               body,
		"array":              array,
		"indented":           "\n[\n  " + hi + ",\n  " + hello + ",\n  " + bye + "\n]\n",
		"lines of messages":  hi + "\r\n\r\n" + hello + "\r\n" + bye,
		"a log of requests":  `{"messages":[` + hi + "]}\n" + body + "\n",
		"an array of bodies": "[" + body + "]",
		"gzip":               zipped(t, body),
		"byte order mark":    "\ufeff" + body,
		"UTF-16":             wide,
	} {
		t.Run(name, func(t *testing.T) {
			all, err := transcript.Read(strings.NewReader(text))
			require.NoError(t, err)
			require.Len(t, all, 1)
			assert.Equal(t, []string{hi, hello, bye}, all[0].Messages)
			assert.Equal(t, 2, all[0].Turns())
		})
	}
}

func TestInterleavedRequestsAreToldApart(t *testing.T) {
	all, err := transcript.Read(strings.NewReader("[" + hi + "]\n[" + bye + "]\n" + body + "\n" + body))
	require.NoError(t, err)
	require.Len(t, all, 3)
	assert.Equal(t, []int{3, 1, 3}, []int{len(all[0].Messages), len(all[1].Messages), len(all[2].Messages)})
	assert.Equal(t, []int{1, 2, 4}, []int{all[0].Line, all[1].Line, all[2].Line})
	assert.Equal(t, "m", all[0].Model)
}

func TestABadFileGetsItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                           "holds no conversation",
		body + "\nhello":                "line 2: not JSON: invalid character 'h'",
		body + "\n\n" + body[:30]:       "line 3: the JSON that begins here is cut short",
		"[\n" + hi + "\n" + hello + "]": "line 3: not JSON: invalid character '{' after array element, in the value that begins on line 1",
		hi + "\n42":                     "line 2: want a request body",
		"\n{\n\"messages\":\"Hi\"}":     `line 3: "messages" is not an array`,
		body + "\n{\"messages\":[\n" + hi + ",\n{}]}":          `line 4: message 2 has no "role"`,
		"[\n" + body + ",\n{\"messages\":[\n1]}]":              `line 4: message 1 has no "role"`,
		"\n[\n" + `{"role":"human","content":""}]`:             `line 3: message 1 has the role "human"`,
		`{"role":"user","parts":[]}`:                           `line 1: message 1 has no "content"`,
		`[{"role":"tool","content":[{"type":"tool_result"}]}]`: "Anthropic's Messages format",
		body + "\n[]":               "line 2: the conversation has no message for a model to answer",
		zipped(t, body)[:40]:        "unexpected EOF",
		strings.Repeat("[", 20_000): "line 1: not JSON",
	} {
		_, err := transcript.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestADamagedFileIsRefusedOrReplayed(t *testing.T) {
	const file = body + "\n" + array + "\n" + hi
	rapid.Check(t, func(rt *rapid.T) {
		from := rapid.IntRange(0, len(file)).Draw(rt, "from")
		to := rapid.IntRange(from, len(file)).Draw(rt, "to")
		all, err := transcript.Read(strings.NewReader(file[:from] + rapid.StringMatching(`[\[\]{}",:\n 1]{0,2}`).Draw(rt, "put") + file[to:]))
		if err != nil {
			assert.Regexp(rt, `^line \d: |no conversation`, err.Error())
			return
		}
		played := &replay.Conversation{Conversation: all[0], Tariff: replay.NewTariff(nil, nil, false, replay.Overrides{})}
		report, err := replay.Run(t.Context(), replay.Settings{}, []*replay.Conversation{played})
		if err != nil {
			assert.Regexp(rt, `^line \d: `, err.Error())
			return
		}
		assert.Positive(rt, report.Everything.Tokens)
	})
}
