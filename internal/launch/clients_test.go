package launch

import (
	"encoding/base64"
	"testing"
)

const viaOpenAI, viaAnthropic = "http://via-api.openai.com/v1", "http://via-api.anthropic.com"

func both(openAIURL, anthropicURL string) texts {
	return texts{"OPENAI_BASE_URL": openAIURL, "ANTHROPIC_BASE_URL": anthropicURL}
}

func TestEachSDKKeepsItsOwnProvider(t *testing.T) {
	play(t, map[string]scene{
		"with nothing set": {command: "python a.py", sets: both(viaOpenAI, viaAnthropic), upstreams: []string{"https://api.openai.com/v1", "https://api.anthropic.com/v1"}},
		"with only OpenAI's URL": {command: "python a.py", env: "OPENAI_BASE_URL=https://router/api/v1/",
			sets: both("http://via-router/api/v1", viaAnthropic), upstreams: []string{"https://router/api/v1", "https://api.anthropic.com/v1"}},
		"with only Anthropic's URL": {command: "python a.py", env: "ANTHROPIC_BASE_URL=https://z/api/anthropic",
			sets: both(viaOpenAI, "http://via-z/api/anthropic"), upstreams: []string{"https://api.openai.com/v1", "https://z/api/anthropic/v1"}},
		"with a root and a /v1": {command: "node a.js", env: "OPENAI_BASE_URL=https://u:p@deep?k=1 ANTHROPIC_BASE_URL=https://z/v1",
			sets: both("http://via-deep", "http://via-z/v1"), upstreams: []string{"https://u:p@deep?k=1", "https://z/v1"}},
		"with LiteLLM's variable alone": {command: "python a.py", env: "OPENAI_API_BASE=https://router/v1",
			sets: texts{"OPENAI_API_BASE": "http://via-router/v1", "ANTHROPIC_BASE_URL": viaAnthropic}, says: "export OPENAI_BASE_URL"},
		"with a URL in a .env above": {command: "python a.py", files: texts{".env": "odd line\nexport OPENAI_BASE_URL='https://router/v1'"},
			sets: texts{"ANTHROPIC_BASE_URL": viaAnthropic}, says: ".env names a base URL"},
		"with a URL in a .env beside the script": {command: "python sub/a.py", files: texts{"project/sub/a.py": "", "project/sub/.env": "ANTHROPIC_BASE_URL=https://z"},
			sets: texts{"OPENAI_BASE_URL": viaOpenAI}, says: ".env names a base URL"},
		"with a bad URL": {command: "a", env: "OPENAI_BASE_URL=localhost:11434", sets: texts{"ANTHROPIC_BASE_URL": viaAnthropic}, says: "OPENAI_BASE_URL is not an http"},
	})
}

func TestANamedUpstreamGetsNoOtherProvidersKey(t *testing.T) {
	const named = "http://local/v1"
	play(t, map[string]scene{
		"with one key it serves both": {command: "a", upstream: named, env: "OPENAI_BASE_URL=https://old/v1 OPENAI_API_KEY=k ANTHROPIC_API_KEY=k",
			sets: both("http://via-local/v1", "http://via-local"), upstreams: []string{named}},
		"Anthropic's own key": {command: "a", upstream: named, files: texts{"project/.env": "ANTHROPIC_API_KEY=sk-ant-1"},
			sets: both("http://via-local/v1", viaAnthropic), says: "a key of their own"},
		"two keys": {command: "a", upstream: named, env: "OPENAI_API_KEY=k ANTHROPIC_AUTH_TOKEN=j ANTHROPIC_BASE_URL=https://z",
			sets: both("http://via-local/v1", "http://via-z"), says: "a key of their own"},
		"one vendor":       {command: "a", upstream: "https://api.openai.com/v1", sets: both(viaOpenAI, viaAnthropic)},
		"the other vendor": {command: "a", upstream: "https://api.anthropic.com/v1", sets: both(viaOpenAI, viaAnthropic)},
	})
}

