package proxy

import (
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// passThrough relays a request that is not a chat, and holds neither body.
func (x *exchange) passThrough() error {
	path, below := x.upstream.locate(x.method, x.path)
	lend := isInference(x.method, below) || slices.ContainsFunc(x.Upstream.KeyPaths, func(prefix string) bool {
		return isWithin(below, prefix) || isWithin(x.path, prefix)
	})
	// A client's own key may go on in place of ours, but not one that is for this proxy.
	if !lend && x.upstream.holdsKey && len(x.clientKeys) > 0 {
		return fail(http.StatusForbidden, "key_not_lent", "the configured key is lent only to inference paths; upstream.key_paths adds others")
	}
	r := x.upstream.request(x.method, path, x.query, x.header, lend)
	if protocol := x.client.Request.Header.Peek("Upgrade"); strings.EqualFold(string(protocol), "websocket") {
		r.Header["Connection"], r.Header["Upgrade"] = []string{"Upgrade"}, []string{string(protocol)}
	}
	x.heard()
	if x.bodyRead {
		x.conn.watch(x.cancel)
	} else {
		body := &upload{exchange: x, from: x.client.RequestBodyStream(), left: int64(x.client.Request.Header.ContentLength())}
		r.Body, r.ContentLength = body, body.left
		defer body.withdraw()
	}
	reply, err := x.settings.client.Transport.RoundTrip(r.WithContext(x.ctx))
	if err != nil {
		return upstreamFailure(x.ctx, err)
	}
	x.copyHead(reply)
	if tunnel, ok := reply.Body.(io.ReadWriteCloser); ok && reply.StatusCode == http.StatusSwitchingProtocols {
		x.splice(tunnel)
		return nil
	}
	x.relay(&plainReply{heardReader{x, reply.Body}}, reply)
	return nil
}

func isWithin(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(prefix, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// upload is a client's body on its way upstream. The transport reads it on a
// goroutine of its own, which must not touch fasthttp's buffers once the handler is done.
type upload struct {
	*exchange
	mu   sync.Mutex
	from io.Reader // nil once withdrawn
	left int64     // negative if unknown
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.bodyRead:
		return 0, io.EOF
	case u.from == nil:
		return 0, errors.New("the reply has begun")
	}
	u.silence.Reset(u.Limits.IdleTimeout)
	n, err := u.readClient(u.from, p)
	if u.left -= int64(n); u.left == 0 || u.left < 0 && errors.Is(err, io.EOF) {
		u.bodyRead = true
		u.conn.watch(u.cancel)
	} else if errors.Is(err, io.EOF) {
		err = errClientLeft
	}
	return n, err
}

func (u *upload) Close() error { return nil }

func (u *upload) withdraw() {
	for !u.mu.TryLock() {
		_ = u.conn.SetReadDeadline(time.Now()) // ends a Read that waits for the client
		time.Sleep(time.Millisecond)
	}
	defer u.mu.Unlock()
	u.from = nil
}

// splice joins the client to a WebSocket that the upstream has accepted.
func (x *exchange) splice(upstream io.ReadWriteCloser) {
	x.client.Response.Header.Set("Connection", "Upgrade")
	x.client.Response.Header.Set("Upgrade", "websocket")
	x.client.Hijack(func(client net.Conn) {
		var copies sync.WaitGroup
		copies.Go(func() {
			_, _ = io.Copy(upstream, client) // either side's end is the tunnel's
			_ = upstream.Close()
		})
		_, _ = io.Copy(client, upstream)
		x.conn.cut()
		copies.Wait()
	})
}
