package e2e

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

// agent is a real client, and the model that it is run with.
type agent struct {
	name, pkg string // pkg is its npm package
	model     string // empty for the client's default
	window    int
	read      func(path string) pt.ToolCall
	// command is what runs one prompt.
	command func(s *session, prompt string) []string
}

var agents = []agent{
	{"Claude Code", "@anthropic-ai/claude-code", "", 1_000_000, claudeRead, claudeCode},
	{"Claude Code", "@anthropic-ai/claude-code", "claude-sonnet-4-6", 200_000, claudeRead, claudeCode},
	{"Claude Code", "@anthropic-ai/claude-code", "local", 65_536, claudeRead, claudeCode},
	{"Codex", "@openai/codex", "", 922_000, codexScript, codex},
	{"Codex", "@openai/codex", "gpt-5.5", 922_000, codexCommand, codex},
	{"Codex", "@openai/codex", "local", 32_768, codexCommand, codex},
	{"AI SDK", "ai", "gpt-4o", 128_000, readFile, nodeScript("ai-sdk.ts")},
	{"AI SDK", "ai", "gpt-5", 272_000, readFile, nodeScript("ai-sdk.ts")},
	{"Agents SDK", "@openai/agents", "gpt-5", 272_000, readFile, nodeScript("agents-sdk.ts")},
	{"Agents SDK", "@openai/agents", "local", 32_768, readFile, nodeScript("agents-sdk.ts")},
	{"opencode", "opencode-ai", "local", 32_768, opencodeRead, opencode},
}

func TestRealAgentsOutliveTheWindow(t *testing.T) {
	modules := agentModules(t)
	binary := Build(t)
	eachAgent(t, modules, func(_ *testing.T, l *loop, client func(string) asker) { l.playThrough(binary, client) })
}

func TestRealAgentsFailOrCompactDirectly(t *testing.T) {
	eachAgent(t, agentModules(t), func(t *testing.T, l *loop, client func(string) asker) {
		err := l.play(client(l.BaseURL))
		l.mu.Lock()
		defer l.mu.Unlock()
		t.Logf("after %d requests, the largest of %d tokens: %d refusals for length, %d compactions by the client; %.300v", l.requests, l.largest, l.tooLong, l.ownCompactions, err)
		assert.Positive(t, l.tooLong+l.ownCompactions)
	})
}

// agentModules returns the node_modules folder that has the clients. They call home, so they are run only where they cannot.
func agentModules(t *testing.T) string {
	modules, err := filepath.Abs(optIn(t, "ABRIDGE_TEST_AGENTS", "a node_modules folder with real clients; see docs/clients.md"))
	require.NoError(t, err)
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, i := range interfaces {
		require.False(t, i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0, "%s is up: run this test with only loopback, under unshare -n", i.Name)
	}
	return modules
}

func eachAgent(t *testing.T, modules string, test func(t *testing.T, l *loop, client func(baseURL string) asker)) {
	for _, a := range agents {
		t.Run(a.name+"/"+cmp.Or(a.model, "default"), func(t *testing.T) {
			if _, err := os.Stat(filepath.Join(modules, a.pkg)); err != nil {
				t.Skipf("%s is not installed: %v", a.pkg, err)
			}
			l := startLoop(t, a.window, a.read)
			if a.name == "Claude Code" {
				l.opening = []pt.ToolCall{toolSearch}
			}
			test(t, l, func(baseURL string) asker {
				return (&session{agent: a, t: t, modules: modules, baseURL: baseURL, home: t.TempDir(), project: l.folder}).ask
			})
		})
	}
}

// session is an agent with a new home and a dummy key.
type session struct {
	agent
	t                               *testing.T
	modules, baseURL, home, project string
}

func (s *session) ask(prompt string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 20*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "env", s.command(s, prompt)...)
	cmd.Dir, cmd.WaitDelay = s.project, time.Second
	cmd.Env = []string{"HOME=" + s.home, "PATH=" + filepath.Join(s.modules, ".bin") + ":" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	ending := string(output[max(0, len(output)-1500):])
	if err != nil {
		err = fmt.Errorf("%w: %s", err, ending)
	}
	return ending, err
}

func (s *session) write(folder, name, text string) string {
	path := filepath.Join(folder, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// words splits a command line, and leaves it out unless it is wanted.
func words(wanted bool, line string) []string {
	if !wanted {
		return nil
	}
	return strings.Fields(line)
}

// rules are an instruction file that the user adds to between the two prompts.
func rules(prompt string) string {
	if prompt == followUp {
		return houseRule + "\n" + laterRule
	}
	return houseRule
}

// toolSearch has Claude Code load a deferred tool, which stays loaded only while its reference is in the history.
var toolSearch = pt.ToolCall{ID: "call_search", Type: "function", Function: pt.Function{Name: "ToolSearch", Arguments: `{"query":"select:NotebookEdit"}`}}

func claudeRead(path string) pt.ToolCall { return function("Read", `{"file_path":%q}`, path) }

func claudeCode(s *session, prompt string) []string {
	s.write(s.project, "CLAUDE.md", rules(prompt))
	return slices.Concat(
		[]string{"ANTHROPIC_BASE_URL=" + strings.TrimSuffix(s.baseURL, "/v1"), "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "claude", "-p", prompt},
		words(s.model != "", "--model "+s.model), words(prompt == followUp, "--continue"))
}

func codexCommand(path string) pt.ToolCall {
	return function("exec_command", `{"cmd":%q}`, "cat "+path)
}

func codexScript(path string) pt.ToolCall {
	call := function("exec", `text((await tools.exec_command({cmd: %q})).output)`, "cat "+path)
	call.Type = "custom"
	return call
}

func codex(s *session, prompt string) []string {
	s.write(s.project, "AGENTS.md", rules(prompt))
	s.write(s.home, ".codex/config.toml", fmt.Sprintf(`openai_base_url = %q
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, apps = false}
`, s.baseURL))
	return slices.Concat(words(true, "CODEX_API_KEY=dummy codex exec --skip-git-repo-check"),
		words(s.model != "", "--model "+s.model), words(prompt == followUp, "resume --last"), []string{prompt})
}

func opencodeRead(path string) pt.ToolCall { return function("read", `{"filePath":%q}`, path) }

func opencode(s *session, prompt string) []string {
	s.write(s.project, "AGENTS.md", houseRule)
	s.write(s.project, "opencode.json", fmt.Sprintf(`{"model":"openai/%s","provider":{"openai":{"options":{"baseURL":%q,"apiKey":"dummy"},"models":{%[1]q:{}}}}}`, s.model, s.baseURL))
	var quiet []string
	for _, feature := range strings.Fields("AUTOUPDATE MODELS_FETCH LSP_DOWNLOAD DEFAULT_PLUGINS SHARE") {
		quiet = append(quiet, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return slices.Concat(quiet, []string{"opencode", "run", prompt}, words(prompt == followUp, "--continue"))
}

// nodeScript runs a script of testdata, from a folder where it finds the modules.
func nodeScript(name string) func(*session, string) []string {
	return func(s *session, prompt string) []string {
		s.write(s.project, "AGENTS.md", houseRule)
		source, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(s.t, err)
		folder := s.t.TempDir()
		require.NoError(s.t, os.Symlink(s.modules, filepath.Join(folder, "node_modules")))
		return []string{"OPENAI_BASE_URL=" + s.baseURL, "OPENAI_API_KEY=dummy", "OPENAI_AGENTS_DISABLE_TRACING=1",
			"node", s.write(folder, name, string(source)), s.model, prompt}
	}
}
