package demo

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"abridge/tokens"
)

func TestMain(m *testing.M) {
	// fasthttp's clock never stops, and its pool's cleaner stops only when it next wakes.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"),
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*workerPool).Start.func2"))
}

func TestAnEarlyDetailReturnsAfterSeveralCompactions(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Run(t.Context(), &out, Options{Listen: anyPort, AdminListen: anyPort}))
	assert.Regexp(t, `^Dashboard: http://127\.0\.0\.1:\d+/#token=\w+\n`, out.String())
	assert.Regexp(t, `(?s)tool loop.*compacted.*walking trip.*refuses.*, [2-9] compactions ago.*was gone.*word for word.*4172`, out.String())
}

func TestItAvoidsBusyPortsAndServesUntilStopped(t *testing.T) {
	busy, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer func() { assert.NoError(t, busy.Close()) }()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- Run(ctx, out, Options{Listen: busy.Addr().String(), AdminListen: busy.Addr().String(), Stay: true})
		assert.NoError(t, out.Close())
	}()

	lines := bufio.NewScanner(printed)
	for lines.Scan() && !strings.Contains(lines.Text(), "still at") { //nolint:revive // It reads up to that line.
	}
	dashboard := regexp.MustCompile(`http://\S+/`).FindString(lines.Text())
	assert.Contains(t, lines.Text(), dashboard+"#token=")
	require.True(t, lines.Scan())
	assert.Contains(t, lines.Text(), "Ctrl-C")
	require.NotEmpty(t, dashboard)
	response, err := http.Get(dashboard + "api/overview")
	require.NoError(t, err)
	defer response.Body.Close()
	overview, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	totals := gjson.GetBytes(overview, "totals")
	assert.Less(t, totals.Get("cost.dollars.with").Float(), totals.Get("cost.dollars.without").Float())
	assert.Positive(t, totals.Get("outgrown").Int())
	assert.Zero(t, totals.Get("failed").Int())
	stop()
	assert.NoError(t, <-ended)
}

func TestAnInterruptIsNoError(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	assert.NoError(t, Run(ctx, io.Discard, Options{Listen: anyPort, AdminListen: anyPort}))
}

func TestTheStandInKnowsOnlyWhatItIsSent(t *testing.T) {
	model := &standIn{scripts: []*script{trip()}, heard: map[string]string{}}
	server := httptest.NewServer(model.handler())
	defer server.Close()
	ask := func(system string) (string, error) {
		c := chat{server.Client(), server.URL + "/v1", "test", []message{{Role: "system", Content: system}}}
		_, err := c.send(t.Context(), message{Role: "user", Content: finalQuestion})
		return c.history[len(c.history)-1].Content, err
	}

	reply, err := ask(detail)
	require.NoError(t, err)
	assert.Equal(t, detail, reply)
	reply, err = ask("Be brief.")
	require.NoError(t, err)
	assert.NotContains(t, reply, "4172")
	_, err = ask(strings.Repeat("word ", 2*window))
	assert.ErrorContains(t, err, "maximum context length is 4096")

	summary := model.summarize(t.Context(), "We reach Marram. "+detail).Content
	assert.Contains(t, summary, "Marram")
	assert.NotRegexp(t, "4172|barrel|key", summary)
}

func TestTheStandInCachesTheSharedPrefix(t *testing.T) {
	var model standIn
	start := strings.Repeat("A long start. ", 20)
	assert.Zero(t, model.cached(start+"One"))
	assert.Zero(t, model.cached("Not "+start))
	assert.Equal(t, tokens.Estimate(start), model.cached(start+"Two"))
}
