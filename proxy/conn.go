package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// watchDelay spares quick replies the cost of watching for a client that leaves.
	watchDelay = 20 * time.Millisecond
	// lingerTime lets a client finish sending a body that was refused. Closing
	// on unread bytes would reset the connection before it has read why.
	lingerTime = 5 * time.Second
)

type clientListener struct {
	net.Listener
	server *Server
}

func (l clientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &clientConn{Conn: conn, server: l.server}
	l.server.conns.Store(c, nil)
	return c, nil
}

// clientConn adds what fasthttp lacks: it notices a client that leaves while it
// waits for a reply, and times out on silence instead of on a reply's length.
type clientConn struct {
	net.Conn
	server  *Server
	lingers atomic.Bool

	early     []byte    // read by the watcher, from the client's next request
	renewedAt time.Time // the write deadline

	mu      sync.Mutex
	timer   *time.Timer
	onLeave func(error)   // nil unless watching
	reading chan struct{} // open while the watcher reads
}

func (c *clientConn) Read(p []byte) (int, error) {
	if len(c.early) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.early)
	c.early = c.early[n:]
	return n, nil
}

func (c *clientConn) Write(p []byte) (int, error) {
	if idle := c.server.settings.Load().Limits.IdleTimeout; time.Since(c.renewedAt) > idle/16 {
		c.renewedAt = time.Now()
		_ = c.SetWriteDeadline(c.renewedAt.Add(idle + idle/16)) // Write reports a closed connection
	}
	return c.Conn.Write(p)
}

func (c *clientConn) Close() error {
	if c.lingers.Load() {
		if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
			_ = c.SetReadDeadline(time.Now().Add(lingerTime))
			_, _ = io.Copy(io.Discard, c.Conn)
		}
	}
	c.server.conns.Delete(c)
	return c.Conn.Close()
}

// cut ends the connection and whatever it waits for.
func (c *clientConn) cut() {
	_ = c.Conn.Close()
	c.leave()
}

func (c *clientConn) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.onLeave != nil {
		c.onLeave(errClientLeft)
	}
}

// watch calls onLeave if the client goes away before unwatch. The request must
// have been read to its end.
func (c *clientConn) watch(onLeave func(error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onLeave = onLeave
	if c.timer == nil {
		c.timer = time.AfterFunc(watchDelay, c.awaitLeaving)
	} else {
		c.timer.Reset(watchDelay)
	}
}

func (c *clientConn) awaitLeaving() {
	c.mu.Lock()
	if c.onLeave == nil || c.reading != nil {
		c.mu.Unlock()
		return
	}
	reading := make(chan struct{})
	c.reading = reading
	_ = c.SetReadDeadline(time.Time{})
	c.mu.Unlock()
	defer close(reading)

	var next [1]byte
	n, err := c.Conn.Read(next[:])
	c.early = append(c.early, next[:n]...)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.leave()
	}
}

func (c *clientConn) unwatch() {
	c.mu.Lock()
	reading := c.reading
	c.onLeave, c.reading = nil, nil
	if c.timer != nil {
		c.timer.Stop()
	}
	c.mu.Unlock()
	if reading != nil {
		_ = c.SetReadDeadline(time.Unix(1, 0))
		<-reading
		_ = c.SetReadDeadline(time.Time{})
	}
}
