package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// claudeCode reads ANTHROPIC_BASE_URL. The "env" of its settings beats the environment, and --settings beats those.
func claudeCode(s *setup) {
	c := readClaudeSettings(s)
	all := slices.Concat(c.user, c.project, layers{c.flag, c.managed})
	env := all.env()
	e := endpoint{setting: anthropic.variable, own: cmp.Or(env.over(anthropic.variable), anthropic.usual), anthropic: true}
	hasKey := env.over("ANTHROPIC_API_KEY") != "" || env.over("ANTHROPIC_AUTH_TOKEN") != "" || all.get("apiKeyHelper").Exists()
	cloud := slices.IndexFunc(claudeClouds, func(name string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(env.over(name)))
	})
	_, inFiles := env[e.setting]
	s.loaded = slices.Concat(c.user, layers{c.flag, c.managed}).env()

	switch {
	case cloud >= 0:
		s.bypass("%s is set, and abridge does not speak that API", claudeClouds[cloud])
	case c.managed.Get("env." + e.setting).Exists():
		s.bypass("your organization's managed settings fix %s", e.setting)
	case c.project.env()[e.setting] != "" && !c.trusted && !s.redirects(e):
		s.bypass("this folder's .claude settings name a base URL, and Claude Code has yet to be told to trust them")
	case s.redirects(e) && !hasKey && !strings.Contains(e.own+"/", "://"+s.named.Host+"/"):
		s.refuse("Claude Code would send your login to %s; set ANTHROPIC_AUTH_TOKEN to the key for that (any text, if it needs none), "+
			"or name it in ANTHROPIC_BASE_URL if the login is meant for it", s.named.Host)
	case !inFiles && env["NO_PROXY"]+env["no_proxy"] == "":
		s.routeVariable(e)
	default:
		s.routeVariable(e)
		s.exemptFromWebProxy()
		settings := c.flag.Raw
		for name, value := range s.env {
			settings, _ = sjson.Set(settings, "env."+name, value) // fails only for a bad path
		}
		_, others := s.args.take("--settings")
		s.args = others.withFirst("--settings", s.tempJSON(settings))
	}
}

var claudeClouds = []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"}

type claudeSettings struct {
	user, project layers
	flag, managed gjson.Result
	trusted       bool // the project's settings apply from the start
}

func readClaudeSettings(s *setup) (c claudeSettings) {
	folder := os.Getenv("CLAUDE_CONFIG_DIR")
	state := readJSON(cmp.Or(folder, s.home), ".claude.json")
	sources := "user,project,local"
	if given, _ := s.args.take("--setting-sources"); len(given) > 0 {
		sources = given[len(given)-1]
	}
	if c.user = (layers{state}); strings.Contains(sources, "user") {
		c.user = append(c.user, readJSON(cmp.Or(folder, filepath.Join(s.home, ".claude")), "settings.json"))
	}
	if strings.Contains(sources, "project") && s.dir != s.home {
		c.project = append(c.project, readJSON(s.dir, ".claude", "settings.json"))
	}
	if strings.Contains(sources, "local") {
		c.project = append(c.project, readJSON(s.dir, ".claude", "settings.local.json"), readJSON(repositoryOf(s.dir), ".claude", "settings.local.json"))
	}
	flag := s.args.value("--settings")
	c.flag = parseJSON(cmp.Or(readText(flag), flag))
	c.managed = readJSON(onThisSystem("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`), "managed-settings.json")
	c.trusted = s.args.has("-p", "--print") || slices.ContainsFunc([]string{s.dir, repositoryOf(s.dir)}, func(dir string) bool {
		return state.Get("projects." + gjson.Escape(filepath.ToSlash(dir)) + ".hasTrustDialogAccepted").Bool()
	})
	return c
}
