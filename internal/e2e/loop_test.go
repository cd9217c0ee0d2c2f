package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
	"abridge/tokens"
)

const (
	loopWindows = 5
	task        = "Audit every record for the ZEBRA-7741 shortfall, and list each clerk who signed for it."
	followUp    = "Now look for the HERON-2209 surplus in the same way."
	houseRule   = "Report every weight in stones, as rule OTTER-5150 demands."
	laterRule   = "Sign each finding with the code LYNX-8086." // joins houseRule before the follow-up
	verdict     = "The audit is complete."
	// recordSentences make a file of about 2,400 tokens, which no client shortens.
	recordSentences = 160
)

// ownCompaction matches what a client adds to a request to have its history summarized.
var ownCompaction = regexp.MustCompile(`create a detailed summary of the conversation|CONTEXT CHECKPOINT COMPACTION|"compaction_trigger"|You are a context summarization (agent|assistant)|<state_snapshot>`)

// lasting must be in every request once it has been in one: the user's words, and what defines tools or settings.
var lasting = []string{task, followUp, houseRule, laterRule, `"additional_tools"`, `"configuration_update"`, `"tool_reference"`}

// loop is a scripted model behind a strict provider. Given the task, it has records read until
// they add up to several windows, and one more window after the follow-up. It checks each request that it gets.
type loop struct {
	*pt.Provider
	t      *testing.T
	window int
	folder string // of the records
	// read is a call of the client's tool that reads a file.
	read func(path string) pt.ToolCall
	// opening are calls to make before the first read.
	opening []pt.ToolCall

	mu       sync.Mutex
	asked    string   // the user's newest prompt
	goal     int      // the tokens of results at which to answer it
	awaited  []int    // the records whose results are due
	previous *pt.Call // the last that was answered
	records  int
	// mayCompact has the client's own compaction calls answered, and kept in ownCompactionTexts.
	mayCompact         bool
	ownCompactionTexts []string
	figures
}

type figures struct {
	requests, results, largest int // the last two in tokens
	prompts, cached            int // tokens, over all requests
	rewrites                   int // requests that do not begin with the one before
	summaries, ownCompactions  int
	tooLong, stale             int // refusals
}

func startLoop(t *testing.T, window int, read func(path string) pt.ToolCall) *loop {
	l := &loop{t: t, window: window, folder: t.TempDir(), read: read}
	l.Provider = pt.Start(t, pt.Options{Window: window, CapMayOverrun: true, OverflowInStream: true, Thinks: true, Cache: true, Tolerant: true, Intercept: l.answer})
	return l
}

// asker is a client. It runs a prompt's tool loop on top of its history, and returns the model's last words.
type asker func(prompt string) (string, error)

// play has a client send the task and then the follow-up.
func (l *loop) play(ask asker) error {
	for i, prompt := range []string{task, followUp} {
		l.mu.Lock()
		l.asked, l.goal = prompt, l.results+[]int{loopWindows, 1}[i]*l.window
		l.mu.Unlock()
		said, err := ask(prompt)
		if err != nil {
			return err
		}
		if !strings.Contains(said, verdict) {
			return fmt.Errorf("the loop ended early: %s", said)
		}
	}
	return nil
}

func (l *loop) answer(w http.ResponseWriter, c *pt.Call) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case c.Format == "":
	case errors.Is(c.Fault, pt.ErrStaleThinking):
		l.stale++
		l.save("stale", c)
	case !assert.NoError(l.t, c.Fault):
		l.save("refused", c)
	case c.IsCount():
	case !c.Fits():
		l.tooLong++
	case c.IsSummary():
		l.summaries++
		l.save("summary", c)
	case ownCompaction.Match(c.Body) && l.mayCompact:
		l.ownCompactionTexts = append(l.ownCompactionTexts, c.Messages[len(c.Messages)-1].Content)
		l.save(fmt.Sprint("own-compaction-", len(l.ownCompactionTexts)), c)
	case ownCompaction.Match(c.Body):
		l.ownCompactions++
		c.Refuse(w, http.StatusBadRequest, "the client is compacting by itself")
		return true
	case isTurn(c):
		l.check(c)
		l.step(w, c)
		return true
	default:
		l.save("aside", c)
	}
	return false
}

// isTurn is false for what a client asks on the side, such as a title, which has no tools or must call one.
func isTurn(c *pt.Call) bool {
	return len(c.Tools) > 0 && !bytes.Contains(c.Body, []byte(`"tool_choice":"required"`)) || bytes.Contains(c.Body, []byte(`"additional_tools"`))
}

