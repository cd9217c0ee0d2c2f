package launch

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// aiderProviders are those of LiteLLM's whose API abridge speaks. The first of a row's variables that is set counts.
var aiderProviders = []struct {
	prefix    string
	variables []string
	usual     string
}{
	{"openai", []string{openAI.variable, openAI.alias}, openAI.usual},
	{"anthropic", []string{anthropic.alias, anthropic.variable}, anthropic.usual},
	{"openrouter", []string{"OPENROUTER_API_BASE"}, "https://openrouter.ai/api/v1"},
	{"deepseek", []string{"DEEPSEEK_API_BASE"}, "https://api.deepseek.com/beta"},
}

// aider takes each provider's base URL from a variable. Its .env files beat the environment, and --set-env beats those.
func aider(s *setup) {
	a := readAiderSettings(s)
	s.loaded = a.env
	var added []string
	prefix, _, prefixed := strings.Cut(a.Model, "/")
	served := !prefixed
	for _, p := range aiderProviders {
		e := endpoint{setting: p.variables[0], anthropic: p.prefix == "anthropic"}
		e.aside = p.prefix != "openai" && (!e.anthropic || s.keepsAnthropicApart(a.env.over))
		e.own = strings.TrimSuffix(cmp.Or(a.env.over(p.variables[0]), a.env.over(p.variables[len(p.variables)-1]), p.usual), "/v1/messages")
		if local := s.route(e); local != "" {
			added = append(added, e.setting+"="+local)
		}
		served = served || prefix == p.prefix
	}
	if !served {
		s.bypass("aider's models under %s/; if that server has an OpenAI-compatible API, name it in --upstream and use openai/MODEL", prefix)
	}

	if s.args.value("--set-env") == "" { // the flag would replace the config's list, and show its keys to other users
		list, _ := json.Marshal(slices.Concat(a.SetEnv, added)) // strings cannot fail
		s.env["AIDER_SET_ENV"] = string(list)
		return
	}
	for _, assignment := range added {
		s.args = s.args.withLast("--set-env", assignment)
	}
}

// aiderSettings has the keys of .aider.conf.yml, which are also its flags and, with AIDER_ before them, its variables.
type aiderSettings struct {
	Model        string    `yaml:"model"`
	OpenAIBase   string    `yaml:"openai-api-base"`
	OpenAIKey    string    `yaml:"openai-api-key"`
	AnthropicKey string    `yaml:"anthropic-api-key"`
	EnvFile      string    `yaml:"env-file"`
	SetEnv       oneOrMany `yaml:"set-env"`
	Keys         oneOrMany `yaml:"api-key"`

	env variables // as they are once aider has applied all of these
}

type oneOrMany []string

func (l *oneOrMany) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = oneOrMany{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

func readAiderSettings(s *setup) aiderSettings {
	a := aiderSettings{env: readDotenv(s.home, ".aider", "oauth-keys.env")}
	for _, folder := range []string{s.home, repositoryOf(s.dir), s.dir} {
		_ = yaml.Unmarshal([]byte(readText(filepath.Join(folder, ".aider.conf.yml"))), &a) // aider reports a bad file
		maps.Copy(a.env, readDotenv(folder, ".env"))
	}
	_ = yaml.Unmarshal([]byte(readText(s.args.value("-c", "--config"))), &a)

	variable := func(key string) string {
		return a.env.over("AIDER_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_")))
	}
	one := func(key, inFile string) string { return cmp.Or(s.args.value("--"+key), variable(key), inFile) }
	many := func(key string, inFile oneOrMany) oneOrMany {
		if given, _ := s.args.take("--" + key); len(given) > 0 {
			return given
		}
		_ = yaml.Unmarshal([]byte(variable(key)), &inFile)
		return inFile
	}
	maps.Copy(a.env, readDotenv(one("env-file", a.EnvFile)))
	a.Model, a.SetEnv = one("model", a.Model), many("set-env", a.SetEnv)
	for _, assignment := range a.SetEnv {
		name, value, _ := strings.Cut(assignment, "=")
		a.env[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for _, assignment := range many("api-key", a.Keys) {
		provider, key, _ := strings.Cut(assignment, "=")
		a.env[strings.ToUpper(provider)+"_API_KEY"] = key
	}
	for name, value := range map[string]string{
		openAI.alias: one("openai-api-base", a.OpenAIBase), "OPENAI_API_KEY": one("openai-api-key", a.OpenAIKey), "ANTHROPIC_API_KEY": one("anthropic-api-key", a.AnthropicKey),
	} {
		a.env[name] = cmp.Or(value, a.env.over(name))
	}
	return a
}
