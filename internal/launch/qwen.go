package launch

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const qwenSystemSettings, qwenSystemDefaults = "QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"

// qwenCode takes a base URL from the model's entry in modelProviders, which only system settings
// override, or else from a flag, a variable or security.auth.
func qwenCode(s *setup) {
	q := readQwenSettings(s)
	login := cmp.Or(s.args.value("--auth-type"), q.all.get("security.auth.selectedType").Str, "openai")
	switch {
	case !qwenSpeaks(login):
		s.bypass("Qwen Code's login, %s, has an address of its own", login)
		return
	case q.inDoubt:
		s.bypass("this folder's settings name a base URL, which Qwen Code uses only if it trusts the folder")
		return
	}
	listed := q.routeModels(s)

	flag, others := s.args.take("--openai-base-url")
	e := endpoint{setting: openAI.variable, anthropic: login == "anthropic", aside: listed}
	if e.anthropic {
		e.setting = anthropic.variable
	}
	e.own = cmp.Or(s.args.value("--openai-base-url"), q.env.under(e.setting), os.Expand(q.all.get("security.auth.baseUrl").Str, q.env.under))
	if e.own == "" && !s.redirects(e) {
		if !listed {
			s.bypass("no base URL was found for Qwen Code's model; set %s", e.setting)
		}
		return
	}
	local := s.route(e)
	q.vouchForDashScope(s, e, local)
	switch {
	case local == "":
	case len(flag) > 0 || e.own != q.env.under(e.setting): // the programs that Qwen Code runs would inherit a variable
		s.args = others.withFirst("--openai-base-url", local)
	default:
		s.env[e.setting] = local
	}
}

func qwenSpeaks(protocol string) bool {
	return slices.Contains([]string{"openai", "openai-responses", "anthropic"}, protocol)
}

// vouchForDashScope keeps Qwen Code's cache markers, which it sends only to hosts that it knows.
// In Responses that variable is also a default URL, which could draw another provider's key.
func (q qwenSettings) vouchForDashScope(s *setup, e endpoint, local string) {
	const variable = "DASHSCOPE_PROXY_BASE_URL"
	usesResponses := strings.Contains(q.all.get("modelProviders").Raw, "responses")
	if strings.Contains(e.own, ".aliyuncs.com/") && !s.redirects(e) && !usesResponses && s.env[variable] == "" {
		s.env[variable] = local
	}
}

type qwenSettings struct {
	all              layers // the last is the system's
	env              variables
	system, defaults string // paths
	// inDoubt is set if a project's base URL counts only once the user trusts its folder.
	inDoubt bool
}

func readQwenSettings(s *setup) (q qwenSettings) {
	home := cmp.Or(strings.Replace(os.Getenv("QWEN_HOME"), "~/", s.home+"/", 1), filepath.Join(s.home, ".qwen"))
	q.system = cmp.Or(os.Getenv(qwenSystemSettings),
		filepath.Join(onThisSystem("/etc/qwen-code", "/Library/Application Support/QwenCode", `C:\ProgramData\qwen-code`), "settings.json"))
	q.defaults = cmp.Or(os.Getenv(qwenSystemDefaults), filepath.Join(filepath.Dir(q.system), "system-defaults.json"))
	defaults, user, project, system := readJSON(q.defaults), readJSON(home, "settings.json"), readJSON(s.dir, ".qwen", "settings.json"), readJSON(q.system)
	q.all = layers{defaults, user, project, system}

	q.env = q.all.env()
	maps.Copy(q.env, readDotenv(s.home, ".env"))
	maps.Copy(q.env, readDotenv(home, ".env"))
	nearest := variables{}
	for _, folder := range slices.Backward(upwards(s.dir)) {
		for _, file := range []string{filepath.Join(folder, ".env"), filepath.Join(folder, ".qwen", ".env")} {
			if exists(file) && folder != s.home {
				nearest = readDotenv(file)
			}
		}
	}
	maps.Copy(q.env, nearest)
	namesURL := strings.Contains(strings.ToLower(project.Raw), "url") || nearest[openAI.variable]+nearest[anthropic.variable] != ""
	q.inDoubt = namesURL && layers{defaults, user, system}.get("security.folderTrust.enabled").Bool()
	return q
}

// routeModels overrides modelProviders, and reports whether the chosen model is among them.
func (q qwenSettings) routeModels(s *setup) (listed bool) {
	providers := q.all.get("modelProviders")
	if len(providers.Map()) == 0 {
		return false
	}
	chosen, chosenURL := s.args.value("-m", "--model"), ""
	if chosen == "" {
		chosen, chosenURL = cmp.Or(q.all.get("model.name").Str, q.env.under("OPENAI_MODEL")), q.all.get("model.baseUrl").Str
	}
	// /model under an earlier run has saved that run's address. Qwen Code then takes the first of the name.
	isStale := !strings.Contains(providers.Raw, chosenURL) && strings.HasPrefix(chosenURL, "http://"+loopback)
	// sjson fails only for a bad path.
	overrides, _ := sjson.SetRaw(q.all[len(q.all)-1].Raw, "modelProviders", providers.Raw)
	for id, models := range providers.ForEach {
		protocol := cmp.Or(q.all.get("providerProtocol."+gjson.Escape(id.Str)).Str, id.Str)
		for i, model := range models.Array() {
			name, own := model.Get("id").Str, os.Expand(model.Get("baseUrl").Str, q.env.under)
			forChat := !model.Get("imageOnly").Bool() && !model.Get("realtimeOnly").Bool()
			if own == "" || !forChat || !qwenSpeaks(protocol) {
				continue
			}
			isChosen := name == chosen && (own == chosenURL || (chosenURL == "" || isStale) && !listed)
			listed = listed || name == chosen
			e := endpoint{setting: "the baseUrl of " + name, own: own, anthropic: protocol == "anthropic", aside: !isChosen}
			local := s.route(e)
			if local == "" {
				continue
			}
			if isChosen {
				q.vouchForDashScope(s, e, local)
			}
			overrides, _ = sjson.Set(overrides, fmt.Sprintf("modelProviders.%s.%d.baseUrl", gjson.Escape(id.Str), i), local)
			if isChosen && chosenURL != "" {
				overrides, _ = sjson.Set(overrides, "model.baseUrl", local)
			}
		}
	}
	s.env[qwenSystemSettings], s.env[qwenSystemDefaults] = s.tempJSON(overrides), q.defaults
	return listed
}
