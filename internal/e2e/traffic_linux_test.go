package e2e

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

// goText is a few megabytes of real English and code: the source of Go's own net packages.
func goText(b *testing.B) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(b, err)
	var text strings.Builder
	for _, pattern := range []string{"net/http/*.go", "net/*.go", "runtime/*.go"} {
		files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", pattern))
		require.NoError(b, err)
		for _, file := range files {
			source, err := os.ReadFile(file)
			require.NoError(b, err)
			text.Write(bytes.ReplaceAll(source, []byte("// "), nil))
		}
	}
	return text.String()
}

// hanText is a megabyte of sentences of random Han characters, some far commoner than others.
func hanText() string {
	random := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 10, 3000)
	var text strings.Builder
	for n := 1; text.Len() < mb; n++ {
		if text.WriteRune(rune(0x4E00 + random.Uint64())); n%18 == 0 {
			text.WriteString("。")
		}
	}
	return text.String()
}

// chatOf is a request's JSON up to its last message: about size bytes of text, in exchanges of 2 KB at most.
func chatOf(text string, size int) []byte {
	messages := []pt.Message{pt.System("You explain code.")}
	for step := min(size, 2*kb); size > 0; size, text = size-step, text[step:] {
		messages = append(messages, pt.User("Please explain this. "+text[:step/4]), pt.Assistant(text[step/4:step]))
	}
	return bytes.TrimSuffix(pt.Request{Model: "m", Messages: messages}.JSON(), []byte("]}"))
}

var asked atomic.Int64

// asking ends a chat with a question never sent before, and with more fields.
func asking(chat []byte, fields string) []byte {
	questions := []string{"When does the client follow a redirect", "How is a cookie's domain checked", "What closes an idle connection", "这一丁七万是什么"}
	n := asked.Add(1)
	return fmt.Appendf(chat[:len(chat):len(chat)], `,{"role":"user","content":"%s, %d?"}]%s}`, questions[n%4], n, fields)
}

// quickUpstream reads requests without parsing them, and answers at once.
func quickUpstream(b *testing.B) *pt.Provider {
	return pt.Start(b, pt.Options{Raw: func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":50}`, min(size/4, 900_000))
		if r.URL.Query().Has("stream") {
			for range 48 {
				pt.Send(w, firstWord)
			}
			pt.Send(w, `{"choices":[],`+usage+`}`, "[DONE]")
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%q},"finish_reason":"stop"}],%s}`, pt.Summary, usage)
	}})
}
