package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	pt "abridge/internal/providertest"
)

// templateSlack allows for two servers' chat templates, and is less than any question.
const templateSlack = 16

func TestLlamaCppCarriesAChatThatFailsDirectly(t *testing.T) {
	binary := Build(t)
	eachFormat(t, func(t *testing.T, f pt.Format, stream bool) {
		llama, server := startLlama(t)
		chat := newScript(f, stream, 0, 200)
		answered, err := chat.play(t, llama+"/v1")
		require.ErrorContains(t, err, "exceeds the available context size")
		t.Logf("directly: turn %d is refused", answered+1)

		chat.playThrough(t, Start(t, binary, llama))
		assert.Zero(t, strings.Count(server.Log(), pt.Collision), "requests have collided in the window that the slots share")
	})
}

func TestOllamaDropsNothing(t *testing.T) {
	llama, _ := startLlama(t)
	binary := Build(t)
	for name, size := range map[string]struct{ past, turns int }{"from the start": {0, 200}, "long from the first request": {150, 10}} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, f pt.Format, stream bool) {
				ollama := startOllama(t)
				loaded, err := get(ollama + "/api/ps")
				require.NoError(t, err)
				require.JSONEq(t, `{"models":[]}`, loaded)

				tap := startTap(t, ollama)
				newScript(f, stream, size.past, size.turns).playThrough(t, Start(t, binary, tap.URL))
				requests, lost := tap.audit(t, llama)
				assert.GreaterOrEqual(t, requests, size.turns)
				assert.LessOrEqual(t, lost, templateSlack)
				t.Logf("%d requests, summary calls included: Ollama counted at most %d tokens fewer than llama.cpp", requests, lost)
			})
		})
	}

	for _, f := range pt.Formats {
		t.Run("but does when called directly/"+string(f), func(t *testing.T) {
			tap := startTap(t, startOllama(t))
			_, err := newScript(f, false, 150, 1).play(t, tap.URL+"/v1")
			require.NoError(t, err)
			_, lost := tap.audit(t, llama)
			assert.Greater(t, lost, templateSlack)
			t.Logf("directly: %d tokens are lost without an error", lost)
		})
	}
}

// script is a chat with a real model, and the input of testdata/chat.py.
type script struct {
	format    pt.Format
	Model     string       `json:"model"`
	Stream    bool         `json:"stream"`
	History   []pt.Message `json:"history"`
	Questions []string     `json:"questions"`
}

// newScript has past turns behind it, and then asks turns questions.
func newScript(f pt.Format, stream bool, past, turns int) script {
	dialogue := pt.Dialogue(1, past+turns)
	s := script{format: f, Model: "tiny", Stream: stream, History: dialogue[:1+2*past]}
	for i := len(s.History); i < len(dialogue); i += 2 {
		s.Questions = append(s.Questions, dialogue[i].Content)
	}
	return s
}

func (s script) play(t *testing.T, baseURL string) (answered int, err error) {
	if s.format == pt.Chat {
		return s.playInPython(t, baseURL)
	}
	request := pt.Request{Model: s.Model, Stream: s.Stream, MaxTokens: 16, Messages: slices.Clone(s.History)}
	for answered, question := range s.Questions {
		request.Messages = append(request.Messages, pt.User(question))
		// llama.cpp closes a connection after a stream without saying so.
		body, err := post(baseURL+s.format.Path(), request.In(s.format), append(s.format.Headers("unused"), "Connection", "close")...)
		if err != nil {
			return answered, err
		}
		reply, err := s.format.ReadReply(body)
		if err != nil {
			return answered, err
		}
		reply.Content = cmp.Or(reply.Content, "Yes.") // Messages allows no empty text, and Ollama skips it
		request.Messages = append(request.Messages, reply)
	}
	return len(s.Questions), nil
}

func (s script) playInPython(t *testing.T, baseURL string) (answered int, err error) {
	input, err := json.Marshal(s)
	require.NoError(t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "python3", "testdata/chat.py", baseURL)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(environWithout("OPENAI_"), "no_proxy=127.0.0.1"), bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &stderr)
	}
	return len(strings.Fields(string(output))), err
}

