// Package e2e runs the built abridge as real processes on loopback. A test that
// needs more than Go, or takes minutes, skips unless its variable is set.
package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"abridge/internal/redistest"
)

// Build compiles abridge and returns its path, or the one in ABRIDGE_TEST_BINARY.
func Build(t testing.TB) string {
	t.Helper()
	if built := os.Getenv("ABRIDGE_TEST_BINARY"); built != "" {
		return built
	}
	binary := filepath.Join(t.TempDir(), "abridge.exe") // Windows needs the suffix
	output, err := exec.Command("go", "build", "-o", binary, "abridge").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

// Process is a server that ends with its test. Its methods fail the test on
// error, so they are for the test's own goroutine.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Run starts cmd in an empty folder, and returns once readyURL answers 200.
func Run(t testing.TB, cmd *exec.Cmd, readyURL string) *Process {
	t.Helper()
	cmd.Dir = t.TempDir()
	p := &Process{t: t, cmd: cmd, log: filepath.Join(cmd.Dir, "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	require.NoError(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	require.NoError(t, log.Close())
	go func() {
		_ = cmd.Wait() // it ends by a signal
		close(p.exited)
	}()
	t.Cleanup(p.Stop)

	for deadline := time.After(time.Minute); ; {
		if _, err := get(readyURL); err == nil {
			return p
		}
		select {
		case <-p.exited:
			t.Fatalf("%s ended:\n%s", cmd.Path, p.Log())
		case <-deadline:
			t.Fatalf("%s is not ready:\n%s", cmd.Path, p.Log())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Stop lets the process end its own children, and kills it if that takes long.
func (p *Process) Stop() {
	if p.cmd.Process.Signal(os.Interrupt) == nil {
		select {
		case <-p.exited:
		case <-time.After(10 * time.Second):
		}
	}
	p.Kill()
}

// Kill ends the process without warning.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// Log is what the process has printed.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.log)
	require.NoError(p.t, err)
	return string(text)
}

// Resident returns the bytes that the process has in memory, and the most it has had.
func (p *Process) Resident() (now, peak float64) {
	if runtime.GOOS != "linux" {
		p.t.Skip("resident memory is read from Linux's /proc")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	require.NoError(p.t, err)
	return 1024 * p.figure(string(status), "VmRSS:"), 1024 * p.figure(string(status), "VmHWM:")
}

// figure is the number that follows label at the start of a line.
func (p *Process) figure(text, label string) float64 {
	_, rest, found := strings.Cut(text, "\n"+label)
	require.True(p.t, found, "no line starts with %q", label)
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(strings.Fields(line)[0], 64)
	require.NoError(p.t, err)
	return value
}

// Proxy is a running abridge.
type Proxy struct {
	*Process
	BaseURL  string // ends in /v1
	AdminURL string
}

// Start runs abridge with no config file and a new store. Each of settings is a
// variable, such as "ABRIDGE_SUMMARY_WAIT=1s"; none is inherited.
func Start(t testing.TB, binary, upstream string, settings ...string) *Proxy {
	t.Helper()
	listen, admin := FreeAddress(t), FreeAddress(t)
	cmd := exec.Command(binary, "--upstream", upstream, "--listen", listen)
	cmd.Env = slices.Concat(environWithout("ABRIDGE_"), []string{"XDG_DATA_HOME=" + t.TempDir(), "ABRIDGE_ADMIN_LISTEN=" + admin}, settings)
	return &Proxy{Run(t, cmd, "http://"+listen+"/readyz"), "http://" + listen + "/v1", "http://" + admin}
}

// Metric is the value of one series, written as /metrics writes it.
func (p *Proxy) Metric(series string) float64 {
	metrics, err := get(p.AdminURL + "/metrics")
	require.NoError(p.t, err)
	return p.figure(metrics, series+" ")
}

// LiveHeap is the bytes that an idle proxy holds on to. Nothing asks it to collect
// garbage, so it is scraped until it has done so often enough to empty its pools.
func (p *Proxy) LiveHeap() float64 {
	const collections = "go_gc_duration_seconds_count"
	for enough, deadline := p.Metric(collections)+3, time.Now().Add(3*time.Minute); p.Metric(collections) < enough; {
		require.True(p.t, time.Now().Before(deadline), "the proxy collects no garbage")
	}
	return p.Metric("go_memstats_next_gc_bytes") / (1 + p.Metric("go_gc_gogc_percent")/100)
}

// FreeAddress is a loopback address that nothing listens on now.
func FreeAddress(t testing.TB) string { return "127.0.0.1:" + redistest.FreePort(t) }

func environWithout(prefix string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, prefix) })
}

var probe = &http.Client{Timeout: time.Minute}

func get(url string) (string, error) { return read(probe.Get(url)) }

// read returns a reply's body, and an error unless it is whole and has status 200.
func read(reply *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		err = cmp.Or(err, fmt.Errorf("%s: %s", reply.Status, body))
	}
	return string(body), err
}
