package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// site is an Admin on a loopback socket.
type site struct {
	*Admin
	t   *testing.T
	url string
}

func serve(t *testing.T, a *Admin) site {
	t.Helper()
	return serveAt(t, a, "127.0.0.1:0")
}

func serveAt(t *testing.T, a *Admin, address string) site {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- a.Serve(listener) }()
	t.Cleanup(func() {
		assert.NoError(t, a.Close())
		assert.NoError(t, <-served)
	})
	return site{a, t, "http://" + listener.Addr().String()}
}

type reply struct {
	status int
	header http.Header
	body   io.Reader
}

// open takes headers as name, value, name, value.
func (s site) open(method, path string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	require.NoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	response, err := client.Do(request)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return reply{response.StatusCode, response.Header, response.Body}
}

// withToken is open, for one who holds the token.
func (s site) withToken(method, path string, headers ...string) reply {
	s.t.Helper()
	return s.open(method, path, append(headers, "Authorization", "Bearer "+s.access.token)...)
}

func (s site) get(path string) string {
	s.t.Helper()
	return s.read(s.withToken(http.MethodGet, path))
}

func (s site) read(got reply) string {
	s.t.Helper()
	require.Equal(s.t, http.StatusOK, got.status)
	body, err := io.ReadAll(got.body)
	require.NoError(s.t, err)
	return string(body)
}

// UnmarshalText lets tests decode the server's own view types.
func (r *ref) UnmarshalText(text []byte) error {
	query, err := url.ParseQuery(string(text))
	*r = ref(parseRef(query))
	return err
}

func fetch[View any](s site, path string) (view View) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.get(path)), &view))
	return view
}

func (s site) overview(filter string) overview {
	s.t.Helper()
	return fetch[overview](s, "/api/overview?filter="+url.QueryEscape(filter))
}

func (s site) detail(id string) detail {
	s.t.Helper()
	return fetch[detail](s, "/api/conversation?scope=s&id="+url.QueryEscape(id))
}

func ids(view overview) (all []string) {
	for _, row := range view.Rows {
		all = append(all, row.ID)
	}
	return all
}

// chat is a successful request in scope "s".
func chat(id string, sent, forwarded int) *events.Request {
	return &events.Request{
		Time: time.Now(), Duration: time.Second, Method: http.MethodPost, Path: "/v1/chat/completions", Status: http.StatusOK,
		Chat: &events.Chat{
			Conversation: id, Scope: "s", Model: "small", API: "chat", Believed: tokens.Window{Total: 1200, Source: tokens.Configured}, Sent: sent, Forwarded: forwarded,
			Usage:  tokens.Usage{Prompt: forwarded, Cached: forwarded / 2, Completion: 10},
			Window: 1200, Usable: 1000, Warn: 750, Danger: 900, Level: "ok", Compaction: "none",
		},
	}
}

func failed(id string, status int) *events.Request {
	r := chat(id, 900, 100)
	r.Status, r.Chat.Usage = status, tokens.Usage{}
	return r
}

// oneOff is a request whose history holds no reply.
func oneOff(id string) *events.Request {
	r := chat(id, 50, 50)
	r.Chat.Opening = true
	return r
}

// unread is a request that the proxy refused before it had read it.
func unread(id string, status int, cause, message string) *events.Request {
	return &events.Request{Time: time.Now(), Status: status, Cause: cause, Error: message, Unread: &events.Unread{Conversation: id, Scope: "s", API: "chat"}}
}

// forwarded is a request that calls released when the dashboard is done with it.
func forwarded(id string, bytes int, released func(), parts ...compact.Compared) *events.Forwarded {
	return &events.Forwarded{Time: time.Now(), Conversation: id, Scope: "s", Bytes: bytes, Release: released, Compare: func() []compact.Compared { return parts }}
}

func summarized(id, summary string) *events.Request {
	r := chat(id, 2000, 500)
	r.Chat.Compaction, r.Chat.Summary = "reused", summary
	return r
}

func step(id string, kind compact.EventKind, reason string) *compact.Event {
	return &compact.Event{Kind: kind, Time: time.Now(), Conversation: id, Scope: "s", Model: "small", Trigger: "warn", Reason: reason}
}

func windowChange(id, reason string, before, after int) *compact.Event {
	e := step(id, compact.EventWindow, reason)
	e.Trigger, e.WindowBefore, e.Window = "", before, after
	return e
}

