package proxy

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// inferencePaths may be called with a configured key, by POST. A final slash
// takes in all that is below.
var inferencePaths = []string{
	"/chat/completions", "/completions", "/embeddings", "/moderations", "/rerank", "/responses", "/responses/input_tokens", "/responses/compact",
	"/messages", "/messages/count_tokens", "/audio/speech", "/audio/transcriptions", "/audio/translations", "/images/", "/fim/completions",
}

// isInference reports whether a call, by its path below the upstream's URL, only
// runs a model. Reading stored completions or deleting a model does not.
func isInference(method, path string) bool {
	if deployed, ok := strings.CutPrefix(strings.TrimPrefix(path, "/openai"), deploymentsPath); ok {
		_, below, _ := strings.Cut(deployed, "/")
		path = "/" + below
	}
	if method == http.MethodGet {
		return path == "/models" || strings.HasPrefix(path, "/models/") || path == "/realtime"
	}
	return method == http.MethodPost && slices.ContainsFunc(inferencePaths, func(allowed string) bool {
		return path == allowed || strings.HasSuffix(allowed, "/") && strings.HasPrefix(path, allowed)
	})
}

// openPaths are what clients need beside the inference paths: the servers' own ways to run
// a model, and to ask about one. They are patterns for [path.Match], by method.
var openPaths = map[string][]string{
	http.MethodPost: {
		"/responses/*/cancel",
		"/api/chat", "/api/generate", "/api/embed", "/api/embeddings", "/api/show", // Ollama
		"/completion", "/infill", "/embedding", "/reranking", "/tokenize", "/detokenize", "/apply-template", // llama.cpp
		"/pooling", "/classify", "/score", "/v2/rerank", // vLLM
		"/api/v0/chat/completions", "/api/v0/completions", "/api/v0/embeddings", "/api/v1/chat", // LM Studio
	},
	http.MethodGet: {
		"/", "/health", "/version", "/responses", "/responses/*", "/responses/*/input_items",
		"/api/tags", "/api/ps", "/api/version", // Ollama
		"/props",                                               // llama.cpp
		"/api/v0/models", "/api/v0/models/*", "/api/v1/models", // LM Studio
		"/model/info", // LiteLLM
	},
}

// plainPath matches an unescaped path that no server reads as another. A second
// escape, a ";" or a "?" could end the path early or lead out of it.
var plainPath = regexp.MustCompile(`^[\w/.:@+~-]*$`)

// overrideHeaders make some servers take another method or path than the request's own.
var overrideHeaders = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url"}

// confine keeps a caller whom nobody has vouched for to the paths that use a model.
func (x *exchange) confine() error {
	if !x.settings.public {
		return nil
	}
	for _, name := range overrideHeaders {
		delete(x.header, name)
	}
	_, below := x.settings.upstream.locate(x.method, x.path)
	unescaped, _ := url.PathUnescape(x.path) // readTarget has checked it
	if slices.Contains(x.settings.Upstream.OpenPaths, "/") ||
		plainPath.MatchString(unescaped) && (isOpen(x.method, below) || x.isListed(x.settings.Upstream.OpenPaths, below)) {
		return nil
	}
	return fail(http.StatusForbidden, "path_not_open",
		"beyond loopback and with no client_keys, only inference paths are relayed; upstream.open_paths adds others, and client_keys opens all")
}

func isOpen(method, below string) bool {
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if below != "/" {
		below = strings.TrimSuffix(below, "/")
	}
	return isInference(method, below) || slices.ContainsFunc(openPaths[method], func(pattern string) bool {
		matched, _ := path.Match(pattern, below) // the patterns are constant
		return matched
	})
}

// isListed reports whether the request's path, as sent or below the upstream's URL, is within one of paths.
func (x *exchange) isListed(paths []string, below string) bool {
	return slices.ContainsFunc(paths, func(prefix string) bool { return isWithin(below, prefix) || isWithin(x.path, prefix) })
}

func isWithin(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(prefix, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
