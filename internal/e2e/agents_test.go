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
	name, pkg string // pkg is its npm package, or "import" and its Python module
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
	{"Claude Code with settings", "@anthropic-ai/claude-code", "local", 65_536, claudeRead, claudeCodeWithSettings},
	{"Codex", "@openai/codex", "", 922_000, codexScript, codex},
	{"Codex", "@openai/codex", "gpt-5.5", 922_000, codexCommand, codex},
	{"Codex", "@openai/codex", "local", 32_768, codexCommand, codex},
	{"AI SDK", "ai", "gpt-4o", 128_000, readFile, nodeScript("ai-sdk.ts")},
	{"AI SDK", "ai", "gpt-5", 272_000, readFile, nodeScript("ai-sdk.ts")},
	{"Agents SDK", "@openai/agents", "gpt-5", 272_000, readFile, nodeScript("agents-sdk.ts")},
	{"Agents SDK", "@openai/agents", "local", 32_768, readFile, nodeScript("agents-sdk.ts")},
	{"opencode", "opencode-ai", "local", 32_768, opencodeRead, opencode},
	{"opencode on chat", "opencode-ai", "local", 32_768, opencodeRead, opencodeOnChat},
	piAgent,
	{"Qwen Code", "@qwen-code/qwen-code", "local", 65_536, qwenRead, qwenCode},
	{"Qwen Code with modelProviders", "@qwen-code/qwen-code", "local", 65_536, qwenRead, qwenCodeListed},
	{"Python chat", "import openai", "local", 20_000, readFile, pythonScript(pt.Chat)},
	{"Python Responses", "import openai", "local", 20_000, readFile, pythonScript(pt.Responses)},
	{"Python Messages", "import anthropic", "local", 20_000, readFile, pythonScript(pt.Messages)},
}

var piAgent = agent{"pi", "@earendil-works/pi-coding-agent", "local", 32_768, piRead, pi}

func TestRealAgentsOutliveTheWindow(t *testing.T) {
	modules, binary := agentModules(t), Build(t)
	eachAgent(t, modules, agents, func(l *loop, s *session) { l.playThrough(binary, s.at) })
}

// Each client is set up for the provider itself, and each of its two prompts is a run of its own.
func TestRealAgentsUnderRun(t *testing.T) {
	modules, binary := agentModules(t), Build(t)
	served := slices.DeleteFunc(slices.Clone(agents), func(a agent) bool { return a.model != "local" || a.name == piAgent.name })
	eachAgent(t, modules, served, func(l *loop, s *session) {
		s.runner = binary
		err := l.play(s.at(l.BaseURL))
		l.judge(err, s.runLog())
	})
}

func TestRealAgentsFailOrCompactDirectly(t *testing.T) {
	eachAgent(t, agentModules(t), agents, func(l *loop, s *session) {
		err := l.play(s.at(l.BaseURL))
		l.mu.Lock()
		defer l.mu.Unlock()
		l.t.Logf("after %d requests, the largest of %d tokens: %d refusals for length, %d compactions by the client; %.300v", l.requests, l.largest, l.tooLong, l.ownCompactions, err)
		assert.Positive(l.t, l.tooLong+l.ownCompactions)
	})
}

// agentModules returns the node_modules folder that has the clients. They call home, so they are run only where they cannot.
func agentModules(t *testing.T) string {
	modules, err := filepath.Abs(optIn(t, "ABRIDGE_TEST_AGENTS", "a node_modules folder with real clients; see CONTRIBUTING.md"))
	require.NoError(t, err)
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, i := range interfaces {
		require.False(t, i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0, "%s is up: run this test with only loopback, under unshare -n", i.Name)
	}
	return modules
}

func eachAgent(t *testing.T, modules string, agents []agent, test func(*loop, *session)) {
	for _, a := range agents {
		t.Run(a.name+"/"+cmp.Or(a.model, "default"), func(t *testing.T) {
			skipUnlessInstalled(t, modules, a.pkg)
			l := startLoop(t, a.window, a.read)
			if strings.HasPrefix(a.name, "Claude Code") {
				l.opening = []pt.ToolCall{toolSearch}
			}
			test(l, &session{agent: a, t: t, modules: modules, home: t.TempDir(), project: l.folder})
		})
	}
}

func skipUnlessInstalled(t *testing.T, modules, pkg string) {
	_, err := os.Stat(filepath.Join(modules, pkg))
	if strings.HasPrefix(pkg, "import ") {
		err = exec.Command("python3", "-c", pkg).Run()
	}
	if err != nil {
		t.Skipf("%s: it is not installed: %v", pkg, err)
	}
}

// session is an agent with a new home and a dummy key.
type session struct {
	agent
	t                               *testing.T
	modules, baseURL, home, project string
	runner                          string // the abridge whose `run` starts the client, if any
}

func (s *session) at(baseURL string) asker {
	s.baseURL = baseURL
	return func(prompt string) (string, error) { return finish(s.prepare(s.command(s, prompt))) }
}

// prepare takes a command line that starts with its variables.
func (s *session) prepare(line []string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), 20*time.Minute)
	s.t.Cleanup(cancel)
	if s.runner != "" {
		line = slices.Insert(line, slices.IndexFunc(line, func(word string) bool { return !strings.Contains(word, "=") }), s.runner, "run", "--")
	}
	cmd := exec.CommandContext(ctx, "env", line...)
	cmd.Dir, cmd.WaitDelay = s.project, time.Second
	cmd.Env = []string{"HOME=" + s.home, "PATH=" + filepath.Join(s.modules, ".bin") + ":" + os.Getenv("PATH")}
	return cmd
}

// finish runs a command, and returns the end of its output.
func finish(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	ending := string(output[max(0, len(output)-1500):])
	if err != nil {
		err = fmt.Errorf("%w: %s", err, ending)
	}
	return ending, err
}

func (s *session) runLog() string {
	log, err := os.ReadFile(filepath.Join(s.home, ".local/share/abridge/run.log"))
	require.NoError(s.t, err)
	return string(log)
}

func (s *session) write(folder, name, text string) string {
	path := filepath.Join(folder, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
