package provider

import (
	"net/netip"
	"slices"
	"strings"
)

// cloud is a well-known hosted provider, which is asked for its model list alone.
type cloud struct {
	list      string            // the list's path and query, where it is not base/models
	headers   map[string]string // that the list needs
	keyHeader string            // where the list wants a bearer token instead
}

var azure = cloud{list: "/openai/v1/models"} // the other list needs an api-version

// clouds are keyed by domain, which covers its subdomains.
var clouds = map[string]cloud{
	"anthropic.com": {
		list:      "/v1/models?limit=1000",
		headers:   map[string]string{"Anthropic-Version": "2023-06-01"},
		keyHeader: "X-Api-Key",
	},
	"openai.azure.com":            azure,
	"cognitiveservices.azure.com": azure,
	"services.ai.azure.com":       azure,

	"ai-gateway.vercel.sh": {}, "api.aws": {}, "bigmodel.cn": {}, "cerebras.ai": {},
	"cohere.ai": {}, "cohere.com": {}, "dashscope.aliyuncs.com": {}, "dashscope-intl.aliyuncs.com": {},
	"deepinfra.com": {}, "deepseek.com": {}, "fireworks.ai": {}, "gateway.ai.cloudflare.com": {},
	"githubcopilot.com": {}, "googleapis.com": {}, "groq.com": {}, "minimax.io": {},
	"mistral.ai": {}, "models.github.ai": {}, "moonshot.ai": {}, "moonshot.cn": {},
	"nebius.com": {}, "ollama.com": {}, "openai.com": {}, "openrouter.ai": {},
	"perplexity.ai": {}, "router.huggingface.co": {}, "sambanova.ai": {}, "together.ai": {},
	"together.xyz": {}, "venice.ai": {}, "x.ai": {}, "z.ai": {},
}

var privateSuffixes = []string{".localhost", ".local", ".internal", ".lan", ".home.arpa", ".svc", ".ts.net"}

// findCloud takes a host name in lower case.
func findCloud(host string) (cloud, bool) {
	for ; host != ""; _, host, _ = strings.Cut(host, ".") {
		if c, ok := clouds[host]; ok {
			return c, true
		}
	}
	return cloud{}, false
}

// isPrivate reports whether host, in lower case, is on the user's own machine or network.
func isPrivate(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		addr = addr.Unmap()
		overlay := netip.MustParsePrefix("100.64.0.0/10") // Tailscale and the like
		return addr.IsPrivate() || !addr.IsGlobalUnicast() || overlay.Contains(addr)
	}
	return !strings.Contains(host, ".") ||
		slices.ContainsFunc(privateSuffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}
