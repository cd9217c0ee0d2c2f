package proxy

import (
	"net/http"
	"strings"

	"abridge/proxy/provider"
)

var errUpgrade = fail(http.StatusUpgradeRequired, "websocket_not_compacted",
	"a conversation over a WebSocket cannot be compacted; POST it, or send X-Compaction: off to have the WebSocket relayed")

// findAPI returns the API that a path belongs to, or nil, and whether it is one of that API's side paths.
func findAPI(path, below string) (api *provider.API, side bool) {
	for _, api := range provider.APIs {
		turn := strings.TrimSuffix(path, "/")
		for _, suffix := range api.Sides {
			turn = strings.TrimSuffix(turn, suffix)
		}
		above, found := strings.CutSuffix(turn, api.Path)
		// Other resources have messages too, as /threads/ID/messages does.
		if found && (api != provider.Messages || strings.HasSuffix(above, "/v1") || isInference(http.MethodPost, below)) {
			return api, turn != strings.TrimSuffix(path, "/")
		}
	}
	return nil, false
}

// dispatch runs the handler for a path of the upstream's.
func (x *exchange) dispatch() error {
	off := strings.EqualFold(x.header.Get("X-Compaction"), "off")
	switch {
	case x.api == provider.Responses && x.wantsWebSocket() && !off:
		return errUpgrade // Codex then uses HTTP at once
	case x.api == nil || x.method != http.MethodPost || x.side && off:
	case x.api == provider.Chat || !x.settings.upstream.holdsKey || x.mayBorrowKey():
		return x.chat()
	}
	return x.passThrough()
}
