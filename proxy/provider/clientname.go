package provider

import (
	"net/http"
	"strings"
)

// clientNames go by the start of a User-Agent. The first row that fits counts.
var clientNames = []struct{ agent, name string }{
	{"claude-cli/", "Claude Code"},
	{"codex", "Codex"},
	{"OpenAI/", "OpenAI SDK"},
	{"AsyncOpenAI/", "OpenAI SDK"},
	{"Anthropic/", "Anthropic SDK"},
	{"AsyncAnthropic/", "Anthropic SDK"},
	{"Mozilla/", "Browser"},
}

const maxClientName = 40

// ClientName names the program that sent a request, without its version, or is empty.
func ClientName(header http.Header) string {
	if header["X-Openwebui-Chat-Id"] != nil || header["X-Openwebui-User-Id"] != nil { // its User-Agent is its HTTP library's
		return "Open WebUI"
	}
	agent := header.Get("User-Agent")
	for _, known := range clientNames {
		if strings.HasPrefix(agent, known.agent) {
			return known.name
		}
	}
	if end := strings.IndexAny(agent, "/ "); end >= 0 {
		agent = agent[:end]
	}
	return agent[:min(len(agent), maxClientName)]
}
