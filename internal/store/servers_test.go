package store

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"abridge/internal/redistest"
)

func admin(t testing.TB, server *redistest.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func startTLS(t testing.TB) string {
	donor := httptest.NewTLSServer(nil) // has a certificate for 127.0.0.1
	donor.Close()
	private, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "tls.pem")
	require.NoError(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600))
	server := redistest.Start(t, "port 0", "tls-port $PORT", "tls-auth-clients no", "requirepass hunter2",
		fmt.Sprintf("tls-cert-file %q", file), fmt.Sprintf("tls-key-file %q", file))
	return "rediss://:hunter2@" + server.Addr + "/2?ca_file=" + url.QueryEscape(file)
}

func startCluster(t testing.TB) (string, []*redistest.Server) {
	var nodes []*redistest.Server
	for i, slots := range [][2]int{{0, 5000}, {5001, 11000}, {11001, 16383}} {
		bus := redistest.FreePort(t)
		node := redistest.Start(t, "cluster-enabled yes", "cluster-port "+bus)
		nodes = append(nodes, node)
		require.NoError(t, admin(t, node).ClusterAddSlotsRange(t.Context(), slots[0], slots[1]).Err())
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, earlier := range nodes[:i] {
			require.NoError(t, admin(t, earlier).Do(t.Context(), "cluster", "meet", host, port, bus).Err())
		}
	}
	for _, node := range nodes {
		client := admin(t, node)
		require.Eventually(t, func() bool {
			return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		}, patience, tick)
	}
	return "redis+cluster://" + nodes[0].Addr + "?addr=" + nodes[1].Addr, nodes
}

func startSentinel(t testing.TB, master *redistest.Server) (string, *redistest.Server) {
	sentinel := redistest.Start(t, "--sentinel",
		"sentinel monitor main "+strings.Replace(master.Addr, ":", " ", 1)+" 1",
		"sentinel down-after-milliseconds main 1000")
	return "redis+sentinel://" + sentinel.Addr + "?master_name=main", sentinel
}

// link relays to a server, and holds back each piece of a reply for delay.
type link struct {
	url    string
	delay  atomic.Int64
	delays atomic.Int64 // how many more pieces to hold back
}

func startLink(t *testing.T, server *redistest.Server) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{url: "redis://" + listener.Addr().String()}
	var wg sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); wg.Wait() })
	wg.Go(func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			back, err := net.Dial("tcp", server.Addr)
			if err != nil {
				_ = front.Close()
				continue
			}
			wg.Go(func() { _, _ = io.Copy(back, front); _ = back.Close() })
			wg.Go(func() { _, _ = io.Copy(heldWriter{front, l}, back); _ = front.Close() })
		}
	})
	return l
}

func (l *link) hold(pieces int64, delay time.Duration) {
	l.delay.Store(int64(delay))
	l.delays.Store(pieces)
}

type heldWriter struct {
	to   io.Writer
	link *link
}

func (w heldWriter) Write(p []byte) (int, error) {
	if w.link.delays.Add(-1) >= 0 {
		time.Sleep(time.Duration(w.link.delay.Load()))
	}
	return w.to.Write(p)
}
