package launch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"

	"abridge/internal/config"
)

// setup is a command that is being changed to go through proxies.
type setup struct {
	ctx     context.Context
	program []string // the client, after any launcher
	args    arguments
	env     map[string]string // what is added to the environment
	// loaded are variables that the client would load from its own files, and that bear on how it connects.
	loaded    variables
	dir, home string
	// named is the upstream that the user gave to abridge, or nil.
	named *url.URL
	open  opener

	files    []string // temporary ones
	warnings []string
	err      error // the first reason not to run
}

// opener returns the address of a proxy in front of upstream.
type opener func(upstream *url.URL) (address string, err error)

func newSetup(ctx context.Context, command []string, named *url.URL, open opener) *setup {
	s := &setup{ctx: ctx, env: map[string]string{}, named: named, open: open}
	s.program, s.args = splitCommand(command)
	s.dir, _ = os.Getwd() // without either, no file is found there
	s.home, _ = os.UserHomeDir()
	return s
}

// endpoint is one base URL of a client's.
type endpoint struct {
	setting string // what the user knows it as
	own     string // the URL that the client would use without abridge
	// anthropic is set for a client that adds the /v1 itself, as Anthropic's do.
	anthropic bool
	// aside is set if its key is not meant for the named upstream.
	aside bool
}

// redirects reports whether the named upstream takes an endpoint's place. One vendor's never takes the other's.
func (s *setup) redirects(e endpoint) bool {
	return s.named != nil && !e.aside && (!config.IsDefaultProvider(s.named) || e.anthropic == (s.named.Host == anthropicHost))
}

// route returns the URL to give the client in place of an endpoint's own, or nothing.
// It has the same path, so that what the client makes of that stays the same.
func (s *setup) route(e endpoint) string {
	upstream, err := url.Parse(strings.TrimRight(strings.TrimSpace(e.own), "/"))
	if s.redirects(e) {
		upstream = new(*s.named)
		if e.anthropic {
			upstream.Path, upstream.RawPath = strings.TrimSuffix(upstream.Path, "/v1"), strings.TrimSuffix(upstream.RawPath, "/v1")
		}
	} else if err != nil || upstream.Host == "" || upstream.Scheme != "http" && upstream.Scheme != "https" {
		s.bypass("%s is not an http:// or https:// URL", e.setting)
		return ""
	}
	path := upstream.EscapedPath()
	if e.anthropic && !strings.HasSuffix(path, "/v1") {
		upstream = upstream.JoinPath("/v1")
		upstream.Path = "/" + strings.TrimPrefix(upstream.Path, "/")
	}
	address, err := s.open(upstream)
	if s.err = cmp.Or(s.err, err); err != nil {
		return ""
	}
	return "http://" + address + path
}

// routeVariable routes an endpoint that the client reads from the variable e.setting.
func (s *setup) routeVariable(e endpoint) {
	if local := s.route(e); local != "" {
		s.env[e.setting] = local
	}
}

// bypass tells the user why some of the client's requests will go to its provider directly.
func (s *setup) bypass(reason string, values ...any) {
	s.warnings = append(s.warnings, "not through the proxy: "+fmt.Sprintf(reason, values...))
}

func (s *setup) refuse(reason string, values ...any) {
	s.err = cmp.Or(s.err, fmt.Errorf(reason, values...))
}

func (s *setup) environ() []string {
	environ := os.Environ()
	for name, value := range s.env {
		environ = append(environ, name+"="+value) // the last of a name counts
	}
	return environ
}

// tempJSON returns the path of a file that only this user can read, and that lasts as long as the client.
func (s *setup) tempJSON(content string) string {
	file, err := os.CreateTemp("", "abridge-*.json")
	if s.err = cmp.Or(s.err, err); err != nil {
		return ""
	}
	s.files = append(s.files, file.Name())
	_, err = file.WriteString(content)
	s.err = cmp.Or(s.err, err, file.Close())
	return file.Name()
}

func (s *setup) removeFiles() {
	for _, path := range s.files {
		_ = os.Remove(path) // the system clears that folder too
	}
}

// ask returns a command that has the client tell of its own settings.
func (s *setup) ask(words ...string) *exec.Cmd {
	return exec.CommandContext(s.ctx, s.program[0], slices.Concat(s.program[1:], words)...)
}
