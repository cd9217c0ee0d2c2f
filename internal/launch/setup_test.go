package launch

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// printVariable makes the test binary a client that answers any question with that text.
const printVariable = "LAUNCH_TEST_PRINT"

func TestMain(m *testing.M) {
	if text := os.Getenv(printVariable); text != "" {
		fmt.Print(text)
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// scene is a user's machine, and what abridge should make of a command there. Nothing is
// opened: the proxy for https://host/v1 is written as via-host.
type scene struct {
	command, upstream string
	env               string            // assignments with spaces between
	files             map[string]string // from the home folder; the command runs in its "project"
	answer            string            // of the client, when asked

	upstreams []string
	sets      map[string]string // all variables that are added; a temporary file is shown by its content
	args      string            // likewise, if they change
	says      string            // part of the only warning, or of the error
}

func play(t *testing.T, scenes map[string]scene) {
	for name, c := range scenes {
		t.Run(name, func(t *testing.T) {
			var upstreams []string
			s := c.arrange(t, func(upstream *url.URL) (string, error) {
				upstreams = append(upstreams, upstream.String())
				return "via-" + upstream.Hostname(), nil
			})
			before := strings.Join(s.args, " ")
			s.reroute()
			s.exemptFromWebProxy()
			defer s.removeFiles()

			shown := func(text string) string {
				for _, file := range s.files {
					text = strings.ReplaceAll(text, file, readText(file))
				}
				return text
			}
			for name, value := range s.env {
				assert.Equal(t, c.sets[name], shown(value), name)
			}
			assert.Len(t, s.env, len(c.sets))
			assert.Equal(t, cmp.Or(c.args, before), shown(strings.Join(s.args, " ")))
			if c.upstreams != nil {
				assert.ElementsMatch(t, c.upstreams, slices.Compact(upstreams))
			}
			said := s.warnings
			if s.err != nil {
				said = append(said, s.err.Error())
			}
			if c.says == "" {
				assert.Empty(t, said)
			} else if assert.Len(t, said, 1) {
				assert.Contains(t, said[0], c.says)
			}
		})
	}
}

// arrange leaves nothing of the real environment.
func (c scene) arrange(t *testing.T, open opener) *setup {
	home := t.TempDir()
	program, err := os.Executable()
	require.NoError(t, err)
	for _, assignment := range os.Environ() {
		if name, _, _ := strings.Cut(assignment, "="); name != "" && !slices.Contains([]string{"SYSTEMROOT", "TMP", "TMPDIR"}, strings.ToUpper(name)) {
			t.Setenv(name, "")
		}
	}
	for _, assignment := range append(strings.Fields(c.env), "HOME="+home, "USERPROFILE="+home, printVariable+"="+c.answer) {
		name, value, _ := strings.Cut(assignment, "=")
		t.Setenv(name, value)
	}
	require.NoError(t, os.Mkdir(filepath.Join(home, "project"), 0o700))
	t.Chdir(filepath.Join(home, "project"))
	for name, content := range c.files {
		path := filepath.Join(home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "HOME/", filepath.ToSlash(home)+"/")), 0o600))
	}
	var named *url.URL
	if c.upstream != "" {
		named, err = url.Parse(c.upstream)
		require.NoError(t, err)
	}
	s := newSetup(t.Context(), strings.Fields(c.command), named, open)
	if c.answer != "" {
		s.program = append([]string{program}, s.program...)
	}
	return s
}

type texts = map[string]string

func TestAWebProxyIsNotUsedForLoopback(t *testing.T) {
	play(t, map[string]scene{
		"with no exceptions yet": {command: "claude", env: "https_proxy=http://web:3128",
			sets: texts{"ANTHROPIC_BASE_URL": "http://via-api.anthropic.com", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}},
		"with some in one case": {command: "claude", env: "ALL_PROXY=socks5://web no_proxy=.corp",
			sets: texts{"ANTHROPIC_BASE_URL": "http://via-api.anthropic.com", "NO_PROXY": ".corp,127.0.0.1", "no_proxy": ".corp,127.0.0.1"}},
		"with all excepted": {command: "claude", env: "HTTP_PROXY=http://web NO_PROXY=*", sets: texts{"ANTHROPIC_BASE_URL": "http://via-api.anthropic.com"}},
	})
}

func TestTheProxiesTakeTheClientsWebProxy(t *testing.T) {
	s := scene{command: "claude", env: "all_proxy=socks5://all"}.arrange(t, nil)
	s.loaded = variables{"HTTPS_PROXY": "http://from-settings"}
	s.adoptWebProxy()
	assert.Equal(t, "http://from-settings", os.Getenv("HTTPS_PROXY"))
	assert.Equal(t, "socks5://all", os.Getenv("HTTP_PROXY"))
}
