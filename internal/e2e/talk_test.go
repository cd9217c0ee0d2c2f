package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

const (
	talkWindow = 16_384
	talkTurns  = 36 // about three windows
)

// talk is a scripted model for clients that chat, and call no tools. It checks each request that it gets.
type talk struct {
	*pt.Provider
	t *testing.T
	// brief is what the client adds by itself, and must be in every request.
	brief string

	mu       sync.Mutex
	previous *pt.Call
	figures
}

func startTalk(t *testing.T) *talk {
	k := &talk{t: t}
	k.Provider = pt.Start(t, pt.Options{Window: talkWindow, Cache: true, Tolerant: true, Intercept: k.answer})
	return k
}

// said is the user's message in a turn, on one line.
func said(turn int) string {
	return strings.Join(append(words(turn == 0, task), strings.Fields(pt.Text(turn, 90))...), " ")
}

func answered(turn int) string { return fmt.Sprintf("That was turn %d.", turn) }

func (k *talk) answer(w http.ResponseWriter, c *pt.Call) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case strings.HasSuffix(c.HTTP.URL.Path, "/v1/models"):
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"data":[{"id":"local"}]}`)
		return true
	case c.Format == "" || !assert.NoError(k.t, c.Fault):
	case !c.Fits():
		k.tooLong++
	case c.IsSummary():
		k.summaries++
	case !c.Stream: // a title, or the client's own summary
		saveBody(k.t, k.requests, "aside", c)
	default:
		assert.True(k.t, bytes.Contains(c.Body, []byte(said(k.requests))), "request %d lacks some of the user's message", k.requests)
		assert.True(k.t, bytes.Contains(c.Body, []byte(task)), "request %d lacks the task", k.requests)
		assert.True(k.t, bytes.Contains(c.Body, []byte(k.brief)), "request %d lacks %s", k.requests, k.brief)
		if k.previous != nil && !c.Extends(k.previous) {
			k.rewrites++
		}
		saveBody(k.t, k.requests, "request", c)
		c.Reply(w, pt.Text(1000+k.requests, 20)+" "+answered(k.requests))
		k.requests, k.previous, k.largest = k.requests+1, c, max(k.largest, c.Tokens)
		return true
	}
	return false
}

// judge holds a talk that has been played, and the proxy's log of it, to what abridge promises.
func (k *talk) judge(log string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	compactions := strings.Count(log, `"compaction done"`)
	k.t.Logf("%d turns, the largest of %d tokens; %d compactions, %d summary calls, %d waits; %d refusals for length; %d requests do not begin with the one before",
		k.requests, k.largest, compactions, k.summaries, strings.Count(log, `"waited_ms"`), k.tooLong, k.rewrites)
	logWarnings(k.t, log)
	assert.Equal(k.t, talkTurns, k.requests)
	assert.NotContains(k.t, log, `"status":400`)
	assert.Zero(k.t, strings.Count(log, `"fallback":true`), "compactions without the model's summary")
	assert.GreaterOrEqual(k.t, compactions, 3)
}

func skipUnlessOnPath(t *testing.T, programs ...string) {
	var missing error
	for _, program := range programs {
		_, err := exec.LookPath(program)
		missing = errors.Join(missing, err)
	}
	if missing != nil {
		t.Skip(missing)
	}
}

func TestRealAgentsAider(t *testing.T) {
	modules, binary := agentModules(t), Build(t)
	skipUnlessOnPath(t, "aider")
	for name, underRun := range map[string]bool{"through serve": false, "under run": true} {
		t.Run(name, func(t *testing.T) {
			k, s := startTalk(t), &session{t: t, modules: modules, home: t.TempDir(), project: t.TempDir()}
			k.brief = "ledger.txt\\n```\\n" + houseRule
			baseURL, log := k.BaseURL, s.runLog
			if underRun {
				s.runner = binary
			} else {
				proxy := Start(t, binary, k.BaseURL)
				baseURL, log = proxy.BaseURL, func() string { proxy.Stop(); return proxy.Log() }
			}
			s.write(s.project, ".env", "OPENAI_API_KEY=dummy\nOPENAI_API_BASE="+baseURL)
			s.write(s.project, "ledger.txt", houseRule)
			cmd := s.prepare(strings.Fields("LITELLM_LOCAL_MODEL_COST_MAP=True aider --model openai/local ledger.txt" +
				" --no-git --no-check-update --no-analytics --no-show-model-warnings --no-show-release-notes --no-fancy-input"))
			var typed strings.Builder
			for turn := range talkTurns {
				fmt.Fprintln(&typed, said(turn))
			}
			cmd.Stdin = strings.NewReader(typed.String())
			ending, err := finish(cmd)
			require.NoError(t, err)
			assert.Contains(t, ending, fmt.Sprint(talkTurns-1, "."))
			k.judge(log())
		})
	}
}
