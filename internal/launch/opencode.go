package launch

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const opencodeOverrides = "OPENCODE_CONFIG_CONTENT"

// opencodePackages speak an API that abridge compacts. A provider that names none has the first.
var opencodePackages = []string{"@ai-sdk/openai-compatible", "@ai-sdk/openai", "@ai-sdk/anthropic", "@openrouter/ai-sdk-provider"}

// opencode has a base URL for each provider. It merges its config from many places, some remote, so it is asked for the result.
func opencode(s *setup) {
	if s.args.has("attach") || s.args.value("--attach") != "" {
		s.bypass("opencode attaches to a server that is running already; put `abridge run` before that one")
		return
	}
	o, err := readOpencodeSettings(s)
	if err != nil {
		s.bypass("`opencode debug config` failed (%v), so its providers are not known", err)
		return
	}
	// An entry for any other provider could change which model opencode picks.
	configured := slices.Sorted(maps.Keys(o.config.Get("provider").Map()))
	chosen := providerOf(cmp.Or(s.args.value("-m", "--model"), o.config.Get("model").Str))
	if chosen == "" && len(configured) == 1 {
		chosen = configured[0]
	}
	inUse := append([]string{cmp.Or(chosen, providerOf(o.recentModel))}, configured...)

	overrides, seen := parseJSON(os.Getenv(opencodeOverrides)).Raw, map[string]bool{"": true}
	for _, id := range slices.Concat(inUse, []string{"openai", "anthropic"}, slices.Sorted(maps.Keys(o.logins.Map()))) {
		if seen[id] {
			continue
		}
		seen[id] = true
		e := endpoint{setting: "the base URL of " + id, own: o.baseURL(id), aside: id != cmp.Or(chosen, "openai")}
		switch vendor, hasVariable := opencodeVendors[id]; {
		case o.logins.Get(gjson.Escape(id)+".type").Str == "oauth":
			s.bypass("opencode sends what it asks of %s with your login to an address of its own", id)
		case e.own == "" && hasVariable:
			e.setting, e.own = vendor.variable, cmp.Or(os.Getenv(vendor.variable), strings.TrimSuffix(vendor.usual, "/v1")+"/v1")
			s.routeVariable(e)
		case !slices.Contains(inUse, id):
			s.bypass("opencode's provider %s, unless you choose it with --model", id)
		case e.own == "" || !o.isCompactable(id):
			s.bypass("opencode's provider %s, for want of a base URL with an API that abridge speaks", id)
		default:
			if local := s.route(e); local != "" {
				overrides, _ = sjson.Set(overrides, "provider.:"+gjson.Escape(id)+".options.baseURL", local) // fails only for a bad path
				s.env[opencodeOverrides] = overrides
			}
		}
	}
}

// opencodeVendors are the providers that read a variable unless they are given a base URL.
var opencodeVendors = map[string]sdk{"openai": openAI, "anthropic": anthropic}

func providerOf(model string) string {
	provider, _, _ := strings.Cut(model, "/")
	return provider
}

type opencodeSettings struct {
	config, logins gjson.Result
	catalogue      gjson.Result // its copy of models.dev, which it has from its first run on
	recentModel    string
}

func readOpencodeSettings(s *setup) (opencodeSettings, error) {
	question := s.ask("debug", "config")
	if question.Dir = s.args.value("--dir"); len(s.args) > 0 && strings.ContainsAny(s.args[0], `./\`) && exists(s.args[0]) {
		question.Dir = s.args[0]
	}
	// In a file, since it exits before a pipe has taken a long answer.
	answer, err := os.Create(s.tempJSON(""))
	if err != nil {
		return opencodeSettings{}, err
	}
	question.Stdout = answer
	err = cmp.Or(question.Run(), answer.Close())
	folder := func(variable, usual string) string {
		return filepath.Join(cmp.Or(os.Getenv(variable), filepath.Join(s.home, usual)), "opencode")
	}
	return opencodeSettings{
		config:      readJSON(answer.Name()),
		logins:      readJSON(folder("XDG_DATA_HOME", ".local/share"), "auth.json"),
		catalogue:   readJSON(folder("XDG_CACHE_HOME", ".cache"), "models.json"),
		recentModel: readJSON(folder("XDG_STATE_HOME", ".local/state"), "model.json").Get("recent.0.providerID").Str,
	}, err
}

func (o opencodeSettings) provider(id string) layers {
	return layers{o.catalogue.Get(gjson.Escape(id)), o.config.Get("provider." + gjson.Escape(id))}
}

// baseURL is the one that all of a provider's models use, or empty.
func (o opencodeSettings) baseURL(id string) string {
	p := o.provider(id)
	base := p.get("options.baseURL").Str
	if base == "" && !slices.ContainsFunc(p, hasModelElsewhere) {
		base = p.get("api").Str
	}
	return os.ExpandEnv(base)
}

func hasModelElsewhere(provider gjson.Result) bool {
	return slices.ContainsFunc(provider.Get("models.@values").Array(), func(model gjson.Result) bool { return model.Get("provider.api").Exists() })
}

// isCompactable is false, too, for a URL in which opencode has hidden a secret.
func (o opencodeSettings) isCompactable(id string) bool {
	npm := cmp.Or(o.provider(id).get("npm").Str, opencodePackages[0])
	return slices.Contains(opencodePackages, npm) && id != "amazon-bedrock" && !strings.Contains(o.baseURL(id), "***")
}
