package proxy_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"abridge/internal/events"
	pt "abridge/internal/providertest"
	"abridge/proxy"
)

func TestHealthNeedsNoKeyAndNoUpstream(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{}, keys{"client_keys": "k"})
	r.up.Close()
	for _, path := range []string{"/healthz", "/readyz", "/readyz?verbose"} {
		a := r.do("GET", path, nil, "Host", "pod.test")
		assert.Equal(t, http.StatusOK, a.status)
		assert.Equal(t, "ok\n", a.body)
	}
}

// drain begins to stop the proxy, and returns once it has stopped listening.
func (r *rig) drain(ctx context.Context) <-chan error {
	running := r.Service
	r.Service = nil
	stopped := inBackground(func() error { return running.Stop(ctx) })
	require.Eventually(r.t, func() bool {
		conn, err := net.Dial("tcp", r.addr)
		return err != nil || conn.Close() != nil
	}, patience, time.Millisecond)
	return stopped
}

func TestDrainLetsAStreamFinish(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.streams())
	probe := r.dial("GET /readyz HTTP/1.1\r\n")
	stream, _ := r.open(chatURL, helloStreamed)
	stopped := r.drain(t.Context())
	probe.write("Host: localhost\r\n\r\n")
	assert.Equal(t, http.StatusServiceUnavailable, probe.read("GET").status)

	close(g.opened)
	all, err := io.ReadAll(stream)
	require.NoError(t, err)
	assert.Equal(t, event(word, "[DONE]"), string(all))
	assert.NoError(t, receive(t, stopped))
}

func TestDrainWaitsForAWebSocketUntilItsDeadline(t *testing.T) {
	t.Parallel()
	up, ended := sockets(t)
	r := startBefore(t, up)
	socket := r.socket()
	echoes(t, socket)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, receive(t, r.drain(ctx)), context.DeadlineExceeded)
	receive(t, ended)
}

func TestDrainCutsWhatIsLeftAtItsDeadlineAndReportsIt(t *testing.T) {
	t.Parallel()
	uploading, over := make(chan struct{}), t.Context()
	r := startBefore(t, serving(t, func(w http.ResponseWriter, call *http.Request) {
		if call.URL.Path == chatURL {
			_, _ = io.Copy(io.Discard, call.Body)
			pt.Send(w, word)
		} else {
			close(uploading)
		}
		<-over.Done()
	}))
	stream, _ := r.open(chatURL, helloStreamed)
	r.dial(head("/v1/files", 1<<20) + strings.Repeat("x", 32<<10))
	receive(t, uploading)

	ctx, cancel := context.WithCancel(t.Context())
	stopped := r.drain(ctx)
	cancel()
	assert.ErrorIs(t, receive(t, stopped), context.Canceled)
	assert.Equal(t, 2, r.logs.FilterMessage("request").Len())
	_, err := io.ReadAll(stream)
	assert.Error(t, err)
}

func TestReloadAppliesToNewRequestsAndDropsNoStream(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.streams())
	stream, _ := r.open(chatURL, helloStreamed)

	next := pt.Start(t, pt.Options{Record: true})
	cfg, err := load(next.BaseURL, keys{"client_keys": "new"})
	require.NoError(t, err)
	require.NoError(t, r.Reload(cfg))
	bad := *cfg
	bad.ClientKeys, bad.Upstream.CAFile = nil, "absent.pem"
	assert.ErrorContains(t, r.Reload(&bad), "ca_file")

	refused(t, r.post(hello), http.StatusUnauthorized, "client_keys")
	r.chat(hello, "Authorization", "Bearer new")
	assert.Len(t, next.Chats(), 1)
	close(g.opened)
	expect(t, stream, event(word, "[DONE]"))
}

// starved is a listener that runs out of file descriptors once.
type starved struct {
	net.Listener
	failed bool
}

func (l *starved) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestShortageOfFileDescriptorsDoesNotStopTheServer(t *testing.T) {
	t.Parallel()
	cfg, err := load(pt.Start(t, pt.Options{}).BaseURL)
	require.NoError(t, err)
	server, err := proxy.New(cfg, nil, events.Sinks{}, zap.NewNop())
	require.NoError(t, err)
	listener, err := net.Listen("tcp", cfg.Listen)
	require.NoError(t, err)
	served := inBackground(func() error { return server.Serve(&starved{Listener: listener}) })

	r := &rig{t: t, addr: listener.Addr().String()}
	assert.Contains(t, r.dial(rawChat(hello)).read("POST").body, pt.Answer)
	require.NoError(t, server.Shutdown(t.Context()))
	assert.NoError(t, receive(t, served))
}
