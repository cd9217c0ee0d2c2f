package proxy_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

func TestChatThatFitsGoesThroughByteForByte(t *testing.T) {
	each(t, map[string]string{
		"indented":       "{\n\t\"messages\" : [ {\"content\":\"caf\\u00e9\", \"role\":\"user\"} ] ,\r\n \"model\":\"m\" }\n",
		"unknown fields": `{"model":"m","x":{"y":[1e3,null]},"messages":[{"role":"user","content":[{"type":"text","text":"a"}],"z":1}]}`,
		"no messages":    `{"model":"m"}`,
		"unanswered":     `{"messages":[{"role":"assistant","tool_calls":[{"id":"a"}]},{"role":"user","content":"b"}]}`,
		"20 MB image":    `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:,` + strings.Repeat("A", 20<<20) + `"}}]}]}`,
	}, func(t *testing.T, body string) {
		const reply = "\n {\"choices\": [] ,\"novel\":1}"
		got := make(chan []byte, 1)
		r := startBefore(t, serving(t, func(w http.ResponseWriter, call *http.Request) {
			sent, _ := io.ReadAll(call.Body)
			got <- sent
			say(w, "application/json", reply)
		}), known)
		assert.Equal(t, reply, r.chat([]byte(body)).body)
		assert.True(t, body == string(receive(t, got)), "the body changed")
	})
}

// serving is an upstream that gives handle each POST with its body unread.
func serving(t *testing.T, handle http.HandlerFunc) *pt.Provider {
	return pt.Start(t, pt.Options{Raw: func(w http.ResponseWriter, call *http.Request) {
		if call.Method == http.MethodPost {
			handle(w, call)
		}
	}})
}

func TestPathsMapToTheUpstream(t *testing.T) {
	each(t, map[string]struct{ base, method, path, want string }{
		"v1":                  {"/v1", "GET", "/v1/files?limit=2&x=%20", "/v1/files?limit=2&x=%20"},
		"another base":        {"/v1beta/openai", "POST", chatURL, "/v1beta/openai/chat/completions"},
		"the base itself":     {"/api/v1", "POST", "/api/v1/embeddings", "/api/v1/embeddings"},
		"inference, no v1":    {"/api/v1", "POST", "/chat/completions", "/api/v1/chat/completions"},
		"beside v1":           {"/v1", "GET", "/api/tags", "/api/tags"},
		"beside a deep v1":    {"/llm/v1", "DELETE", "/api/delete", "/llm/api/delete"},
		"escapes":             {"/v1", "GET", "/v1/models/a%2Fb//c", "/v1/models/a%2Fb//c"},
		"the URL's own query": {"/v1?api-version=1&b=2", "POST", chatURL + "?api-version=9", chatURL + "?api-version=9&b=2"},
		"a deployment":        {"/openai/v1", "POST", "/openai/deployments/d/chat/completions", "/openai/deployments/d/chat/completions"},
	}, func(t *testing.T, c struct{ base, method, path, want string }) {
		up := pt.Start(t, pt.Options{Raw: func(w http.ResponseWriter, call *http.Request) { say(w, "text/plain", call.Method+" "+call.RequestURI) }})
		r := startBefore(t, up, known, keys{"upstream.url": up.URL + c.base})
		assert.Equal(t, c.method+" "+c.want, r.do(c.method, c.path, hello).body)
	})
}

