package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// saved is a request of 41 turns and about 4,000 tokens.
func saved(model string) string {
	var messages strings.Builder
	for i := range 40 {
		fmt.Fprintf(&messages, `{"role":"user","content":"Question %d?"},{"role":"assistant","content":%q},`, i+1, strings.Repeat("A long answer. ", 22))
	}
	return fmt.Sprintf(`{"model":%q,"messages":[%s{"role":"user","content":"Bye \u001b[2J"}]}`+"\n", model, &messages)
}

func TestReplayPrintsAChartAndATable(t *testing.T) {
	out, errOut, err := execute(t, "", "replay", write(t, saved("")), "--window", "2k")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^81 messages in 41 turns.*2,000 │.*█.*▲.*compaction at turn.*cost.*would not have fit.*No model was called`, out)
	assert.Empty(t, errOut)
}

func TestReplayFindsTheWindow(t *testing.T) {
	configured := write(t, "models: [{name: gpt-4, window: 3k}]")
	for want, args := range map[int64][]string{
		2000: {"--window", "2k", "--config", configured},
		3000: {"--config", configured},
		8192: {},
		1500: {"--config", write(t, "thresholds: {max_tokens: 1500}")},
	} {
		out, _, err := execute(t, saved("gpt-4"), append([]string{"replay", "-", "--json"}, args...)...)
		require.NoError(t, err)
		require.True(t, gjson.Valid(out))
		assert.Equal(t, want, gjson.Get(out, "conversations.0.usable").Int())
	}
}

func TestReplayFindsThePriceAndTheKindOfCache(t *testing.T) {
	const settings = `upstream: {url: "http://127.0.0.1:9/v1"}
models: [{name: mine, price: {input: 2, cached: 1, output: 8}}, {name: small, price: {input: 0.5, output: 1}}, {name: free, price: {input: 0, output: 0}}]
`
	for _, c := range []struct {
		model, more, flags string
		want               string // the cache, then the shares of a cached, a written and a summary's token
		dollars            bool
	}{
		{"mine", "", "", `["prefix",0.5,1,1]`, true},
		{"mine", "summary: {model: small}", "", `["prefix",0.5,1,0.25]`, true},
		{"mine", "summary: {model: small}", "--cache-price 0 --summary-price 0.2", `["prefix",0,1,0.2]`, true},
		{"claude-haiku-4-5", "", "", `["breakpoints",0.1,1.25,1]`, true},
		{"claude-haiku-4-5", "", "--cache Prefix", `["prefix",0.1,1,1]`, true},
		{"odd", "summary: {model: small}", "--cache breakpoints", `["breakpoints",0.1,1.25,1]`, false},
		{"gpt-oss-20b", "", "", `["prefix",0.1,1,1]`, false},
		{"free", "", "", `["prefix",0.1,1,1]`, false},
	} {
		args := append([]string{"replay", "-", "--json", "--window", "2k", "--config", write(t, settings+c.more)}, strings.Fields(c.flags)...)
		out, _, err := execute(t, saved(c.model), args...)
		require.NoError(t, err)
		assert.JSONEq(t, c.want, gjson.Get(out, "[conversations.0.cache,prices.cached,prices.written,prices.summary]").Raw, "%+v", c)
		assert.Equal(t, c.dollars, gjson.Get(out, "abridged.dollars").Exists(), "%+v", c)
	}
}

func TestReplayShowsATurn(t *testing.T) {
	out, _, err := execute(t, saved(""), "replay", "-", "--window", "2k", "--show", "41")
	require.NoError(t, err)
	assert.Contains(t, out, "<abridge-summary>")
	assert.True(t, strings.HasSuffix(out, "Bye \ufffd[2J\n"))

	out, _, err = execute(t, saved("a")+saved("b"), "replay", "-", "--window", "2k", "--show", "1", "--conversation", "2", "--json")
	require.NoError(t, err)
	assert.JSONEq(t, `{"model":"b","messages":[{"role":"user","content":"Question 1?"}]}`, out)
}

func TestReplayGivesEachConversationARow(t *testing.T) {
	out, _, err := execute(t, saved("gpt-4")+saved("gpt-4o"), "replay", "-")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^2 conversations.* 1 +1 +41 +8,192 .* 2 +2 +41 +128,000 `, out)
}

func TestReplayListsAnExportByTitleAndSaysWhatItLeftOut(t *testing.T) {
	const chat = `"chat_messages":[{"sender":"human","text":"Hi"}]`
	out, errOut, err := execute(t, `[{"name":"Tides\tand\nwinds",`+chat+`},{"chat_messages":[]},{`+chat+`}]`, "replay", "-", "--window", "2k")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^2 conversations.* 0%  Tides and winds\n +2 .* 0%\n`, out)
	assert.Equal(t, "Left out: 1 conversation with nothing to answer.\n", errOut)
}

func TestReplaySaysWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ input, args, want string }{
		{saved(""), "-", "names no model"},
		{saved("odd"), "-", `window of "odd"; give one`},
		{saved(""), "- --window 8.192", "is not a count"},
		{saved(""), "- --window 8KiB", "is not a count"},
		{saved("gpt-4"), "- --show 0", "from 1 to 41"},
		{saved("gpt-4"), "- --conversation 2", "from 1 to 1"},
		{saved("gpt-4"), "- --cache-price NaN", "--cache-price must be"},
		{saved("gpt-4"), "- --cache always", "neither prefix nor breakpoints"},
		{saved("gpt-4") + saved("gpt-4"), "- --show 1", "choose one with --conversation"},
		{saved("") + "oops", "-", "standard input: line 2: not JSON"},
		{"", "missing.json", "missing.json"},
		{"", "", "takes one file"},
	} {
		_, _, err := execute(t, c.input, strings.Fields("replay "+c.args)...)
		assert.ErrorContains(t, err, c.want)
	}
}
