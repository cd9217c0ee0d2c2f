package e2e

import (
	"bytes"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	pt "abridge/internal/providertest"
)

const kb, mb = 1 << 10, 1 << 20

// client keeps a connection for each of the soak's conversations.
var client = &http.Client{Timeout: 5 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: conversations}}

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == puppetFlag {
		runPuppet()
	}
	goleak.VerifyTestMain(m)
}

// optIn returns the variable's value, or skips the test.
func optIn(t testing.TB, variable, meaning string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("set %s to %s", variable, meaning)
	}
	return value
}

func buildForSoak(t *testing.T) string {
	t.Helper()
	optIn(t, "ABRIDGE_TEST_SOAK", "1 to run minutes of load on loopback")
	return Build(t)
}

// eachFormat runs a test in each format, streamed and not.
func eachFormat(t *testing.T, test func(t *testing.T, f pt.Format, stream bool)) {
	for _, f := range pt.Formats {
		t.Run(string(f)+"/whole", func(t *testing.T) { test(t, f, false) })
		t.Run(string(f)+"/streamed", func(t *testing.T) { test(t, f, true) })
	}
}

// open sends a JSON body, with headers given as names and values.
func open(url string, body []byte, headers ...string) (*http.Response, error) {
	call, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	call.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		call.Header.Set(headers[i], headers[i+1])
	}
	return client.Do(call)
}

func post(url string, body []byte, headers ...string) (string, error) {
	return read(open(url, body, headers...))
}

func (p *Proxy) chatURL() string { return p.BaseURL + "/chat/completions" }

// compactions counts the checkpoints put in force, and those of them that lacked a model's summary.
func (p *Proxy) compactions() (all, fallbacks int) {
	metrics, err := get(p.AdminURL + "/metrics")
	require.NoError(p.t, err)
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, `abridge_compaction_events_total{kind="done",`) {
			all += int(p.figure("\n"+line, strings.Fields(line)[0]))
		}
	}
	return all, int(p.Metric("abridge_fallbacks_total"))
}

func logWarnings(t testing.TB, log string) {
	for line := range strings.Lines(log) {
		if level := gjson.Get(line, "level"); level.Exists() && level.Str != "info" {
			t.Log(strings.TrimSpace(line))
		}
	}
}