func TestHeadersPassButForThoseOfOneHop(t *testing.T) {
	each(t, map[string]string{"chat": chatURL, "other": "/v1/embeddings"}, func(t *testing.T, path string) {
		r := start(t, onPath(path, func(w http.ResponseWriter, _ *pt.Call) {
			w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
			for _, name := range []string{"X-Request-Id", "Alt-Svc", "Keep-Alive", "X-Hop", "Access-Control-Allow-Origin"} {
				w.Header().Set(name, "1")
			}
			w.Header().Set("Connection", "X-Hop")
			say(w, "application/json", "{}")
		}), keys{"upstream.headers": "{x-title: ours}"})
		large := strings.Repeat("x", 16<<10)
		a := r.do("POST", path, hello, "X-Large", large, "X-Twice", "1", "X-Twice", "2", "Idempotency-Key", "k",
			"Connection", "X-Hop", "X-Hop", "1", "Proxy-Authorization", "p", "X-Title", "theirs")

		got := last(t, r.at(path)).HTTP
		assert.Equal(t, strings.TrimPrefix(r.up.URL, "http://"), got.Host)
		assert.Subset(t, got.Header, http.Header{"X-Large": {large}, "X-Twice": {"1", "2"}, "X-Title": {"ours"}, "Idempotency-Key": {"k"}})
		assert.Subset(t, a.header, http.Header{"Set-Cookie": {"a=1", "b=2"}, "X-Request-Id": {"1"}})
		for _, name := range []string{"X-Hop", "Proxy-Authorization", "Alt-Svc", "Keep-Alive", "Access-Control-Allow-Origin"} {
			assert.NotContains(t, got.Header, name)
			assert.NotContains(t, a.header, name)
		}
	})
}

func TestProviderErrorsArriveUnchanged(t *testing.T) {
	each(t, map[string]int{"bad": 400, "denied": 401, "throttled": 429, "down": 503, "moved": 307}, func(t *testing.T, status int) {
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) {
			w.Header().Set("Retry-After", "7")
			w.Header().Set("X-Should-Retry", "false")
			w.Header().Set("Location", "/elsewhere?page=2")
			pt.Refuse(w, status, "not now")
		}))
		a := r.post(hello)
		assert.Equal(t, status, a.status)
		assert.Equal(t, pt.Error("not now"), a.body)
		assert.Subset(t, a.header, http.Header{"Retry-After": {"7"}, "X-Should-Retry": {"false"}, "Location": {"/elsewhere?page=2"}})
		assert.Len(t, r.up.Chats(), 1)
		assert.Empty(t, r.at("/elsewhere"))
	})
}

func TestRepliesOfAnySizeArriveWhole(t *testing.T) {
	each(t, map[string]int{"empty": 0, "100 KB": 100 << 10, "too long to hold": 9 << 20}, func(t *testing.T, size int) {
		reply := `{"choices":["` + strings.Repeat("x", size) + `"]}`
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) { say(w, "application/json", reply) }))
		assert.True(t, reply == r.chat(hello).body, "the reply changed")
	})
}

func TestCutReplyNeverLooksWhole(t *testing.T) {
	type cut struct {
		path  string
		body  []byte
		reply string
	}
	const stream = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
	chunked := stream + fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(event(word)), event(word))
	short := "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 90000\r\n\r\n" + strings.Repeat(" ", 9000)
	each(t, map[string]cut{
		"stream":                  {chatURL, helloStreamed, chunked},
		"stream ended by closing": {chatURL, helloStreamed, stream + "\r\n" + event(word)},
		"plain":                   {chatURL, hello, short},
		"other path, stream":      {"/v1/completions", hello, chunked},
		"other path, plain":       {"/v1/completions", hello, short},
	}, func(t *testing.T, c cut) {
		r := start(t, onPath(c.path, func(w http.ResponseWriter, _ *pt.Call) { hangUpAfter(w, c.reply) }))
		reply, err := r.client.Do(r.request("POST", c.path, bytes.NewReader(c.body)))
		require.NoError(t, err)
		defer reply.Body.Close()
		if _, err = io.ReadAll(reply.Body); reply.StatusCode != http.StatusBadGateway {
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
		}
		assert.NotEmpty(t, r.ended(1).Error)
	})
}

func hangUpAfter(w http.ResponseWriter, raw string) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = io.WriteString(conn, raw)
		_ = conn.Close()
	}
}

