package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// readText returns nothing for a file that cannot be read, which the client cannot use either.
func readText(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // reading a pipe would empty it
		return ""
	}
	content, _ := os.ReadFile(path)
	return strings.TrimPrefix(string(content), "\ufeff")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// parseJSON allows comments and trailing commas, and returns an empty object for anything but an object.
func parseJSON(text string) gjson.Result {
	plain := pretty.Spec([]byte(text))
	if parsed := gjson.ParseBytes(plain); parsed.IsObject() {
		return parsed
	}
	return gjson.Parse("{}")
}

func readJSON(path ...string) gjson.Result { return parseJSON(readText(filepath.Join(path...))) }

// layers are a client's settings, from the weakest to the strongest.
type layers []gjson.Result

func (l layers) get(path string) gjson.Result {
	for _, layer := range slices.Backward(l) {
		if value := layer.Get(path); value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}

// env is what the layers have under "env".
func (l layers) env() variables {
	all := variables{}
	for _, layer := range l {
		for name, value := range layer.Get("env").Map() {
			all[name] = value.String()
		}
	}
	return all
}

// variables are those that a client loads from a file.
type variables map[string]string

// over is a variable's value for a client whose files beat its environment, and under for one whose files do not.
func (v variables) over(name string) string {
	if value, ok := v[name]; ok {
		return value
	}
	return os.Getenv(name)
}

func (v variables) under(name string) string { return cmp.Or(os.Getenv(name), v[name]) }

var dotenvLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))`)

// readDotenv skips lines that it does not understand, as the clients' own readers do.
func readDotenv(path ...string) variables {
	all := variables{}
	for _, match := range dotenvLine.FindAllStringSubmatch(readText(filepath.Join(path...)), -1) {
		all[match[1]] = os.Expand(match[2]+match[3]+match[4], all.over)
	}
	return all
}

// upwards lists a folder and those above it.
func upwards(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, upwards(parent)...)
	}
	return []string{dir}
}

// repositoryOf is the root of the git repository that dir is in, or else dir.
func repositoryOf(dir string) string {
	for _, folder := range upwards(dir) {
		if exists(filepath.Join(folder, ".git")) {
			return folder
		}
	}
	return dir
}

// onThisSystem picks one of three paths.
func onThisSystem(linux, macOS, windows string) string {
	return cmp.Or(map[string]string{"darwin": macOS, "windows": windows}[runtime.GOOS], linux)
}
