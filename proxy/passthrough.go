package proxy

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"
)

// passThrough relays a request that is not a chat, and holds neither body.
func (x *exchange) passThrough() error {
	if x.bodyRead.Load() {
		x.conn.watch()
		return x.pass(nil, 0)
	}
	sent := x.clientBody()
	body := &upload{exchange: x, from: sent}
	x.cleanUp = body.await
	return x.pass(body, sent.left)
}

// passUnread relays a body that the proxy has begun to read, and cannot compact.
func (x *exchange) passUnread(b *chatBody) error {
	body := &upload{exchange: x, from: io.MultiReader(bytes.NewReader(b.bytes), b.rest)}
	x.cleanUp = func() {
		body.await()
		b.release()
	}
	return x.pass(body, b.size)
}

func (x *exchange) mayBorrowKey() bool {
	_, below := x.settings.upstream.locate(x.method, x.path)
	return isInference(x.method, below) || x.isListed(x.settings.Upstream.KeyPaths, below)
}

func (x *exchange) wantsWebSocket() bool {
	return bytes.EqualFold(x.client.Request.Header.Peek("Upgrade"), []byte("websocket"))
}

// pass sends the request on with a body, whose length is negative if unknown, and relays the reply unread.
func (x *exchange) pass(body io.ReadCloser, length int) error {
	path, _ := x.settings.upstream.locate(x.method, x.path)
	lend := x.mayBorrowKey()
	// A client's own key may go on in place of ours, but not one that is for this proxy.
	if !lend && x.settings.upstream.holdsKey && len(x.settings.clientKeys) > 0 {
		return fail(http.StatusForbidden, "key_not_lent", "the configured key is sent only to inference paths; upstream.key_paths adds others")
	}
	r := x.settings.upstream.request(x.method, path, x.query, x.header, lend)
	if x.wantsWebSocket() {
		r.Header["Connection"], r.Header["Upgrade"] = []string{"Upgrade"}, []string{string(x.client.Request.Header.Peek("Upgrade"))}
	}
	r.Body, r.ContentLength = body, int64(length)
	reply, err := x.send(r.WithContext(x.ctx)) //nolint:bodyclose // relay or splice takes it over
	if err != nil {
		return err
	}
	x.copyHead(reply)
	if tunnel, ok := reply.Body.(io.ReadWriteCloser); ok && reply.StatusCode == http.StatusSwitchingProtocols {
		x.splice(tunnel)
		return nil
	}
	x.relay(&plainReply{heardReader{x, reply.Body}}, reply)
	return nil
}

// splice joins the client to a WebSocket that the upstream has accepted.
func (x *exchange) splice(upstream io.ReadWriteCloser) {
	x.client.Response.Header.Set("Connection", "Upgrade")
	x.client.Response.Header.Set("Upgrade", "websocket")
	x.conn.tunnel = upstream // fasthttp skips the hijack if the connection is to close
	x.client.Hijack(func(client net.Conn) {
		var copies sync.WaitGroup
		copies.Go(func() {
			_, _ = io.Copy(upstream, client) // either side's end is the tunnel's
			_ = upstream.Close()
		})
		_, _ = io.Copy(client, upstream)
		_ = x.conn.Close()
		copies.Wait()
	})
}