// crowd fills a to its limit, and returns the requests that did.
func crowd(a *Admin) (requests []*events.Request) {
	for i := range maxConversations {
		requests = append(requests, summarized(fmt.Sprintf("conversation-%020d", i), "They agreed on a plan."))
		a.Request(requests[i])
	}
	return requests
}

func TestAbortReachesTheConversationByItsExactBytes(t *testing.T) {
	const id = "a&b=c #%\xff"
	aborted := make(chan key, 2)
	s := serve(t, New(Options{Abort: func(scope, conversation string) bool {
		aborted <- key{scope, conversation}
		return conversation == id
	}}))
	s.Compaction(step(id, compact.EventStart, ""))
	var view struct{ Rows []struct{ Ref string } }
	require.NoError(t, json.Unmarshal([]byte(s.get("/api/overview")), &view))

	assert.Equal(t, http.StatusNoContent, s.withToken(http.MethodPost, "/api/abort?"+view.Rows[0].Ref).status)
	assert.Equal(t, key{"s", id}, <-aborted)
	assert.Equal(t, http.StatusConflict, s.withToken(http.MethodPost, "/api/abort?scope=s&id=idle").status)
}

func TestAbortWithoutACallbackFindsNothingRunning(t *testing.T) {
	assert.Equal(t, http.StatusConflict, serve(t, New(Options{})).withToken(http.MethodPost, "/api/abort").status)
}

// newForgetting returns an Admin whose Forget, as the engine's does, reports an event unless it fails.
func newForgetting(forget func(scope, conversation string) error) (a *Admin) {
	a = New(Options{Forget: func(scope, conversation string) error {
		err := forget(scope, conversation)
		if err == nil {
			a.Compaction(&compact.Event{Kind: compact.EventForgotten, Scope: scope, Conversation: conversation})
		}
		return err
	}})
	return a
}

func TestForgetDropsAConversationOnlyOnceItsRecordsAreGone(t *testing.T) {
	s := serve(t, newForgetting(func(scope, conversation string) error {
		if (key{scope, conversation}) != (key{"s", "a&b"}) {
			return errors.New("the store is down")
		}
		return nil
	}))
	s.Request(summarized("a&b", "gone"))
	s.Request(summarized("stuck", "kept"))

	assert.Equal(t, http.StatusNoContent, s.withToken(http.MethodPost, "/api/forget?scope=s&id=a%26b").status)
	assert.Equal(t, http.StatusInternalServerError, s.withToken(http.MethodPost, "/api/forget?scope=s&id=stuck").status)
	assert.Equal(t, http.StatusBadRequest, s.withToken(http.MethodPost, "/api/forget?scope=s").status)
	assert.Equal(t, http.StatusForbidden, s.withToken(http.MethodPost, "/api/forget?scope=s&id=stuck", "Sec-Fetch-Site", "same-site").status)
	assert.Equal(t, []string{"stuck"}, ids(s.overview("")))
}

func TestForgetWithoutACallbackClaimsNothing(t *testing.T) {
	assert.Equal(t, http.StatusNotImplemented, serve(t, New(Options{})).withToken(http.MethodPost, "/api/forget?scope=s&id=a").status)
}

func TestServeReportsABrokenListener(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	assert.ErrorIs(t, New(Options{}).Serve(listener), net.ErrClosed)
}

func TestASteadyRequestAllocatesNothing(t *testing.T) {
	a, r := New(Options{}), summarized("a", "summary")
	fill := func() {
		for range maxTurns {
			a.Request(r)
		}
	}
	assert.Zero(t, testing.AllocsPerRun(1, fill)) // after one run to warm up
}

func BenchmarkRequest(b *testing.B) {
	for _, active := range []int{1, 100, maxConversations} {
		b.Run(fmt.Sprint(active, " active"), func(b *testing.B) {
			a := New(Options{})
			requests := crowd(a)[:active]
			for i := range active * maxTurns {
				a.Request(requests[i%active])
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				a.Request(requests[i%active])
			}
		})
	}
}

func BenchmarkOverview(b *testing.B) {
	a := New(Options{})
	crowd(a)
	for name, filter := range map[string]string{"latest": "", "filter without a match": "nothing"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, json.NewEncoder(io.Discard).Encode(a.ledger.overview(listing{filter: filter, mayRead: true})))
			}
		})
	}
	b.Run("windows", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, json.NewEncoder(io.Discard).Encode(a.ledger.windows()))
		}
	})
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New(Options{})
	}
}
