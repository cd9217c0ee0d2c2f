package proxy

import (
	"errors"
	"io"
	"net/http"
)

// heardReader reads the upstream's body, which counts as hearing from it.
type heardReader struct {
	x    *exchange
	from io.Reader
}

func (r heardReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err == nil {
		r.x.heard()
	} else if !errors.Is(err, io.EOF) {
		err = upstreamFailure(r.x.ctx, err)
	}
	return n, err
}

// plainReply is a body that is passed on unread.
type plainReply struct{ io.Reader }

func (r *plainReply) WriteTo(w io.Writer) (int64, error) {
	buffer := takeBuffer(16 << 10)
	defer buffer.free()
	return io.CopyBuffer(struct{ io.Writer }{w}, r.Reader, buffer.bytes[:cap(buffer.bytes)])
}

// relay hands the exchange on to a body that fasthttp writes after the handler
// has returned. An error from it breaks the connection, so a cut reply never looks whole.
func (x *exchange) relay(body io.WriterTo, reply *http.Response) {
	x.handedOn = true
	r, response := &relayed{x: x, body: body, upstream: reply.Body}, &x.client.Response
	r.unframed = reply.ContentLength < 0 && !x.client.Request.Header.IsHTTP11()
	response.ImmediateHeaderFlush = r.unframed || reply.ContentLength < 0 && x.event.Chat == nil
	response.SetBodyStream(r, int(reply.ContentLength))
	if r.unframed {
		response.Header.SetContentLength(0)
		response.Header.Del("Content-Length")
		response.SetConnectionClose()
	}
}

// relayed implements fasthttp.BodyWriterTo and fasthttp.ReadCloserWithError.
type relayed struct {
	x        *exchange
	body     io.WriterTo
	upstream io.Closer
	// unframed is set for an HTTP/1.0 client, whose body ends with the connection.
	// fasthttp would send it chunks, so it is told of an empty body and bypassed.
	unframed bool
}

func (r *relayed) SupportsBodyWriteTo() bool { return true }

// Read is required of a body stream, but fasthttp takes WriteTo in its place.
func (r *relayed) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (r *relayed) WriteTo(w io.Writer) (n int64, err error) {
	err = r.x.recovering(func() error {
		if !r.unframed {
			n, err = r.body.WriteTo(w)
		} else if _, err = r.body.WriteTo(r.x.conn); err != nil {
			r.x.conn.cut()
		}
		return err
	})
	return n, err
}

func (r *relayed) CloseWithError(err error) error {
	var upstreams *failure
	if err != nil && !errors.As(err, &upstreams) {
		err = errClientLeft
	}
	r.x.end(err)
	return r.upstream.Close()
}
