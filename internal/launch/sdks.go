package launch

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"abridge/internal/config"
)

const anthropicHost = "api.anthropic.com"

// sdk is the variables by which a vendor's libraries find it.
type sdk struct {
	variable string // of the official SDKs
	alias    string // of LiteLLM and LangChain
	usual    string
}

var (
	openAI    = sdk{"OPENAI_BASE_URL", "OPENAI_API_BASE", "https://api.openai.com/v1"}
	anthropic = sdk{"ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "https://" + anthropicHost}
)

// officialSDKs serves a program of which nothing is known, not even whether it loads a .env file.
func officialSDKs(s *setup) {
	files, dotenv := s.nearbyDotenvs(), variables{}
	for _, file := range slices.Backward(files) {
		maps.Copy(dotenv, readDotenv(file))
	}
	for _, vendor := range []sdk{openAI, anthropic} {
		e := endpoint{anthropic: vendor == anthropic, aside: vendor == anthropic && s.keepsAnthropicApart(dotenv.under)}
		rival := slices.IndexFunc(files, func(file string) bool {
			set := readDotenv(file)
			return set[vendor.variable] != "" || set[vendor.alias] != ""
		})
		if e.setting, e.own = vendor.alias, os.Getenv(vendor.alias); e.own != "" {
			s.routeVariable(e)
		}
		// The usual URL would beat one that the program finds by itself, and get the key for that.
		switch e.setting, e.own = vendor.variable, cmp.Or(os.Getenv(vendor.variable), vendor.usual); {
		case os.Getenv(vendor.variable) != "" || s.redirects(e):
			s.routeVariable(e)
		case os.Getenv(vendor.alias) != "":
			s.bypass("what ignores %s; export %s as well", vendor.alias, vendor.variable)
		case rival >= 0:
			s.bypass("%s names a base URL that this program may or may not use; export %s to say which", files[rival], vendor.variable)
		default:
			s.routeVariable(e)
		}
	}
}

// nearbyDotenvs lists the files that libraries look for: upwards from the working folder, or from a script.
func (s *setup) nearbyDotenvs() (files []string) {
	folders := upwards(s.dir)
	for _, word := range slices.Concat(s.program, s.args) {
		if script, err := filepath.Abs(word); err == nil && exists(script) {
			folders = append(folders, upwards(filepath.Dir(script))...)
		}
	}
	files, _ = s.args.take("--env-file")
	for _, folder := range folders {
		files = append(files, filepath.Join(folder, ".env.local"), filepath.Join(folder, ".env"))
	}
	return files
}

// keepsAnthropicApart reports whether a client of both vendors has a key for Anthropic's API that is
// evidently not the named upstream's, and tells the user so.
func (s *setup) keepsAnthropicApart(lookUp func(string) string) bool {
	key, other := cmp.Or(lookUp("ANTHROPIC_API_KEY"), lookUp("ANTHROPIC_AUTH_TOKEN")), lookUp("OPENAI_API_KEY")
	apart := config.IsAnthropicKey(key) || key != "" && other != "" && key != other
	if apart && s.named != nil && !config.IsDefaultProvider(s.named) {
		s.warnings = append(s.warnings, "calls in Anthropic's API have a key of their own, so they do not go to "+s.named.Host+"; ANTHROPIC_BASE_URL says where they go")
	}
	return apart
}