func (s script) playThrough(t *testing.T, proxy *Proxy) {
	answered, err := s.play(t, proxy.BaseURL)
	require.NoError(t, err, proxy.Log())
	require.Len(t, s.Questions, answered)
	all, fallbacks := proxy.compactions()
	t.Logf("through abridge: %d turns, %d compactions (%d by the model, %d by excerpts), %.0f waits, %.0f retries",
		answered, all, all-fallbacks, fallbacks, proxy.Metric("abridge_summary_wait_seconds_count"), proxy.Metric("abridge_retries_total"))
	logWarnings(t, proxy.Log())
}

func modelFile(t *testing.T) string {
	path, err := filepath.Abs(optIn(t, "ABRIDGE_TEST_GGUF", "a model file that speaks ChatML, with llama-server, ollama and a python3 that has openai on PATH"))
	require.NoError(t, err)
	return path
}

// startLlama runs one with its default slots, which share one window.
func startLlama(t *testing.T) (rootURL string, server *Process) {
	model, address := modelFile(t), FreeAddress(t)
	host, port, _ := strings.Cut(address, ":")
	cmd := exec.Command("llama-server", "-m", model, "--host", host, "--port", port, "-c", "4096", "-t", "1", "--jinja", "--offline")
	return "http://" + address, Run(t, cmd, "http://"+address+"/health")
}

// modelSettings give Ollama the ChatML template, as it reads none from the file,
// and one thread, since more of them crawl on a busy machine.
const modelSettings = `
PARAMETER num_thread 1
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
`

// startOllama runs one with default settings, which has the model but has not loaded it.
func startOllama(t *testing.T) (rootURL string) {
	home, address := t.TempDir(), FreeAddress(t)
	ollama := func(args ...string) *exec.Cmd {
		cmd := exec.Command("ollama", args...)
		cmd.Env = append(environWithout("OLLAMA_"), "HOME="+home, "OLLAMA_MODELS="+home, "OLLAMA_HOST="+address, "OLLAMA_NO_CLOUD=1")
		return cmd
	}
	Run(t, ollama("serve"), "http://"+address+"/api/version")
	recipe := filepath.Join(home, "Modelfile")
	require.NoError(t, os.WriteFile(recipe, []byte("FROM "+modelFile(t)+modelSettings), 0o600))
	output, err := ollama("create", "tiny", "-f", recipe).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return "http://" + address
}

// tap relays to a server unchanged, and notes each chat with the prompt tokens that the server reported.
type tap struct {
	*httptest.Server
	mu      sync.Mutex
	counted map[string]int // by the request, written as a chat
}

// promptTokens finds a reply's last count, as a stream of Messages begins with a guess.
var promptTokens = regexp.MustCompile(`(?s).*"(?:prompt|input)_tokens":(\d+)`)

func startTap(t *testing.T, server string) *tap {
	target, err := url.Parse(server)
	require.NoError(t, err)
	p := &tap{counted: map[string]int{}}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request, reply bytes.Buffer
		r.Body = teed(r.Body, &request)
		relay := httputil.NewSingleHostReverseProxy(target)
		relay.ModifyResponse = func(r *http.Response) error {
			r.Body = teed(r.Body, &reply)
			return nil
		}
		defer func() { // a client that leaves at the last event aborts the handler
			i := slices.IndexFunc(pt.Formats, func(f pt.Format) bool { return strings.HasSuffix(r.URL.Path, f.Path()) })
			if match := promptTokens.FindStringSubmatch(reply.String()); match != nil && i >= 0 {
				chat := pt.Request{Messages: pt.Formats[i].ReadRequest(request.Bytes()).Messages}
				p.mu.Lock()
				defer p.mu.Unlock()
				p.counted[string(chat.JSON())], _ = strconv.Atoi(match[1])
			}
		}()
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

func teed(body io.ReadCloser, to io.Writer) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, to), body}
}

// audit closes the tap and has llama.cpp count each request. It returns the most tokens that one has lost.
func (p *tap) audit(t *testing.T, llama string) (requests, lost int) {
	p.Close()
	for body, reported := range p.counted {
		rendered, err := post(llama+"/apply-template", []byte(body))
		require.NoError(t, err)
		text, err := sjson.SetBytes(nil, "content", gjson.Get(rendered, "prompt").Str)
		require.NoError(t, err)
		split, err := post(llama+"/tokenize", text)
		require.NoError(t, err)
		whole := int(gjson.Get(split, "tokens.#").Int())
		require.GreaterOrEqual(t, whole, reported-templateSlack, "the two servers' templates differ too much to compare")
		lost = max(lost, whole-reported)
	}
	return len(p.counted), lost
}
