package launch

import (
	"path/filepath"
	"slices"
	"strings"
)

// clients has what each known client needs, under the names of its program and of its package.
// Any other is taken for a program on the official SDKs.
var clients = []struct {
	names   []string
	reroute func(*setup)
}{
	{[]string{"claude", "claude-code"}, claudeCode},
	{[]string{"codex"}, codex},
	{[]string{"opencode", "opencode-ai"}, opencode},
	{[]string{"aider", "aider-chat"}, aider},
	{[]string{"qwen", "qwen-code"}, qwenCode},
	{[]string{"pi", "pi-coding-agent"}, pi},
}

// A launcher runs the package that is its first word but for verbs, flags and their values.
var (
	launchers     = []string{"npx", "npm", "bunx", "bun", "pnpx", "pnpm", "yarn", "uvx", "uv", "pipx", "poetry"}
	launcherVerbs = []string{"run", "exec", "dlx", "x", "tool"}
	flagsWithWord = []string{"-p", "--package", "--python", "--from", "--with", "--spec"}
)

func (s *setup) reroute() {
	for _, client := range clients {
		if slices.Contains(client.names, programName(s.program[len(s.program)-1])) {
			client.reroute(s)
			return
		}
	}
	officialSDKs(s)
}

// splitCommand parts the words that start a client from the client's own arguments.
func splitCommand(command []string) (program, args []string) {
	last := 0
	if name := programName(command[0]); slices.Contains(launchers, name) {
		last = packageIn(command)
	} else if strings.HasPrefix(name, "python") && len(command) > 2 && command[1] == "-m" {
		last = 2
	}
	return command[:last+1], slices.Clone(command[last+1:])
}

// packageIn is the position of what a launcher runs, or zero.
func packageIn(command []string) int {
	for i := 1; i < len(command); i++ {
		if !strings.HasPrefix(command[i], "-") && !slices.Contains(launcherVerbs, command[i]) && !slices.Contains(flagsWithWord, command[i-1]) {
			return i
		}
	}
	return 0
}

// programName is a path or a package without its folder, scope, version and Windows suffix.
func programName(word string) string {
	name, _, _ := strings.Cut(strings.ToLower(filepath.Base(word)), "@")
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func pi(s *setup) {
	s.bypass("pi takes its base URLs only from models.json; point one at `abridge serve`")
}
