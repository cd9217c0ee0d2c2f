package proxy_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

func TestRepliesWithoutABodyKeepTheConnectionInStep(t *testing.T) {
	type bodiless struct {
		method string
		status int
		length string
	}
	each(t, map[string]bodiless{"HEAD": {"HEAD", 200, "12345"}, "HEAD, no length": {"HEAD", 200, ""}, "204": {"DELETE", 204, ""}, "304": {"GET", 304, ""}},
		func(t *testing.T, c bodiless) {
			r := start(t, onPath("/v1/files/f", func(w http.ResponseWriter, _ *pt.Call) {
				if c.length != "" {
					w.Header().Set("Content-Length", c.length)
				}
				w.WriteHeader(c.status)
			}))
			client := r.dial(c.method + " /v1/files/f HTTP/1.1\r\nHost: localhost\r\n\r\n")
			a := client.read(c.method)
			assert.Equal(t, c.status, a.status)
			assert.Equal(t, c.length, a.header.Get("Content-Length"))
			client.write(rawChat(hello))
			assert.Contains(t, client.read("POST").body, pt.Answer)
			assert.NotContains(t, last(t, r.at("/v1/files/f")).HTTP.Header, "Content-Type")
		})
}

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	t.Parallel()
	g := newGate()
	r := start(t, g.streams())
	client := r.dial(rawChat(helloStreamed))
	receive(t, g.arrived)
	client.write(rawChat(hello) + "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
	// The watcher of a later stream starts after this one's, which by then has taken a byte of the next request.
	other := r.dial(rawChat(helloStreamed))
	receive(t, g.arrived)
	require.NoError(t, other.Close())
	receive(t, g.left)

	close(g.opened)
	assert.Equal(t, event(word, "[DONE]"), client.read("POST").body)
	assert.Contains(t, client.read("POST").body, pt.Answer)
	assert.Equal(t, "ok\n", client.read("GET").body)
}

func TestExpectContinueIsAnswered(t *testing.T) {
	each(t, map[string]string{"chat": chatURL, "upload": "/v1/files"}, func(t *testing.T, path string) {
		r := start(t, onPath(path, func(w http.ResponseWriter, c *pt.Call) { say(w, "application/json", string(c.Body)) }))
		client := r.dial(head(path, len(long), "Expect: 100-continue"))
		assert.Equal(t, http.StatusContinue, client.read("POST").status)
		client.write(string(long))
		assert.Equal(t, string(long), client.read("POST").body)
	})
}

func TestHTTP10ClientGetsAStreamWithoutChunks(t *testing.T) {
	each(t, map[string]bool{"whole": false, "cut": true}, func(t *testing.T, cut bool) {
		g := newGate()
		r := start(t, g.streams())
		client := r.dial(strings.Replace(head(chatURL, len(helloStreamed), "Connection: keep-alive"), "1.1", "1.0", 1) + string(helloStreamed))
		reply, err := http.ReadResponse(client.in, nil)
		require.NoError(t, err)
		defer reply.Body.Close()
		assert.Empty(t, reply.TransferEncoding)
		expect(t, reply.Body, event(word))
		if cut {
			r.up.CloseClientConnections()
			_, err = io.ReadAll(reply.Body)
			assert.Error(t, err)
			return
		}
		close(g.opened)
		rest, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		assert.Equal(t, event("[DONE]"), string(rest))
	})
}

// echo sends back a body while it is still coming.
func echo(w http.ResponseWriter, call *http.Request) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	for piece := make([]byte, 32<<10); control.Flush() == nil; {
		n, err := call.Body.Read(piece)
		if _, _ = w.Write(piece[:n]); err != nil {
			return
		}
	}
}

func TestUploadGoesOnWhileItsReplyComes(t *testing.T) {
	t.Parallel()
	r := startBefore(t, serving(t, echo), keys{"limits.max_body": "1KB"})
	piece := strings.Repeat("x", 16<<10)
	client := r.dial("POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n4000\r\n" + piece + "\r\n")
	reply, err := http.ReadResponse(client.in, nil)
	require.NoError(t, err)
	defer reply.Body.Close()
	expect(t, reply.Body, piece)
	client.write("4\r\nmore\r\n0\r\n\r\n")
	rest, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	assert.Equal(t, "more", string(rest))
}

func TestUploadThatIsRefusedEarlyGetsTheRefusal(t *testing.T) {
	t.Parallel()
	r := startBefore(t, serving(t, func(w http.ResponseWriter, _ *http.Request) { pt.Refuse(w, http.StatusUnauthorized, "no") }))
	client := r.dial(head("/v1/files", 10<<20) + strings.Repeat("x", 32<<10))
	a := client.read("POST")
	assert.Equal(t, pt.Error("no"), a.body)
	_, err := client.in.ReadByte()
	assert.ErrorIs(t, err, io.EOF, "the rest of the body must not be read as a request")
}

func TestBodyThatBreaksOffIsNotPassedOnAsWhole(t *testing.T) {
	each(t, map[string]string{"chat": chatURL, "upload": "/v1/files"}, func(t *testing.T, path string) {
		r := start(t, pt.Options{})
		client := r.dial(head(path, len(long)+1) + string(long))
		require.NoError(t, client.Conn.(interface{ CloseWrite() error }).CloseWrite())
		refused(t, client.read("POST"), http.StatusBadRequest, "broke off")
		assert.Empty(t, r.at(path))
	})
}

// sockets is an upstream that echoes WebSocket messages, and reports each socket's end.
func sockets(t *testing.T) (*pt.Provider, <-chan struct{}) {
	ended := make(chan struct{}, 1)
	return pt.Start(t, pt.Options{Raw: func(w http.ResponseWriter, call *http.Request) {
		socket, err := websocket.Accept(w, call, nil)
		if err != nil {
			return
		}
		conn := websocket.NetConn(context.Background(), socket, websocket.MessageText)
		_, _ = io.Copy(conn, conn)
		_ = socket.CloseNow()
		ended <- struct{}{}
	}}), ended
}

func (r *rig) socket() *websocket.Conn {
	socket, _, err := websocket.Dial(r.t.Context(), r.BaseURL+"/realtime", nil) //nolint:bodyclose // the socket owns it
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

func echoes(t *testing.T, socket *websocket.Conn) {
	t.Helper()
	require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte("ping")))
	_, got, err := socket.Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "ping", string(got))
}

func TestWebSocketIsJoinedUntilTheClientLeaves(t *testing.T) {
	t.Parallel()
	up, ended := sockets(t)
	socket := startBefore(t, up).socket()
	echoes(t, socket)
	echoes(t, socket)
	require.NoError(t, socket.CloseNow())
	receive(t, ended)
}

func TestWebSocketThatCannotBeJoinedIsClosed(t *testing.T) {
	t.Parallel()
	up, ended := sockets(t)
	startBefore(t, up).dial("GET /v1/realtime HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nUpgrade: websocket\r\n" +
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
	receive(t, ended)
}

func TestUpstreamThatSwitchesProtocolsUnaskedIsAFailure(t *testing.T) {
	t.Parallel()
	r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) {
		hangUpAfter(w, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	}))
	refused(t, r.post(hello), http.StatusBadGateway, "switched protocols")
}
