package proxy

import (
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brrr "github.com/molecule-man/go-brrr"
)

// maxZstdWindow is the most that a decoder sets aside at a sender's word (RFC 9659).
const maxZstdWindow = 8 << 20

var errUnknownEncoding = fail(http.StatusUnsupportedMediaType, "bad_encoding", "the Content-Encoding is none of gzip, deflate, br and zstd")

// decoder undoes a Content-Encoding. Closing it leaves from open.
func decoder(encoding string, from io.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return io.NopCloser(from), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(from)
	case "deflate":
		return zlib.NewReader(from)
	case "br":
		return io.NopCloser(brrr.NewReader(from)), nil
	case "zstd":
		frames, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return frames.IOReadCloser(), nil
	}
	return nil, errUnknownEncoding
}
