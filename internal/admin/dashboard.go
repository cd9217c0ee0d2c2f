package admin

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"path"
)

//go:embed web
var web embed.FS

// pages serves the dashboard's files.
func pages() http.Handler {
	root, _ := fs.Sub(web, "web") // Fails only for a malformed name.
	files := http.FileServerFS(root)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Browsers run a module only under this type, and the system's table may name another.
		if path.Ext(r.URL.Path) == ".js" {
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		files.ServeHTTP(w, r)
	})
}

func (a *Admin) serveOverview(w http.ResponseWriter, r *http.Request) {
	view := a.ledger.overview(parseListing(r.URL.Query(), a.access.hasToken(r)))
	view.BaseURL, view.Notice = a.options.BaseURL, a.options.Notice
	writeJSON(w, view)
}

func (a *Admin) serveConversation(w http.ResponseWriter, r *http.Request) {
	view, found := a.ledger.detail(parseRef(r.URL.Query()), a.access.hasToken(r))
	if !found {
		http.Error(w, "abridge: no such conversation is in memory", http.StatusNotFound)
		return
	}
	writeJSON(w, view)
}

func (a *Admin) serveFailures(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, a.ledger.latestFailures(a.access.hasToken(r)))
}

func (a *Admin) serveWindows(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, a.ledger.windows())
}

func (a *Admin) serveRequest(w http.ResponseWriter, r *http.Request) {
	if !a.ledger.shelf.read(parseRef(r.URL.Query()), func(view requestView) { writeJSON(w, view) }) {
		http.Error(w, "abridge: no request of that conversation is in memory", http.StatusNotFound)
	}
}

func (a *Admin) serveForgetWindow(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	k, api, model := parseRef(query), query.Get("api"), query.Get("model")
	if a.options.ForgetWindow == nil {
		http.Error(w, "abridge: this dashboard cannot forget windows", http.StatusNotImplemented)
		return
	}
	if err := a.options.ForgetWindow(k.scope, k.id, api, model); err != nil {
		http.Error(w, "abridge: "+err.Error(), http.StatusInternalServerError)
		return
	}
	a.ledger.forgetWindow(modelKey{k.scope, api, model})
	w.WriteHeader(http.StatusNoContent)
}

func (a *Admin) serveAbort(w http.ResponseWriter, r *http.Request) {
	k := parseRef(r.URL.Query())
	if a.options.Abort == nil || !a.options.Abort(k.scope, k.id) {
		http.Error(w, "abridge: no compaction is running in that conversation", http.StatusConflict)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (a *Admin) serveForget(w http.ResponseWriter, r *http.Request) {
	k := parseRef(r.URL.Query())
	if k.scope == "" || k.id == "" {
		http.Error(w, "abridge: name the conversation by scope and id", http.StatusBadRequest)
		return
	}
	if a.options.Forget == nil {
		http.Error(w, "abridge: this dashboard cannot forget conversations", http.StatusNotImplemented)
		return
	}
	if err := a.options.Forget(k.scope, k.id); err != nil {
		http.Error(w, "abridge: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func writeJSON[View overview | detail | []failureRow | windowsView | requestView](w http.ResponseWriter, view View) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(view) // Fails only if the browser has left.
}
