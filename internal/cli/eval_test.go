package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	pt "abridge/internal/providertest"
)

func TestEvalWithoutAModelIsOffline(t *testing.T) {
	upstream := pt.Start(t, pt.Options{Record: true})
	out, _, err := execute(t, "", "eval", "../eval/testdata/chats.jsonl", "--window", "600", "--config", write(t, "upstream: {url: "+upstream.BaseURL+"}"))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^2 conversations outgrew.*recall +cost\nwhole.*newest.*summary.*abridge.*gap closed.*samples.*Excerpts stood in`, out)
	assert.Empty(t, upstream.Calls(func(*pt.Call) bool { return true }))
}

func TestEvalHasTheModelSummarizeAndAnswerWithTheConfiguredKey(t *testing.T) {
	upstream := pt.Start(t, pt.Options{Record: true})
	dump := filepath.Join(t.TempDir(), "dump.jsonl")
	args := []string{
		"eval", "../eval/testdata/chats.jsonl", "--conversations", "1", "--window", "1k", "--model", "mine", "--samples", "3", "--json", "--dump", dump,
		"--config", write(t, "upstream: {url: "+upstream.BaseURL+", api_key: secret}"),
	}
	out, _, err := execute(t, "", args...)
	require.NoError(t, err)
	assert.Equal(t, `["model",3,0]`, gjson.Get(out, "[summaries,figures.0.samples,failed_summaries]").Raw)
	require.Len(t, upstream.Chats(), 3*4)
	assert.NotEmpty(t, upstream.Summaries())
	for _, call := range upstream.Calls(func(*pt.Call) bool { return true }) {
		if call.HTTP.Method == "POST" {
			assert.Equal(t, "Bearer secret mine", call.HTTP.Header.Get("Authorization")+" "+gjson.GetBytes(call.Body, "model").Str)
		}
	}
	dumped, err := os.ReadFile(dump)
	require.NoError(t, err)
	assert.Contains(t, string(dumped), "Stand-in summary.")

	_, _, err = execute(t, "", args...)
	assert.ErrorContains(t, err, "file exists", "a dump overwrites nothing")
}

func TestEvalNamesAFaultInItsFlags(t *testing.T) {
	const model = "--upstream http://127.0.0.1:9 --model mine "
	for flags, want := range map[string]string{
		model + "--score luck":     "not answer, likelihood or both",
		"--score both":             "--score needs --model",
		"--history long":           "not a count of tokens",
		model + "--samples 0":      "must be above zero",
		model + "--fields [1]":     "not a JSON object",
		"--model mine --samples 0": "give --upstream", // a second fault, so that no build sends anything
	} {
		_, _, err := execute(t, saved(""), append([]string{"eval", "-", "--window", "2k"}, strings.Fields(flags)...)...)
		assert.ErrorContains(t, err, want)
	}
}
