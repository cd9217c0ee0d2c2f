package admin

import (
	"crypto/rand"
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

// pageHeader carries the token of a link. Authorization is left to the browser,
// which may have a password to put there.
const pageHeader = "X-Dashboard-Token"

// access decides who may see what. Conversation text and all actions
// always need the token, and /metrics does not. The rest needs a configured one.
type access struct {
	token      string
	configured bool
}

func newAccess(configured string) access {
	if configured == "" {
		return access{token: rand.Text()}
	}
	return access{token: configured, configured: true}
}

// guard passes to next only the requests that may see figures.
func (a access) guard(next http.Handler) http.Handler {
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
		case !a.configured && !config.IsLoopback(r.Host):
			// A page can point its own name at 127.0.0.1, but cannot change the Host that it sends.
			http.Error(w, "abridge: use localhost, or set admin.token to allow other host names", http.StatusForbidden)
		case a.configured && !a.hasToken(r) && !isScrape(r):
			header.Set("WWW-Authenticate", `Basic realm="abridge", charset="UTF-8"`)
			http.Error(w, "abridge: send admin.token as a Bearer token, or as the password with any user name", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// requireToken goes behind guard, which has already asked for a configured token.
func (a access) requireToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !a.hasToken(r) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="abridge"`)
			http.Error(w, "abridge: this needs the token in the link that abridge printed when it started", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func (a access) hasToken(r *http.Request) bool {
	return sameSecret(authorization(r), a.token) || sameSecret(r.Header.Get(pageHeader), a.token)
}

// isScrape lets a scraper use any host name, but not a page that has pointed its own
// name here. A page can change its browser's Accept-Language, but cannot leave it out.
func isScrape(r *http.Request) bool {
	_, browser := r.Header["Accept-Language"]
	return r.URL.Path == "/metrics" && (!browser || config.IsLoopback(r.Host))
}

// hasForeignOrigin ignores the scheme, which a TLS proxy in front would hide.
func hasForeignOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && !strings.EqualFold(host, r.Host)
}

func authorization(r *http.Request) string {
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