func TestClaudeCode(t *testing.T) {
	const toZ = `{"env":{"ANTHROPIC_BASE_URL":"https://z/api"}}`
	const overridden = `--settings {"env":{"ANTHROPIC_BASE_URL":"http://via-z/api"}}`
	viaZ := texts{"ANTHROPIC_BASE_URL": "http://via-z/api"}
	play(t, map[string]scene{
		"by default":        {command: "/bin/claude -c", env: "OPENAI_BASE_URL=https://other", sets: texts{"ANTHROPIC_BASE_URL": viaAnthropic}},
		"behind a launcher": {command: "npx -y @anthropic-ai/claude-code@latest -c", files: texts{".claude/settings.json": toZ}, sets: viaZ, args: overridden + " -c"},
		"settings beat the environment": {command: "claude", env: "ANTHROPIC_BASE_URL=https://other", files: texts{".claude/settings.json": toZ},
			sets: viaZ, args: overridden, upstreams: []string{"https://z/api/v1"}},
		"the user's --settings are kept": {command: "claude --settings=z.json -- --settings", files: texts{"project/z.json": `{"model":"m","env":{"ANTHROPIC_BASE_URL":"https://z/api"}}`},
			sets: viaZ, args: `--settings {"model":"m","env":{"ANTHROPIC_BASE_URL":"http://via-z/api"}} -- --settings`},
		"settings that are turned off":  {command: "claude --setting-sources project", files: texts{".claude/settings.json": toZ}, sets: texts{"ANTHROPIC_BASE_URL": viaAnthropic}},
		"a project that is not trusted": {command: "claude", files: texts{"project/.claude/settings.json": toZ}, says: "trust"},
		"a project that is": {command: "claude", sets: viaZ, args: overridden,
			files: texts{"project/.claude/settings.local.json": toZ, ".claude.json": `{"projects":{"HOME/project":{"hasTrustDialogAccepted":true}}}`}},
		"on Bedrock":             {command: "claude", files: texts{".claude/settings.json": `{"env":{"CLAUDE_CODE_USE_BEDROCK":1}}`}, says: "CLAUDE_CODE_USE_BEDROCK"},
		"on Vertex":              {command: "claude", env: "CLAUDE_CODE_USE_VERTEX=true", says: "CLAUDE_CODE_USE_VERTEX"},
		"named, with a key":      {command: "claude", upstream: "https://z/api", env: "ANTHROPIC_AUTH_TOKEN=k", sets: viaZ, upstreams: []string{"https://z/api/v1"}},
		"named, with only login": {command: "claude", upstream: "https://z/v1", says: "would send your login to z"},
	})
}

