package launch

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// webProxyVariables name a web proxy, in either case.
var webProxyVariables = []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"}

func inEitherCase(lookUp func(string) string, name string) string {
	return cmp.Or(lookUp(name), lookUp(strings.ToLower(name)))
}

func usesWebProxy(v variables) bool {
	return slices.ContainsFunc(webProxyVariables, func(name string) bool { return inEitherCase(v.over, name) != "" })
}

// exemptFromWebProxy keeps the client from sending its key, in the clear, to a web proxy that cannot reach this loopback.
func (s *setup) exemptFromWebProxy() {
	if !usesWebProxy(s.loaded) {
		return
	}
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		if hosts := cmp.Or(s.loaded.over(name), inEitherCase(s.loaded.over, "NO_PROXY")); hosts != "*" {
			s.env[name] = strings.TrimPrefix(hosts+","+loopback, ",")
		}
	}
}

// adoptWebProxy has this process take the web proxy that the client would have. Go reads these
// variables at its first request, and knows no ALL_PROXY.
func (s *setup) adoptWebProxy() {
	all := inEitherCase(s.loaded.over, "ALL_PROXY")
	for name, fallback := range map[string]string{"HTTPS_PROXY": all, "HTTP_PROXY": all, "NO_PROXY": ""} {
		if value := cmp.Or(inEitherCase(s.loaded.over, name), fallback); value != "" {
			_ = os.Setenv(name, value) // fails only for a NUL, which no client could use either
		}
	}
}
