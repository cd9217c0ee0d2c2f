package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"abridge/compact"
	"abridge/internal/config"
	"abridge/internal/events"
	pt "abridge/internal/providertest"
	"abridge/internal/service"
)

func TestMain(m *testing.M) {
	if upstream := os.Getenv(childUpstream); upstream != "" {
		serveAsChild(upstream)
		return
	}
	goleak.VerifyTestMain(m,
		// After failed dials go-redis sleeps for a second before it sees that it was closed.
		goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"),
		// fasthttp keeps one clock for the process, and a stopped server's janitor sleeps out its ten seconds.
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"),
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*workerPool).Start.func2"))
}

const (
	chatURL = "/v1/chat/completions"
	window  = 3000
	// Dialogues of these many turns are far below the window, between warn and danger, and past it.
	shortChat, nearlyFull, longChat = 3, 22, 30
	// patience bounds a wait for something that is sure to happen.
	patience = 20 * time.Second
)

// keys are settings, as they would be given in variables.
type keys map[string]string

// known tells the proxy the window.
var known = keys{"models": `[{name: "*", window: 3000}]`}

func load(upstream string, settings ...keys) (*config.Config, error) {
	all := keys{"listen": "127.0.0.1:0", "admin.listen": "", "store.url": "memory://", "upstream.url": upstream}
	for _, more := range settings {
		maps.Copy(all, more)
	}
	return config.Load("", all)
}

// rig is a running proxy, with a client for it and all that it has reported.
type rig struct {
	*service.Service
	t      *testing.T
	up     *pt.Provider
	addr   string
	origin string
	client *http.Client
	logs   *observer.ObservedLogs
	*reports
}

// start runs a proxy before a provider of its own, which records its calls.
func start(t *testing.T, o pt.Options, settings ...keys) *rig {
	o.Record = true
	return startBefore(t, pt.Start(t, o), settings...)
}

func startBefore(t *testing.T, up *pt.Provider, settings ...keys) *rig {
	t.Helper()
	cfg, err := load(up.BaseURL, settings...)
	require.NoError(t, err)
	core, logs := observer.New(zap.DebugLevel)
	r := &rig{t: t, up: up, logs: logs, reports: &reports{}}
	r.Service, err = service.Start(cfg, service.Options{Log: zap.New(core), Sink: r.reports})
	require.NoError(t, err)
	r.origin = strings.TrimSuffix(r.BaseURL, "/v1")
	_, r.addr, _ = strings.Cut(r.origin, "://")
	r.client = &http.Client{
		Transport: &http.Transport{DisableCompression: true}, Timeout: patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	t.Cleanup(r.kill)
	return r
}

// kill stops the proxy without a drain.
func (r *rig) kill() {
	if r.Service != nil {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_ = r.Stop(ctx) // it says that replies were cut
		r.client.CloseIdleConnections()
		r.Service = nil
	}
}

// answer is a reply that was read to its end.
type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) field(path string) gjson.Result { return gjson.Get(a.body, path) }

func (a answer) compaction() string { return a.header.Get("X-Compaction") }

func (a answer) number(header string) int {
	n, _ := strconv.Atoi(a.header.Get(header))
	return n
}

// request builds a call; headers are names and values in turn.
func (r *rig) request(method, path string, body io.Reader, headers ...string) *http.Request {
	call, err := http.NewRequestWithContext(r.t.Context(), method, r.origin+path, body)
	require.NoError(r.t, err)
	for pair := range slices.Chunk(headers, 2) {
		call.Header.Add(pair[0], pair[1])
	}
	call.Host = call.Header.Get("Host")
	return call
}

// open returns a reply's body as it arrives.
func (r *rig) open(path string, body []byte, headers ...string) (*bufio.Reader, io.Closer) {
	r.t.Helper()
	reply, err := r.client.Do(r.request(http.MethodPost, path, bytes.NewReader(body), headers...))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { reply.Body.Close() })
	require.Equal(r.t, http.StatusOK, reply.StatusCode)
	return bufio.NewReader(reply.Body), reply.Body
}