func TestCodex(t *testing.T) {
	const chatGPT = `{"auth_mode":"chatgpt","OPENAI_API_KEY":"k","tokens":{}}`
	const providers = "model_provider = 'a'\n[model_providers]\na.base_url = 'https://a/v1'\nb.base_url = 'https://b/v1'"
	play(t, map[string]scene{
		"with a key": {command: "codex exec hi", env: "CODEX_API_KEY=k", files: texts{".codex/auth.json": chatGPT}, args: "-c openai_base_url=" + viaOpenAI + " exec hi"},
		"with a ChatGPT login": {command: "codex", env: "CODEX_API_KEY=k", files: texts{".codex/auth.json": chatGPT},
			args: "-c openai_base_url=http://via-chatgpt.com/backend-api/codex", upstreams: []string{"https://chatgpt.com/backend-api/codex"}},
		"with a login in the keyring": {command: "codex", files: texts{".codex/config.toml": `cli_auth_credentials_store = "keyring"`}, answer: "Logged in using ChatGPT",
			args: "-c openai_base_url=http://via-chatgpt.com/backend-api/codex"},
		"with an organization's login": {command: "codex", says: "region", files: texts{".codex/auth.json": `{"tokens":{"id_token":"e30.` +
			base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth":{"chatgpt_plan_type":"enterprise"}}`)) + `.x"}}`}},
		"named, with a ChatGPT login": {command: "codex", upstream: "https://a/v1", files: texts{".codex/auth.json": chatGPT}, says: "ChatGPT login to a"},
		"with no login":               {command: "codex", says: "not logged in"},
		"with a provider":             {command: "codex", files: texts{".codex/config.toml": providers}, args: "-c model_providers.a.base_url=http://via-a/v1"},
		"with a profile": {command: "codex -p x", files: texts{".codex/config.toml": providers, ".codex/x.config.toml": "model_provider = 'b'"},
			args: "-c model_providers.b.base_url=http://via-b/v1 -p x"},
		"with overrides": {command: "codex exec -c model_provider=b -- hi", files: texts{".codex/config.toml": providers},
			args: "exec -c model_provider=b -c model_providers.b.base_url=http://via-b/v1 -- hi"},
		"with Ollama":  {command: "codex --oss --local-provider ollama", sets: texts{"CODEX_OSS_BASE_URL": "http://via-localhost/v1"}},
		"with Bedrock": {command: "codex -c model_provider=amazon-bedrock", says: "amazon-bedrock"},
	})
}

func TestOpencode(t *testing.T) {
	const two = `{"model":"a/m","provider":{"a":{"options":{"baseURL":"https://a/v1"}},"anthropic":{"options":{"baseURL":"https://b/v1"}}}}`
	const logins = ".local/share/opencode/auth.json"
	vendors := func(overrides string) texts {
		sets := both(viaOpenAI, viaAnthropic+"/v1")
		if overrides != "" {
			sets[opencodeOverrides] = overrides
		}
		return sets
	}
	play(t, map[string]scene{
		"with no config": {command: "opencode", answer: "{}", sets: vendors("")},
		"with two providers": {command: "opencode", answer: two, env: opencodeOverrides + `={"share":"disabled"}`, sets: texts{"OPENAI_BASE_URL": viaOpenAI,
			opencodeOverrides: `{"share":"disabled","provider":{"a":{"options":{"baseURL":"http://via-a/v1"}},"anthropic":{"options":{"baseURL":"http://via-b/v1"}}}}`}},
		"named, for the chosen one alone": {command: "opencode", answer: two, upstream: "https://n/v1", sets: texts{"OPENAI_BASE_URL": viaOpenAI,
			opencodeOverrides: `{"provider":{"a":{"options":{"baseURL":"http://via-n/v1"}},"anthropic":{"options":{"baseURL":"http://via-b/v1"}}}}`}},
		"with one of its catalogue": {command: "opencode -m router/x/y", answer: "{}", files: texts{".cache/opencode/models.json": `{"router":{"api":"https://r/api/v1"}}`},
			sets: vendors(`{"provider":{"router":{"options":{"baseURL":"http://via-r/api/v1"}}}}`)},
		"with another API":                      {command: "opencode", answer: `{"provider":{"g":{"npm":"@ai-sdk/google","api":"https://g"}}}`, sets: vendors(""), says: "provider g"},
		"with a key for one that is not chosen": {command: "opencode", answer: "{}", files: texts{logins: `{"groq":{"type":"api"}}`}, sets: vendors(""), says: "provider groq"},
		"with a login":                          {command: "opencode", answer: "{}", files: texts{logins: `{"openai":{"type":"oauth"}}`}, sets: texts{"ANTHROPIC_BASE_URL": viaAnthropic + "/v1"}, says: "your login"},
		"if it cannot be asked":                 {command: "./opencode", says: "debug config` failed"},
	})
}

func TestAider(t *testing.T) {
	const others = `"ANTHROPIC_API_BASE=http://via-api.anthropic.com","OPENROUTER_API_BASE=http://via-openrouter.ai/api/v1","DEEPSEEK_API_BASE=http://via-api.deepseek.com/beta"]`
	via := func(host string) texts {
		return texts{"AIDER_SET_ENV": `["OPENAI_BASE_URL=http://via-` + host + `/v1",` + others}
	}
	play(t, map[string]scene{
		"by default":                 {command: "python -m aider", sets: via("api.openai.com")},
		"behind a launcher":          {command: "uv tool run --python 3.12 --from aider-chat aider", sets: via("api.openai.com")},
		".env beats the environment": {command: "aider", env: "OPENAI_API_BASE=https://a/v1", files: texts{"project/.env": "OPENAI_API_BASE=https://b/v1"}, sets: via("b")},
		"its config beats .env":      {command: "aider", files: texts{".aider.conf.yml": "openai-api-base: https://a/v1", "project/.env": "OPENAI_API_BASE=https://b/v1"}, sets: via("a")},
		"a flag beats its config":    {command: "aider --openai-api-base https://b/v1", files: texts{".aider.conf.yml": "openai-api-base: https://a/v1"}, sets: via("b")},
		"named, beside Anthropic":    {command: "aider --api-key anthropic=sk-ant-1", upstream: "https://n/v1", sets: via("n"), says: "a key of their own"},
		"with another provider":      {command: "aider --model gemini/x", sets: via("api.openai.com"), says: "gemini/"},
		"set-env in its config": {command: "aider", files: texts{"project/.aider.conf.yml": "set-env: OPENAI_BASE_URL=https://a/v1"},
			sets: texts{"AIDER_SET_ENV": `["OPENAI_BASE_URL=https://a/v1","OPENAI_BASE_URL=http://via-a/v1",` + others}},
		"set-env as a flag": {command: "aider --set-env OPENAI_API_BASE=https://a/v1", args: "--set-env OPENAI_API_BASE=https://a/v1 --set-env OPENAI_BASE_URL=http://via-a/v1 " +
			"--set-env ANTHROPIC_API_BASE=http://via-api.anthropic.com --set-env OPENROUTER_API_BASE=http://via-openrouter.ai/api/v1 --set-env DEEPSEEK_API_BASE=http://via-api.deepseek.com/beta"},
	})
}

