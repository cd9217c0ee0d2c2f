package provider

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A subscription's token is a person's login to the vendor's own program. It is
// passed on with that program's requests, and pays for none of the proxy's.
const (
	anthropicBeta, loginBeta = "Anthropic-Beta", "oauth-"
	anthropicLogin           = "sk-ant-oat"
	chatGPTAccount           = "Chatgpt-Account-Id"
)

// IsLogin reports whether a key is a subscription's token, to judge by its form and by where it goes.
func IsLogin(key string, to *url.URL) bool {
	return strings.HasPrefix(key, anthropicLogin) || to.Hostname() == "chatgpt.com"
}

// DeclaresLogin reports whether a client's headers say that its bearer token is a subscription's.
func DeclaresLogin(header http.Header) bool {
	return header["Authorization"] != nil && (header[chatGPTAccount] != nil || hasBeta(header, loginBeta))
}

// DropLogin removes what would make a provider take a call's key for a subscription's token.
func DropLogin(header http.Header) {
	delete(header, chatGPTAccount)
	others := slices.DeleteFunc(betas(header), func(beta string) bool { return strings.HasPrefix(beta, loginBeta) })
	if delete(header, anthropicBeta); len(others) > 0 {
		header.Set(anthropicBeta, strings.Join(others, ","))
	}
}

func betas(header http.Header) []string {
	return strings.FieldsFunc(strings.Join(header[anthropicBeta], ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func hasBeta(header http.Header, start string) bool {
	return slices.ContainsFunc(betas(header), func(beta string) bool { return strings.HasPrefix(beta, start) })
}