// send may be called on any goroutine.
func (r *rig) send(call *http.Request) answer {
	r.t.Helper()
	reply, err := r.client.Do(call)
	if !assert.NoError(r.t, err) {
		return answer{}
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	assert.NoError(r.t, err)
	return answer{reply.StatusCode, reply.Header, string(body)}
}

func (r *rig) do(method, path string, body []byte, headers ...string) answer {
	r.t.Helper()
	return r.send(r.request(method, path, bytes.NewReader(body), headers...))
}

func (r *rig) post(body []byte, headers ...string) answer {
	r.t.Helper()
	return r.do(http.MethodPost, chatURL, body, headers...)
}

// chat sends a request that must succeed.
func (r *rig) chat(body []byte, headers ...string) answer {
	r.t.Helper()
	a := r.post(body, headers...)
	require.Equal(r.t, http.StatusOK, a.status, a.body)
	return a
}

// play sends each turn of a conversation, and counts the compactions.
func (r *rig) play(messages []pt.Message) (compactions int) {
	r.t.Helper()
	for history := range pt.Turns(messages) {
		if r.chat(plain(history)).compaction() == "new" {
			compactions++
		}
	}
	return compactions
}

// forwarded is the last chat that the provider got.
func (r *rig) forwarded() *pt.Call { return last(r.t, r.up.Chats()) }

// at returns the provider's calls for a path.
func (r *rig) at(path string) []*pt.Call {
	return r.up.Calls(func(c *pt.Call) bool { return c.HTTP.URL.Path == path })
}

// refused checks that an answer is the proxy's own error, and names its cause.
func refused(t *testing.T, a answer, status int, cause string) {
	t.Helper()
	assert.Equal(t, status, a.status, a.body)
	assert.Equal(t, "abridge_proxy_error", a.field("error.type").Str, a.body)
	assert.Contains(t, a.field("error.message").Str, cause)
}

func plain(messages []pt.Message) []byte { return pt.Request{Model: "m", Messages: messages}.JSON() }

func streamed(messages []pt.Message) []byte {
	return pt.Request{Model: "m", Messages: messages, Stream: true}.JSON()
}

var (
	hello         = plain([]pt.Message{pt.User("Hello")})
	helloStreamed = streamed([]pt.Message{pt.User("Hello")})
	long          = plain(pt.Dialogue(1, longChat))
	// forms are the two ways to ask for a reply.
	forms = map[string]func([]pt.Message) []byte{"plain": plain, "streamed": streamed}
)

// with adds top-level fields to a body.
func with(body []byte, fields string) []byte { return slices.Concat([]byte("{"+fields+","), body[1:]) }

// onChat has the provider answer chats, but not summary calls, in a test's own way.
func onChat(reply func(http.ResponseWriter, *pt.Call)) pt.Options {
	return on((*pt.Call).IsChat, reply)
}

func onSummary(reply func(http.ResponseWriter, *pt.Call)) pt.Options {
	return on((*pt.Call).IsSummary, reply)
}

func onPath(path string, reply func(http.ResponseWriter, *pt.Call)) pt.Options {
	return on(func(c *pt.Call) bool { return c.HTTP.URL.Path == path }, reply)
}

func on(matches func(*pt.Call) bool, reply func(http.ResponseWriter, *pt.Call)) pt.Options {
	return pt.Options{Intercept: func(w http.ResponseWriter, c *pt.Call) bool {
		if !matches(c) {
			return false
		}
		reply(w, c)
		return true
	}}
}

func say(w http.ResponseWriter, kind, body string) {
	w.Header().Set("Content-Type", kind)
	_, _ = io.WriteString(w, body) // the test sees what is missing
}

// gate holds up a provider's calls until it is opened or their callers leave.
type gate struct{ arrived, left, opened chan struct{} }

func newGate() gate {
	return gate{make(chan struct{}, 100), make(chan struct{}, 100), make(chan struct{})}
}

func (g gate) hold(c *pt.Call) {
	g.arrived <- struct{}{}
	select {
	case <-g.opened:
	case <-c.HTTP.Context().Done():
		g.left <- struct{}{}
	}
}

// summaries is a provider whose summaries wait at the gate.
func (g gate) summaries() pt.Options {
	return onSummary(func(w http.ResponseWriter, c *pt.Call) { g.hold(c); c.Reply(w, pt.Summary) })
}

// streams is a provider whose streams wait at the gate after their first word.
func (g gate) streams() pt.Options {
	return on(func(c *pt.Call) bool { return c.Stream }, func(w http.ResponseWriter, c *pt.Call) {
		pt.Send(w, word)
		g.hold(c)
		pt.Send(w, "[DONE]")
	})
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
	}
	return value
}