func TestQwenCode(t *testing.T) {
	const models = `{"model":{"name":"m","baseUrl":"https://b/v1"}, // the second
		"modelProviders":{"openai":[{"id":"m","baseUrl":"https://a/v1"},{"id":"m","baseUrl":"https://b/v1"}]}}`
	overridden := func(host string) texts {
		return texts{qwenSystemDefaults: "none", qwenSystemSettings: `{"policy":1,"modelProviders":{"openai":[{"id":"m","baseUrl":"http://via-a/v1"},` +
			`{"id":"m","baseUrl":"http://via-` + host + `/v1"}]},"model":{"baseUrl":"http://via-` + host + `/v1"}}`}
	}
	listed, system := texts{".qwen/settings.json": models, "system.json": `{"policy":1}`}, qwenSystemSettings+"=../system.json "+qwenSystemDefaults+"=none"
	play(t, map[string]scene{
		"with a .env":          {command: "qwen", files: texts{".qwen/.env": "OPENAI_BASE_URL=https://a/v1", "project/.env": "OPENAI_BASE_URL=https://b/v1"}, sets: texts{"OPENAI_BASE_URL": "http://via-b/v1"}},
		"with a flag":          {command: "qwen hi --openai-base-url https://a/v1", args: "--openai-base-url http://via-a/v1 hi"},
		"with its own setting": {command: "qwen hi", files: texts{".qwen/settings.json": `{"security":{"auth":{"baseUrl":"https://a/v1"}}}`}, args: "--openai-base-url http://via-a/v1 hi"},
		"on DashScope": {command: "qwen", env: "OPENAI_BASE_URL=https://d.aliyuncs.com/v1",
			sets: texts{"OPENAI_BASE_URL": "http://via-d.aliyuncs.com/v1", "DASHSCOPE_PROXY_BASE_URL": "http://via-d.aliyuncs.com/v1"}},
		"with modelProviders":             {command: "qwen", env: system, files: listed, sets: overridden("b")},
		"named, for the chosen one alone": {command: "qwen", env: system, files: listed, upstream: "https://n/v1", sets: overridden("n")},
		"with an earlier run's address": {command: "qwen", env: system,
			files: texts{".qwen/settings.json": `{"model":{"name":"m","baseUrl":"http://127.0.0.1:9/v1"},"modelProviders":{"openai":[{"id":"m","baseUrl":"https://a/v1"}]}}`},
			sets:  texts{qwenSystemDefaults: "none", qwenSystemSettings: `{"modelProviders":{"openai":[{"id":"m","baseUrl":"http://via-a/v1"}]},"model":{"baseUrl":"http://via-a/v1"}}`}},
		"with no URL":        {command: "qwen", says: "no base URL"},
		"with its own login": {command: "qwen --auth-type qwen-subscription", says: "qwen-subscription"},
		"in a folder that may not be trusted": {command: "qwen", says: "trusts the folder",
			files: texts{".qwen/settings.json": `{"security":{"folderTrust":{"enabled":true}}}`, "project/.env": "OPENAI_BASE_URL=https://b/v1"}},
	})
}

func TestPiIsSaidToGoDirectly(t *testing.T) {
	play(t, map[string]scene{"pi": {command: "pi", says: "models.json"}})
}
