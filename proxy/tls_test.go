package proxy_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	pt "abridge/internal/providertest"
	"abridge/internal/service"
)

// certificate makes one for loopback and provider.test, and a file that holds it and its key.
func certificate(t *testing.T) (*tls.Certificate, string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"provider.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "both.pem")
	require.NoError(t, os.WriteFile(file, both, 0o600))
	pair, err := tls.X509KeyPair(both, both)
	require.NoError(t, err)
	return &pair, file
}

func TestTLSUpstreamIsTrustedOnlyWithItsCA(t *testing.T) {
	t.Parallel()
	pair, file := certificate(t)
	up := pt.Start(t, pt.Options{Window: window, Record: true, Certificate: pair})
	refused(t, startBefore(t, up, known).post(hello), http.StatusBadGateway, "certificate")

	r := startBefore(t, up, keys{"upstream.ca_file": file})
	a := r.chat(streamed(pt.Dialogue(1, 2*longChat)))
	assert.True(t, strings.HasSuffix(a.body, event("[DONE]")))
	assert.Contains(t, r.forwarded().Messages[0].Content, pt.Summary)
	assert.Equal(t, 2, r.forwarded().HTTP.ProtoMajor)
}

func TestTLSListenerStreamsAndNoticesAClientLeave(t *testing.T) {
	t.Parallel()
	pair, file := certificate(t)
	g := newGate()
	r := start(t, g.streams(), keys{"tls.cert_file": file, "tls.key_file": file})
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	r.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}

	stream, _ := r.open(chatURL, helloStreamed)
	_, other := r.open(chatURL, helloStreamed)
	require.NoError(t, other.Close())
	receive(t, g.left)
	close(g.opened)
	all, err := io.ReadAll(stream)
	require.NoError(t, err)
	assert.Equal(t, event(word, "[DONE]"), string(all))
	r.chat(hello) // on the connection whose watcher was interrupted
}

// childUpstream makes the test binary run a proxy, set up by its environment, until its input ends.
const childUpstream = "PROXY_TEST_UPSTREAM"

func serveAsChild(upstream string) {
	cfg, err := load(upstream, known, keys{"store.url": os.Getenv("ABRIDGE_STORE_URL")})
	if err != nil {
		log.Fatal(err)
	}
	running, err := service.Start(cfg, service.Options{Log: zap.NewNop()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.TrimSuffix(running.BaseURL, "/v1"))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// startChild runs a proxy in a process of its own, and returns a way to kill it.
func startChild(t *testing.T, upstream string, environment ...string) (r *rig, kill func()) {
	ctx, cancel := context.WithCancel(t.Context())
	child := exec.CommandContext(ctx, os.Args[0])
	child.Env, child.Stderr = append(environment, childUpstream+"="+upstream), os.Stderr
	_, err := child.StdinPipe()
	require.NoError(t, err)
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	kill = func() { cancel(); _ = child.Wait() }
	t.Cleanup(kill)
	origin, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	origin = strings.TrimSpace(origin)
	return &rig{t: t, origin: origin, addr: strings.TrimPrefix(origin, "http://"), client: &http.Client{Transport: &http.Transport{}, Timeout: patience}}, kill
}

// Go reads HTTPS_PROXY once in a process, and ignores it for loopback hosts.
func TestUpstreamIsReachedThroughHTTPSProxy(t *testing.T) {
	t.Parallel()
	pair, file := certificate(t)
	up := pt.Start(t, pt.Options{Certificate: pair})
	asked := make(chan string, 10)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
		asked <- call.Method + " " + call.Host
		to, err := net.Dial("tcp", up.Listener.Addr().String())
		if !assert.NoError(t, err) {
			return
		}
		if from, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
			_, _ = io.WriteString(from, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(to, from); _ = to.Close() }()
			_, _ = io.Copy(from, to)
			_ = from.Close()
		}
	}))
	t.Cleanup(gateway.Close)

	r, _ := startChild(t, "https://provider.test/v1", "HTTPS_PROXY="+gateway.URL, "ABRIDGE_UPSTREAM_CA_FILE="+file, "ABRIDGE_STORE_URL=memory://")
	assert.Contains(t, r.chat(hello).body, pt.Answer)
	assert.Equal(t, "CONNECT provider.test:443", receive(t, asked))
}
