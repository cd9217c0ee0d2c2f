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
	"abridge/proxy/provider"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// relayInPieces passes a provider's stream through in reads of the given sizes, used in turn.
func relayInPieces(t *testing.T, sent string, sizes []byte, hideUsage bool) (got string, prompt int) {
	x := &exchange{settings: &settings{Config: config.Default()}}
	x.ctx, x.cancel = context.WithCancelCause(t.Context())
	c := &chat{exchange: x, finished: true, route: route{api: provider.Chat}, grace: provider.Chat.Grace(0)}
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
	return out.String(), c.tally.Usage.Prompt
}

const (
	wordLine  = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n"
	usageLine = `data: {"choices":[],"usage":{"prompt_tokens":42}}` + "\n"
)

// usageEvents are the forms of an event that is hidden whole.
var usageEvents = []string{
	usageLine + "\n",
	"event: usage\n" + usageLine + "\n",
	"id: 7\nevent:usage\nretry: 10\n" + usageLine + "\n",
	"id\n: a comment\n" + usageLine + "event: usage\nid: 7\n\n",
}

func TestHiddenUsageLeavesOtherEventsAsTheyWereAtAnySplit(t *testing.T) {
	const named = "event: delta\nid: 1\n" + wordLine + "\n"
	const inTwoLines = `data: {"usage":{"prompt_tokens":42},` + "\n" + `data: "choices":[{}]}` + "\n\n"
	cases := map[string]string{
		wordLine + usageLine + "\n" + named:          wordLine + "\n" + named,
		wordLine + usageLine + "data: [DONE]\n":      wordLine + "data: [DONE]\n",
		usageLine + ": ping\nid: 7\n\n" + named:      ": ping\n" + named,
		named + inTwoLines:                           named + inTwoLines,
		named + "event: bare\n\nevent: unfinished\n": named + "event: bare\n\nevent: unfinished\n",
	}
	for _, usage := range usageEvents {
		cases[named+usage+wordLine+"\n"+named] = named + wordLine + "\n" + named
	}
	for sent, want := range cases {
		for _, newline := range []string{"\n", "\r\n"} {
			sent, want := strings.ReplaceAll(sent, "\n", newline), strings.ReplaceAll(want, "\n", newline)
			for size := range 256 {
				got, _ := relayInPieces(t, sent, []byte{byte(size)}, true)
				require.Equal(t, want, got, "in reads of %d bytes", size+1)
			}
		}
	}
}

func FuzzStreamIsRelayedWhateverItsPieces(f *testing.F) {
	const word = wordLine + "\n"
	f.Add(word, "data: [DONE]\n\n", []byte{0}, false)
	f.Add(": hi\r\n\r\n", "\r\ndata: [DONE]", []byte{2, 60}, true)
	f.Add("event: error\n"+`data: {"error":{"message":"no"}}`+"\n", "{", []byte{}, false)
	f.Add(`data: {"choices":[],"usage":{"prompt_tokens":1}}`+"\n\n"+word, "\n\n", []byte{7}, false)
	f.Add(word+"data: "+strings.Repeat("x", 2*maxLine)+"\n\n", word, []byte{255}, false)
	f.Add(strings.Repeat("id: 1\n", maxLine/3), "event: last", []byte{255, 9, 200}, false)

	f.Fuzz(func(t *testing.T, before, after string, sizes []byte, crlf bool) {
		usage := usageEvents[len(sizes)%len(usageEvents)]
		if before += "\n\n"; crlf {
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
