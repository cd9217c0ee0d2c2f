package proxy_test

import (
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

const (
	role = `{"choices":[{"index":0,"delta":{"role":"assistant","content":""}}]}`
	word = `{"choices":[{"index":0,"delta":{"content":"word"}}]}`
)

func event(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func expect(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(from, got)
	require.NoError(t, err)
	require.True(t, want == string(got), "got %.200q, want %.200q", got, want)
}

func TestEachEventArrivesBeforeTheNextIsSent(t *testing.T) {
	each(t, map[string]string{"chat": chatURL, "responses": "/v1/responses", "messages": "/v1/messages", "other path": "/v1/completions"}, func(t *testing.T, path string) {
		pieces := []string{": waiting\n\n", event(role), event(word), event(strings.Repeat("x", 2<<20)), "event: e\r\ndata: {}\r\n\r\n", ": ping\n", "id: 1\ndata: {}\n", "\n", event("[DONE]")}
		g := newGate()
		r := start(t, onPath(path, func(w http.ResponseWriter, c *pt.Call) {
			for _, piece := range pieces {
				say(w, "text/event-stream", piece)
				w.(http.Flusher).Flush()
				g.hold(c)
			}
		}))
		stream, _ := r.open(path, helloStreamed)
		for _, piece := range pieces {
			expect(t, stream, piece)
			g.opened <- struct{}{}
		}
		_, err := stream.ReadByte()
		assert.ErrorIs(t, err, io.EOF)
	})
}

func TestStreamEndedByClosingIsWholeAfterDone(t *testing.T) {
	t.Parallel()
	stream := event(word, "[DONE]") + ": bye\n\n"
	r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) {
		hangUpAfter(w, "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"+stream)
	}))
	assert.Equal(t, stream, r.chat(helloStreamed).body)
}

func TestDeeplyNestedRepliesPassUnharmed(t *testing.T) {
	nest := func(depth int) string { return strings.Repeat(`{"error":[`, depth) + `"prompt_tokens"` }
	type nested struct {
		status     int
		kind, body string
	}
	each(t, map[string]nested{
		"reply":   {200, "application/json", `{"usage":` + nest(100_000)},
		"refusal": {400, "application/json", nest(100_000)},
		"event":   {200, "text/event-stream", event(`{"choices":[{"delta":{"a":`+nest(350), nest(6000), "[DONE]")},
	}, func(t *testing.T, c nested) {
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) {
			w.Header().Set("Content-Type", c.kind)
			w.WriteHeader(c.status)
			say(w, c.kind, c.body)
		}))
		a := r.post(hello)
		assert.Equal(t, c.status, a.status)
		assert.True(t, c.body == a.body, "the reply changed")
	})
}

// liveHeap is of the whole process, so its tests are not parallel.
func liveHeap() int {
	runtime.GC()
	runtime.GC() // pools keep what they hold through one
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestStalledReaderLeavesTheHeapFlat(t *testing.T) {
	const size = 100 << 20
	block := event(word, strings.Repeat("x", 32<<10))
	var sent atomic.Int64
	r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) {
		for ; sent.Load() < size; sent.Add(int64(len(block))) {
			say(w, "text/event-stream", block)
		}
	}))
	before := liveHeap()
	stream, _ := r.open(chatURL, helloStreamed)
	var seen int64
	require.Eventually(t, func() bool {
		earlier := seen
		seen = sent.Load()
		return seen == earlier
	}, patience, 100*time.Millisecond)
	assert.Less(t, seen, int64(size/2), "the upstream was not held back")
	assert.Less(t, liveHeap()-before, 1<<20)

	n, err := io.Copy(io.Discard, stream)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, n, int64(size))
}

func TestOpenStreamsDoNotHoldTheirRequests(t *testing.T) {
	const streams = 8
	body := streamed([]pt.Message{pt.User(strings.Repeat("a ", 1<<18))})
	arrived, all := make(chan struct{}, streams), make(chan struct{})
	r := startBefore(t, serving(t, func(w http.ResponseWriter, call *http.Request) {
		_, _ = io.Copy(io.Discard, call.Body)
		arrived <- struct{}{}
		<-all // so that no two share a pooled buffer
		pt.Send(w, word)
		<-call.Context().Done()
	}), known)
	before := liveHeap()
	var clients []wire
	for range streams {
		clients = append(clients, r.dial(rawChat(body)))
		receive(t, arrived)
	}
	close(all)
	for _, client := range clients {
		expect(t, client.in, "HTTP/1.1 200")
	}
	// The transport lets go of a body on its own goroutine. The figure takes in this test's ends of each stream.
	assert.Eventually(t, func() bool { return (liveHeap()-before)/streams < 150<<10 }, patience, 10*time.Millisecond)
	runtime.KeepAlive(body)
}
