// Package redistest runs real Redis servers on loopback for tests.
package redistest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Server is a redis-server that saves no data and ends with its test.
// Its methods fail the test on error, and are for one goroutine at a time.
type Server struct {
	Addr string // host:port, the same after a restart
	URL  string // redis://Addr

	t      testing.TB
	config string
	flags  []string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start returns a server that is ready. Each of config is a line of redis.conf,
// in which $PORT is the server's port; "--sentinel" runs a Sentinel instead.
// Without redis-server it skips the test, or fails it if CI=true.
func Start(t testing.TB, config ...string) *Server {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("redis-server is not installed, and CI must not skip the Redis tests")
		}
		t.Skip("redis-server is not installed")
	}
	port := FreePort(t)
	s := &Server{Addr: "127.0.0.1:" + port, t: t, config: filepath.Join(t.TempDir(), "redis.conf")}
	s.URL = "redis://" + s.Addr
	lines := []string{"bind 127.0.0.1", "port $PORT", `save ""`}
	for _, line := range config {
		if strings.HasPrefix(line, "--") {
			s.flags = append(s.flags, line)
		} else {
			lines = append(lines, line)
		}
	}
	text := strings.ReplaceAll(strings.Join(lines, "\n"), "$PORT", port)
	require.NoError(t, os.WriteFile(s.config, []byte(text+"\n"), 0o600))
	t.Cleanup(s.Stop)
	s.Start()
	return s
}

// FreePort returns a loopback port that nothing listens on now.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	_, port, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)
	return port
}

// Start runs a stopped server again, empty.
func (s *Server) Start() {
	s.t.Helper()
	require.Nil(s.t, s.cmd, "the server is already running")
	output := &startLog{ready: make(chan struct{})}
	cmd := exec.Command("redis-server", append([]string{s.config}, s.flags...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Dir(s.config), output, output
	require.NoError(s.t, cmd.Start())
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(exited)
	}()
	select {
	case <-output.ready:
		return
	case <-exited:
	case <-time.After(30 * time.Second):
	}
	s.Stop()
	s.t.Fatalf("redis-server did not start:\n%s", output.text)
}

// Stop kills the server, paused or not. It does nothing to a stopped one.
func (s *Server) Stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // it may have exited already
		<-s.exited
		s.cmd = nil
	}
}

// startLog closes ready once the server says that it listens. Dialling the
// port would not show whose it is.
type startLog struct {
	text  string
	ready chan struct{}
}

func (l *startLog) Write(p []byte) (int, error) {
	if !l.isReady() {
		if l.text += string(p); l.isReady() {
			close(l.ready)
		}
	}
	return len(p), nil
}

func (l *startLog) isReady() bool {
	return strings.Contains(l.text, "Ready to accept connections") || strings.Contains(l.text, "Sentinel ID is")
}
