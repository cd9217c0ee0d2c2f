package service_test

import (
	"io"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"abridge/internal/config"
	"abridge/internal/providertest"
	"abridge/internal/redistest"
	"abridge/internal/service"
)

func TestMain(m *testing.M) {
	// fasthttp keeps one clock for the process, and a stopped server's janitor sleeps out its ten seconds.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"),
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*workerPool).Start.func2"))
}

var quiet = service.Options{Log: zap.NewNop()}

func load(t *testing.T, settings map[string]string) *config.Config {
	all := map[string]string{
		"listen": "127.0.0.1:0", "admin.listen": "127.0.0.1:0", "store.url": "memory://",
		"upstream.url": providertest.Start(t, providertest.Options{}).BaseURL,
	}
	maps.Copy(all, settings)
	cfg, err := config.Load("", all)
	require.NoError(t, err)
	return cfg
}

func call(t *testing.T, method, url, body string) string {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return string(answer)
}

func TestChatsReachTheAdminListener(t *testing.T) {
	s, err := service.Start(load(t, nil), quiet)
	require.NoError(t, err)
	chat := `{"model":"my-model","messages":[{"role":"user","content":"Hello"}]}`
	assert.Contains(t, call(t, "POST", s.BaseURL+"/chat/completions", chat), providertest.Answer)
	assert.Contains(t, call(t, "GET", s.DashboardURL+"metrics", ""), "my-model")
	require.NoError(t, s.Stop(t.Context()))
	assert.Empty(t, s.Failed)
}

func TestFailedStartNamesItsCauseAndHoldsNothing(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = taken.Close() }()
	for cause, spoil := range map[string]func(*config.Config){
		"--listen":     func(c *config.Config) { c.Listen = taken.Addr().String() },
		"admin.listen": func(c *config.Config) { c.Admin.Listen = taken.Addr().String() },
		"tls":          func(c *config.Config) { c.TLS = config.TLS{CertFile: "absent.pem", KeyFile: "absent.pem"} },
		"ca_file":      func(c *config.Config) { c.Upstream.CAFile = "absent.pem" },
	} {
		t.Run(cause, func(t *testing.T) {
			cfg := load(t, map[string]string{"listen": "127.0.0.1:" + redistest.FreePort(t), "store.url": "file://" + filepath.Join(t.TempDir(), "a.db")})
			spoiled := *cfg
			spoil(&spoiled)
			_, err := service.Start(&spoiled, quiet)
			require.ErrorContains(t, err, cause)

			s, err := service.Start(cfg, quiet)
			require.NoError(t, err, "the port and the file are free again")
			assert.NoError(t, s.Stop(t.Context()))
		})
	}
}

func TestReloadCannotPutAKeyOnAPublicListener(t *testing.T) {
	cfg := load(t, nil)
	s, err := service.Start(cfg, quiet)
	require.NoError(t, err)
	cfg.Listen = "0.0.0.0:8080" // as if it had been started there
	assert.ErrorContains(t, s.Reload(load(t, map[string]string{"upstream.api_key": "k"})), "client_keys")
	assert.NoError(t, s.Stop(t.Context()))
}