func (l *loop) check(c *pt.Call) {
	for _, text := range lasting {
		has := bytes.Contains(c.Body, []byte(text))
		if text == l.asked || text == houseRule {
			assert.True(l.t, has, "request %d lacks %s", l.requests, text)
		} else if !has && l.previous != nil {
			assert.False(l.t, bytes.Contains(l.previous.Body, []byte(text)), "request %d has lost %s", l.requests, text)
		}
	}
	for _, record := range l.awaited {
		i := slices.IndexFunc(c.Messages, func(m pt.Message) bool { return m.ToolCallID == callID(record) })
		if assert.True(l.t, i >= 0, "request %d lacks the result of its call", l.requests) {
			result := c.Messages[i].Content
			assert.True(l.t, strings.Count(result, " crates ") == recordSentences, "request %d lacks some of a record: %.500s", l.requests, result)
			l.results += tokens.Estimate(result)
		}
	}
	if l.previous != nil && !c.Extends(l.previous) {
		l.rewrites++
		l.save("before-rewrite", l.previous)
		l.save("rewrite", c)
	} else if l.requests < 3 || len(l.awaited) == 0 {
		l.save("request", c)
	}
	l.requests, l.previous = l.requests+1, c
	l.largest, l.prompts, l.cached = max(l.largest, c.Tokens), l.prompts+c.Tokens, l.cached+c.CacheRead
}

func (l *loop) step(w http.ResponseWriter, c *pt.Call) {
	l.awaited = nil
	if l.results >= l.goal || l.ownCompactions > 0 || l.t.Failed() {
		c.Reply(w, verdict)
		return
	}
	calls := l.opening
	l.opening = nil
	for range min(1+l.window/50_000, 8) {
		l.records++
		path := filepath.Join(l.folder, fmt.Sprintf("record%d.txt", l.records))
		assert.NoError(l.t, os.WriteFile(path, []byte(strings.ReplaceAll(pt.Text(l.records, recordSentences), ". ", ".\n")), 0o600))
		call := l.read(path)
		call.ID = callID(l.records)
		calls, l.awaited = append(calls, call), append(l.awaited, l.records)
	}
	c.Reply(w, fmt.Sprintf("I will read on, up to record %d.", l.records), calls...)
}

func callID(record int) string { return fmt.Sprintf("call_%06d", record) }

func function(name, arguments string, values ...any) pt.ToolCall {
	return pt.ToolCall{Type: "function", Function: pt.Function{Name: name, Arguments: fmt.Sprintf(arguments, values...)}}
}

func readFile(path string) pt.ToolCall { return function("read_file", `{"path":%q}`, path) }

func (l *loop) save(kind string, c *pt.Call) { saveBody(l.t, l.requests, kind, c) }

// saveBody keeps a telling request for reading, in the folder that ABRIDGE_TEST_BODIES names.
func saveBody(t *testing.T, number int, kind string, c *pt.Call) {
	if folder := os.Getenv("ABRIDGE_TEST_BODIES"); folder != "" {
		folder = filepath.Join(folder, t.Name())
		assert.NoError(t, os.MkdirAll(folder, 0o700))
		assert.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%03d-%s.json", number, kind)), c.Body, 0o600))
	}
}

// playThrough plays the loop through a new proxy that is told no window.
func (l *loop) playThrough(binary string, client func(baseURL string) asker) {
	proxy := Start(l.t, binary, l.BaseURL)
	err := l.play(client(proxy.BaseURL))
	proxy.Stop()
	l.judge(err, proxy.Log())
}

// judge holds a loop that has been played, and the proxy's log of it, to what abridge promises.
func (l *loop) judge(err error, log string) {
	t := l.t
	l.mu.Lock()
	defer l.mu.Unlock()
	compactions := strings.Count(log, `"compaction done"`)
	t.Logf("%d requests with %d tokens of results, the largest of %d; %d compactions, %d summary calls, %d waits; refused: %d for length, %d for stale thinking; %d%% read from the cache",
		l.requests, l.results, l.largest, compactions, l.summaries, strings.Count(log, `"waited_ms"`), l.tooLong, l.stale, 100*l.cached/max(1, l.prompts))
	logWarnings(t, log)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, compactions, loopWindows)
	assert.Zero(t, strings.Count(log, `"fallback":true`), "compactions without the model's summary")
	assert.Zero(t, l.ownCompactions, "compactions by the client")
	assert.LessOrEqual(t, l.rewrites, compactions, "requests that do not begin with the one before")
	assert.LessOrEqual(t, l.stale, 1, "refusals of stale thinking")
}
