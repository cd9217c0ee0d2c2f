package proxy_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/klauspost/compress/zstd"
	brrr "github.com/molecule-man/go-brrr"
	"github.com/stretchr/testify/assert"

	pt "abridge/internal/providertest"
)

var encodings = map[string]string{"gzip": "gzip", "deflate": "deflate", "brotli": "br", "zstd": "zstd"}

func encoded(encoding string, text []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "br":
		w, _ = brrr.NewWriter(&out, 1)
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "zstd":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	_, _ = w.Write(text) // a bytes.Buffer takes all
	_ = w.Close()
	return out.Bytes()
}

func TestCompressedRequestIsReadWithinTheLimit(t *testing.T) {
	each(t, encodings, func(t *testing.T, encoding string) {
		r := start(t, pt.Options{Window: window}, known, keys{"limits.max_body": "64KB"})
		assert.Equal(t, "new", r.chat(encoded(encoding, long), "Content-Encoding", encoding).compaction())
		assert.NotContains(t, r.forwarded().HTTP.Header, "Content-Encoding")
		refused(t, r.post(encoded(encoding, bytes.Repeat([]byte(" "), 128<<10)), "Content-Encoding", encoding), 413, "limits.max_body")
		refused(t, r.post(encoded(encoding, long)[:200], "Content-Encoding", encoding), 400, "")
	})
}

func TestCompressedReplyIsDecodedAndCounted(t *testing.T) {
	each(t, encodings, func(t *testing.T, encoding string) {
		r := start(t, on(func(c *pt.Call) bool { return len(c.Messages) > 0 }, func(w http.ResponseWriter, c *pt.Call) {
			reply := httptest.NewRecorder()
			c.Reply(reply, pt.Summary)
			w.Header().Set("Content-Encoding", encoding)
			say(w, reply.Header().Get("Content-Type"), string(encoded(encoding, reply.Body.Bytes())))
		}), known)
		for i, body := range [][]byte{helloStreamed, long} {
			a := r.chat(body, "Accept-Encoding", "gzip, deflate, br, zstd, dcb")
			assert.Contains(t, a.body, "Stand-in")
			assert.NotContains(t, a.header, "Content-Encoding")
			assert.Equal(t, "identity", r.forwarded().HTTP.Header.Get("Accept-Encoding"))
			assert.Equal(t, r.forwarded().Tokens, r.ended(i+1).Chat.Usage.Prompt)
		}
		assert.Contains(t, r.forwarded().Messages[0].Content, pt.Summary)
	})
}

func TestReplyThatIsNotDecodedKeepsItsEncoding(t *testing.T) {
	type kept struct{ path, encoding, body string }
	each(t, map[string]kept{
		"other path":       {"/v1/embeddings", "gzip", string(encoded("gzip", hello))},
		"unknown encoding": {chatURL, "novel", "\x01\x02"},
		"empty":            {chatURL, "gzip", ""},
	}, func(t *testing.T, c kept) {
		r := start(t, onPath(c.path, func(w http.ResponseWriter, _ *pt.Call) {
			w.Header().Set("Content-Encoding", c.encoding)
			say(w, "application/json", c.body)
		}))
		a := r.do("POST", c.path, hello)
		assert.Equal(t, c.body, a.body)
		assert.Equal(t, c.encoding, a.header.Get("Content-Encoding"))
	})
}
