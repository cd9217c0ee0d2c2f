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

// launchers run the package or module that their first word names.
var launchers = []string{"npx", "bunx", "pnpx", "uvx"}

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
		last = 1 + slices.IndexFunc(command[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	} else if strings.HasPrefix(name, "python") && len(command) > 2 && command[1] == "-m" {
		last = 2
	}
	return command[:last+1], slices.Clone(command[last+1:])
}

// programName is a path or a package without its folder, scope, version and Windows suffix.
func programName(word string) string {
	name, _, _ := strings.Cut(strings.ToLower(filepath.Base(word)), "@")
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func pi(s *setup) {
	s.bypass("pi takes its base URLs only from models.json; point one at `abridge serve`")
}
