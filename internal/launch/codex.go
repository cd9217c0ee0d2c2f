package launch

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const chatGPTBackend = "https://chatgpt.com/backend-api/codex"

// codexLocal has the usual URLs of the providers that --oss chooses from.
var codexLocal = map[string]string{"ollama": "http://localhost:11434/v1", "lmstudio": "http://localhost:1234/v1"}

// codex takes the base URL of its model_provider from config.toml, which -c overrides. It ignores OPENAI_BASE_URL.
func codex(s *setup) {
	home := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(s.home, ".codex"))
	settings := readCodexSettings(s, home)
	provider := cmp.Or(settings.get("model_provider").Str, "openai")
	if s.args.has("--oss") {
		provider = cmp.Or(s.args.value("--local-provider"), settings.get("oss_provider").Str, "that --oss will choose")
	}
	entry := "model_providers." + gjson.Escape(provider)
	e := endpoint{setting: "model_providers." + provider + ".base_url", own: settings.get(entry + ".base_url").Str}
	usesLogin := provider == "openai" || settings.get(entry+".requires_openai_auth").Bool() && !settings.get(entry+".env_key").Exists()
	var login string
	if usesLogin {
		login = codexLogin(s, home, settings)
	}
	if provider == "openai" {
		usual := map[string]string{"chatgpt": chatGPTBackend, "apikey": openAI.usual}[login]
		e = endpoint{setting: "openai_base_url", own: cmp.Or(settings.get("openai_base_url").Str, usual)}
	}

	switch {
	case s.args.has("--remote", "--cloud", "cloud"):
		s.bypass("this Codex session runs elsewhere")
	case codexLocal[provider] != "" && os.Getenv("CODEX_OSS_PORT") == "":
		s.routeVariable(endpoint{setting: "CODEX_OSS_BASE_URL", own: cmp.Or(os.Getenv("CODEX_OSS_BASE_URL"), codexLocal[provider])})
	case s.redirects(e) && login == "chatgpt" && !strings.Contains(e.own+"/", "://"+s.named.Host+"/"):
		s.refuse("Codex would send your ChatGPT login to %s; log in with the key for that, or make it a model_provider in Codex's config.toml", s.named.Host)
	case e.own == chatGPTBackend && !s.redirects(e) && mayBeRegional(home):
		s.bypass("behind any proxy Codex would not keep to your workspace's region; if it has none, give --upstream %s", chatGPTBackend)
	case e.own == "" && provider == "openai" && !s.redirects(e):
		s.bypass("Codex is not logged in, and its provider depends on how it will be; run it again afterwards")
	case e.own == "" && provider != "openai":
		s.bypass("no base_url was found for Codex's provider %s", provider)
	default:
		if local := s.route(e); local != "" {
			s.args = withCodexSetting(s.args, e.setting, local)
		}
	}
}

// withCodexSetting leaves the value unquoted, which Codex takes as a string, and cmd.exe does not mangle.
func withCodexSetting(args arguments, key, value string) arguments {
	if args.value("-c", "--config") != "" {
		return args.withLast("-c", key+"="+value)
	}
	return args.withFirst("-c", key+"="+value)
}

// readCodexSettings leaves out a project's own file, in which Codex does not let providers be set.
func readCodexSettings(s *setup, home string) layers {
	settings := layers{parseTOML(readText("/etc/codex/config.toml"))}
	if !s.args.has("--ignore-user-config") {
		settings = append(settings, parseTOML(readText(filepath.Join(home, "config.toml"))))
	}
	if profile := cmp.Or(s.args.value("-p", "--profile"), settings.get("profile").Str); profile != "" {
		settings = append(settings, settings.get("profiles."+gjson.Escape(profile)), parseTOML(readText(filepath.Join(home, profile+".config.toml"))))
	}
	overrides, _ := s.args.take("-c", "--config")
	for _, override := range overrides {
		layer := parseTOML(override)
		if key, value, _ := strings.Cut(override, "="); layer.Raw == "{}" {
			literal, _ := sjson.Set("{}", strings.TrimSpace(key), strings.TrimSpace(value)) // Codex reports a bad key
			layer = gjson.Parse(literal)
		}
		settings = append(settings, layer)
	}
	return settings
}

// parseTOML returns an empty object for text that is not valid.
func parseTOML(text string) gjson.Result {
	var table map[string]any
	if toml.Unmarshal([]byte(text), &table) != nil {
		return parseJSON("")
	}
	encoded, _ := json.Marshal(table) // fails only for a NaN
	return parseJSON(string(encoded))
}

// codexLogin returns chatgpt, apikey or nothing.
func codexLogin(s *setup, home string, settings layers) string {
	auth := readJSON(home, "auth.json")
	switch store := settings.get("cli_auth_credentials_store").Str; {
	case os.Getenv("CODEX_API_KEY") != "" && s.args.has("exec", "e", "review"):
		return "apikey"
	case store == "keyring" || store == "auto":
		status, _ := s.ask("login", "status").CombinedOutput() // it fails if there is no login
		if strings.Contains(string(status), "ChatGPT") {
			return "chatgpt"
		} else if strings.Contains(string(status), "API key") {
			return "apikey"
		}
	case auth.Get("auth_mode").Str == "apikey", !auth.Get("auth_mode").Exists() && auth.Get("OPENAI_API_KEY").Str != "":
		return "apikey"
	case auth.Get("tokens").IsObject():
		return "chatgpt"
	}
	return ""
}

// mayBeRegional reports whether a ChatGPT login is to an organization's workspace, whose requests Codex may route to one region.
func mayBeRegional(home string) bool {
	_, rest, _ := strings.Cut(readJSON(home, "auth.json").Get("tokens.id_token").Str, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(encoded) // a bad token names no plan
	plan := gjson.GetBytes(claims, gjson.Escape("https://api.openai.com/auth")+".chatgpt_plan_type").Str
	return !slices.Contains([]string{"", "free", "go", "plus", "pro", "prolite", "team"}, plan)
}