func TestSentPostIsNeverRepeated(t *testing.T) {
	type post struct {
		path string
		body []byte
	}
	each(t, map[string]post{"chat": {chatURL, hello}, "long chat": {chatURL, plain(pt.Dialogue(1, 60))}, "upload": {"/v1/files", hello}, "no body": {"/v1/batches/b/cancel", nil}},
		func(t *testing.T, c post) {
			r := start(t, onPath(c.path, func(w http.ResponseWriter, _ *pt.Call) { hangUpAfter(w, "") }), known, keys{"auto_compact": "false"})
			r.do("GET", "/v1/files/f", nil) // only a connection that was used before is tried again
			refused(t, r.do("POST", c.path, c.body, "Idempotency-Key", "k"), http.StatusBadGateway, "upstream")
			assert.Len(t, r.at(c.path), 1)
		})
}

func TestClientThatLeavesFreesTheUpstream(t *testing.T) {
	type leaving struct {
		request string
		begun   bool
	}
	each(t, map[string]leaving{
		"before the first byte": {rawChat(hello), false},
		"in a silent stream":    {rawChat(helloStreamed), true},
		"after an upload":       {head("/v1/completions", 2) + "{}", false},
		"in a download":         {"GET /v1/responses HTTP/1.1\r\nHost: localhost\r\n\r\n", true},
		"after a chunked body": {"POST " + chatURL + " HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\nContent-Encoding: deflate\r\n\r\n" +
			fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(encoded("deflate", hello)), encoded("deflate", hello)), false},
	}, func(t *testing.T, c leaving) {
		g := newGate()
		r := start(t, on(everything, func(w http.ResponseWriter, call *pt.Call) {
			if c.begun {
				pt.Send(w, word)
			}
			g.hold(call)
		}), known)
		client := r.dial(c.request)
		receive(t, g.arrived)
		require.NoError(t, client.Close())
		receive(t, g.left)
		assert.Equal(t, 499, r.ended(1).Status)
	})
}

func TestConcurrentChatsKeepTheirOwnBytes(t *testing.T) {
	t.Parallel()
	r := startBefore(t, serving(t, func(w http.ResponseWriter, call *http.Request) {
		if call.Header.Get("X-Early") == "0" { // while the body is still being sent
			pt.Refuse(w, http.StatusTooManyRequests, "early")
			return
		}
		body, _ := io.ReadAll(call.Body)
		say(w, "application/json", string(body))
	}), known, keys{"auto_compact": "false"})
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for i := range 10 {
				body := plain([]pt.Message{pt.User(strings.Repeat(pt.Mark(client), 1+i*1000))})
				if a := r.post(body, "X-Early", strconv.Itoa(i%4)); i%4 != 0 {
					assert.True(t, string(body) == a.body, "status %d", a.status)
				}
			}
		})
	}
	clients.Wait()
}

func TestEachRequestLogsOneLineWithoutTextOrKeys(t *testing.T) {
	t.Parallel()
	r := start(t, onSummary(func(w http.ResponseWriter, c *pt.Call) { pt.Refuse(w, 500, c.Messages[0].Content) }), known, keys{"upstream.api_key": "secret-ours"})
	r.do("POST", chatURL+"?key=secret-query", long, "Authorization", "Bearer secret-theirs")
	r.chat(helloStreamed)
	r.post([]byte(`{"messages":[{"role":"user","content":"` + pt.Mark(1)))
	r.do("GET", "/v1/files?key=secret-query", nil)
	r.up.Close()
	refused(t, r.do("POST", chatURL+"?key=secret-query", hello), http.StatusBadGateway, "upstream")
	r.kill()

	assert.Equal(t, 5, r.logs.FilterMessage("request").Len())
	assert.Equal(t, 1, r.logs.FilterMessage("compaction error").Len())
	for _, line := range r.logs.All() {
		assert.NotRegexp(t, "secret|Hello|"+pt.Mark(1), fmt.Sprint(line.Message, line.ContextMap()))
	}
}
