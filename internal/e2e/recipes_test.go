package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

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

// claudeCodeWithSettings has its base URL in settings.json, which beats the environment.
func claudeCodeWithSettings(s *session, prompt string) []string {
	s.write(s.home, ".claude/settings.json", fmt.Sprintf(`{"env":{"ANTHROPIC_BASE_URL":%q}}`, strings.TrimSuffix(s.baseURL, "/v1")))
	return claudeCode(s, prompt)[1:]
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

func opencode(s *session, prompt string) []string { return opencodeWith("openai", s, prompt) }

// opencodeOnChat has a provider that opencode does not know, and so takes for one of chat completions.
func opencodeOnChat(s *session, prompt string) []string { return opencodeWith("other", s, prompt) }

func opencodeWith(provider string, s *session, prompt string) []string {
	s.write(s.project, "AGENTS.md", houseRule)
	s.write(s.project, "opencode.json", fmt.Sprintf(`{"model":"%s/%s","provider":{%[1]q:{"options":{"baseURL":%[3]q,"apiKey":"dummy"},"models":{%[2]q:{}}}}}`, provider, s.model, s.baseURL))
	var quiet []string
	for _, feature := range strings.Fields("AUTOUPDATE MODELS_FETCH LSP_DOWNLOAD DEFAULT_PLUGINS SHARE") {
		quiet = append(quiet, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return slices.Concat(quiet, []string{"OPENAI_BASE_URL=" + s.baseURL, "ANTHROPIC_BASE_URL=" + s.baseURL, "opencode", "run", prompt}, words(prompt == followUp, "--continue"))
}

// nodeScript runs a script of testdata, from a folder where it finds the modules.
func nodeScript(name string) func(*session, string) []string {
	return func(s *session, prompt string) []string {
		s.write(s.project, "AGENTS.md", houseRule)
		source, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(s.t, err)
		folder := s.t.TempDir()
		require.NoError(s.t, os.Symlink(s.modules, filepath.Join(folder, "node_modules")))
		return []string{"OPENAI_BASE_URL=" + s.baseURL, "ANTHROPIC_BASE_URL=" + s.baseURL, "OPENAI_API_KEY=dummy", "OPENAI_AGENTS_DISABLE_TRACING=1",
			"node", s.write(folder, name, string(source)), s.model, prompt}
	}
}

func piRead(path string) pt.ToolCall { return function("read", `{"path":%q}`, path) }

func pi(s *session, prompt string) []string {
	return slices.Concat(piWith(s), []string{"-p", prompt}, words(prompt == followUp, "--continue"))
}

func piWith(s *session) []string {
	s.write(s.project, "AGENTS.md", houseRule)
	s.write(s.home, ".pi/agent/models.json",
		fmt.Sprintf(`{"providers":{"abridge":{"baseUrl":%q,"api":"openai-completions","apiKey":"dummy","models":[{"id":%q}]}}}`, s.baseURL, s.model))
	return words(true, "PI_OFFLINE=1 PI_TELEMETRY=0 pi --model abridge/"+s.model)
}

func qwenRead(path string) pt.ToolCall { return function("read_file", `{"file_path":%q}`, path) }

const qwenQuiet = `"privacy":{"usageStatisticsEnabled":false},"general":{"enableAutoUpdate":false}`

func qwenCode(s *session, prompt string) []string {
	s.write(s.home, ".qwen/settings.json", "{"+qwenQuiet+"}")
	return append([]string{"OPENAI_BASE_URL=" + s.baseURL, "OPENAI_MODEL=" + s.model}, qwenAsk(s, prompt)...)
}

// qwenCodeListed has its model in modelProviders, as its own /auth leaves it.
func qwenCodeListed(s *session, prompt string) []string {
	s.write(s.home, ".qwen/settings.json", fmt.Sprintf(`{%s,"security":{"auth":{"selectedType":"openai"}},"model":{"name":%q,"baseUrl":%q},
		"modelProviders":{"openai":[{"id":%[2]q,"baseUrl":%[3]q,"envKey":"OPENAI_API_KEY"}]}}`, qwenQuiet, s.model, s.baseURL))
	return qwenAsk(s, prompt)
}

func qwenAsk(s *session, prompt string) []string {
	s.write(s.project, "QWEN.md", houseRule)
	return slices.Concat([]string{"OPENAI_API_KEY=dummy", "QWEN_CODE_MODELS_DEV_REFRESH=off", "qwen", prompt}, words(prompt == followUp, "--continue"))
}

// pythonScript runs a loop on the official SDK for an API.
func pythonScript(api pt.Format) func(*session, string) []string {
	return func(s *session, prompt string) []string {
		s.write(s.project, "AGENTS.md", houseRule)
		script, err := filepath.Abs("testdata/sdk.py")
		require.NoError(s.t, err)
		return []string{"OPENAI_BASE_URL=" + s.baseURL, "OPENAI_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + strings.TrimSuffix(s.baseURL, "/v1"), "ANTHROPIC_API_KEY=dummy",
			"python3", script, string(api), s.model, prompt}
	}
}
