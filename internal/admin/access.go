package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"abridge/internal/config"
)

// contentPolicy allows the dashboard's own files and nothing else. Requiring
// Trusted Types with no policy makes the browser refuse every string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// guard passes to next only the requests that may see conversations.
func guard(token string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		switch {
		case hasForeignOrigin(r):
			http.Error(w, "abridge: the admin listener answers no page from another origin", http.StatusForbidden)
		case token == "" && !config.IsLoopback(r.Host):
			// A page can point its own name at 127.0.0.1, but cannot change the Host that it sends.
			http.Error(w, "abridge: use localhost, or set admin.token to allow other host names", http.StatusForbidden)
		case token != "" && !sameSecret(presentedToken(r), token):
			header.Set("WWW-Authenticate", `Basic realm="abridge", charset="UTF-8"`)
			http.Error(w, "abridge: send admin.token as a Bearer token, or as the password with any user name", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// hasForeignOrigin ignores the scheme, which a TLS proxy in front would hide.
func hasForeignOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && !strings.EqualFold(host, r.Host)
}

func presentedToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	_, password, _ := r.BasicAuth()
	return password
}

// sameSecret compares digests, so that its time does not depend on a match in length either.
func sameSecret(a, b string) bool {
	digestA, digestB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(digestA[:], digestB[:]) == 1
}