func inBackground[T any](work func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- work() }()
	return result
}

func last[T any](t *testing.T, all []T) T {
	t.Helper()
	require.NotEmpty(t, all)
	return all[len(all)-1]
}

// each runs a table's cases in parallel.
func each[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// wire is a connection to the proxy, for what http.Client will not do.
type wire struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func (r *rig) dial(first string) wire {
	conn, err := net.Dial("tcp", r.addr)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(r.t, conn.SetDeadline(time.Now().Add(patience)))
	w := wire{conn, r.t, bufio.NewReader(conn)}
	w.write(first)
	return w
}

func (w wire) write(text string) {
	w.t.Helper()
	_, err := io.WriteString(w, text)
	require.NoError(w.t, err)
}

func (w wire) read(method string) answer {
	w.t.Helper()
	reply, err := http.ReadResponse(w.in, &http.Request{Method: method})
	require.NoError(w.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(w.t, err)
	return answer{reply.StatusCode, reply.Header, string(body)}
}

// head is a POST up to its body.
func head(path string, length int, lines ...string) string {
	return "POST " + path + " HTTP/1.1\r\n" + strings.Join(append(lines, "Host: localhost", "Content-Length: "+strconv.Itoa(length)), "\r\n") + "\r\n\r\n"
}

func rawChat(body []byte) string { return head(chatURL, len(body)) + string(body) }

// reports is an events.Sink that a test can wait on.
type reports struct {
	requests    journal[events.Request]
	compactions journal[compact.Event]
	calls       journal[events.SummaryCall]
}

func (r *reports) Request(e *events.Request) {
	kept := *e
	if e.Chat != nil {
		kept.Chat = new(*e.Chat)
	}
	r.requests.add(kept)
}

func (r *reports) Compaction(e *compact.Event) { r.compactions.add(*e) }

func (r *reports) SummaryCall(e *events.SummaryCall) { r.calls.add(*e) }

// ended waits for the report of the nth request, counted from one.
func (r *rig) ended(n int) events.Request {
	r.t.Helper()
	return r.requests.await(r.t, func(i int, _ events.Request) bool { return i == n-1 })
}

func (r *rig) awaitEvent(kind compact.EventKind) compact.Event {
	r.t.Helper()
	return r.compactions.await(r.t, func(_ int, e compact.Event) bool { return e.Kind == kind })
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return r.logs.FilterMessageSnippet(text).Len() > 0 }, patience, 5*time.Millisecond, text)
}

type journal[T any] struct {
	mu      sync.Mutex
	entries []T
	waiting []chan struct{}
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, waiter := range j.waiting {
		close(waiter)
	}
	j.entries, j.waiting = append(j.entries, entry), nil
}

func (j *journal[T]) await(t *testing.T, wanted func(int, T) bool) T {
	t.Helper()
	for {
		grown := make(chan struct{})
		j.mu.Lock()
		entries := j.entries
		j.waiting = append(j.waiting, grown)
		j.mu.Unlock()
		for i, entry := range entries {
			if wanted(i, entry) {
				return entry
			}
		}
		receive(t, grown)
	}
}
