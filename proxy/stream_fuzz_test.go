package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"abridge/internal/config"
)

// relayInPieces passes a provider's stream through in reads of the given sizes, used in turn.
func relayInPieces(t *testing.T, sent string, sizes []byte, hideUsage bool) (got string, prompt int) {
	x := &exchange{settings: &settings{Config: config.Default()}}
	x.ctx, x.cancel = context.WithCancelCause(t.Context())
	c := &chat{exchange: x, finished: true}
	if hideUsage {
		c.usageOption = "{}"
	}
	from, reads := strings.NewReader(sent), 0
	body := io.NopCloser(readerFunc(func(p []byte) (int, error) {
		if reads++; len(sizes) > 0 {
			p = p[:min(len(p), int(sizes[reads%len(sizes)])+1)]
		}
		return from.Read(p)
	}))
	r, err := c.readReply(&http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: body})
	require.NoError(t, err)
	var out bytes.Buffer
	_, err = r.WriteTo(&out)
	require.NoError(t, err)
	if x.silence != nil {
		x.silence.Stop()
	}
	return out.String(), c.report.Usage.Prompt
}

func FuzzStreamIsRelayedWhateverItsPieces(f *testing.F) {
	const word = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	f.Add(word, "data: [DONE]\n\n", []byte{0}, false)
	f.Add(": hi\r\n\r\n", "\r\ndata: [DONE]", []byte{2, 60}, true)
	f.Add("event: error\n"+`data: {"error":{"message":"no"}}`+"\n", "{", []byte{}, false)
	f.Add(`data: {"choices":[],"usage":{"prompt_tokens":1}}`+"\n\n"+word, "\n\n", []byte{7}, false)
	f.Add(word+"data: "+strings.Repeat("x", 2*maxLine)+"\n\n", word, []byte{255}, false)

	f.Fuzz(func(t *testing.T, before, after string, sizes []byte, crlf bool) {
		usage := `data: {"choices":[],"usage":{"prompt_tokens":42}}` + "\n\n"
		if before += "\n"; crlf {
			usage = strings.ReplaceAll(usage, "\n", "\r\n")
		}
		sent := before + usage + after
		got, _ := relayInPieces(t, sent, sizes, false)
		require.Equal(t, sent, got, "a client that asked for usage gets every byte")

		got, prompt := relayInPieces(t, sent, sizes, true)
		if !strings.Contains(before+after, `_tokens"`) {
			require.Equal(t, before+after, got)
			require.Equal(t, 42, prompt)
		} else if len(sent) <= maxLine {
			inOnePiece, _ := relayInPieces(t, sent, nil, true)
			require.Equal(t, inOnePiece, got)
		}
	})
}
