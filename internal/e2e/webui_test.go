package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The chat is typed into Open WebUI's own page, which decides what a request holds.
func TestRealAgentsOpenWebUI(t *testing.T) {
	agentModules(t)
	skipUnlessOnPath(t, "open-webui", "chromium")
	k := startTalk(t)
	proxy, address := Start(t, Build(t), k.BaseURL, "ABRIDGE_SCOPE_HEADERS=X-OpenWebUI-User-Id"), FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	server := exec.Command("open-webui", "serve", "--host", host, "--port", port)
	server.Env = []string{
		"OPENAI_API_BASE_URL=" + proxy.BaseURL, "OPENAI_API_KEY=dummy", "ENABLE_FORWARD_USER_INFO_HEADERS=true",
		"HOME=" + t.TempDir(), "DATA_DIR=" + t.TempDir(), "PATH=" + os.Getenv("PATH"),
		"WEBUI_AUTH=false", "OFFLINE_MODE=true", "ENABLE_OLLAMA_API=false", "RAG_EMBEDDING_ENGINE=openai",
	}
	Run(t, server, "http://"+address+"/health")

	page := newPage(t)
	require.NoError(t, chromedp.Do(page, chromedp.Navigate("http://"+address)))
	for turn := range talkTurns {
		// A new user's first page is covered by the release notes.
		waitUntil(page, t, `(document.querySelector(".modal button")?.click(), !document.querySelector(".modal") && (e => (e?.focus(), e))(document.querySelector("#chat-input")))`)
		_, err := chromedp.Call(page, input.InsertText, input.InsertTextParams{Text: said(turn)})
		require.NoError(t, err)
		waitUntil(page, t, `document.querySelector("#send-message-button:enabled")`)
		require.NoError(t, chromedp.Do(page, chromedp.KeyEvent("\r")))
		waitUntil(page, t, fmt.Sprintf(`document.body.textContent.includes(%q)`, answered(turn)))
	}
	proxy.Stop()
	k.judge(proxy.Log())
	assert.LessOrEqual(t, k.rewrites, talkTurns/3, "requests that do not begin with the one before")
}

func newPage(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.DisableGPU, chromedp.WindowSize(1280, 800), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// waitUntil shows the end of the page's text if an expression stays false.
func waitUntil(page context.Context, t *testing.T, expression string) {
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		text, err := chromedp.Run(page, chromedp.Evaluate[string](`(`+expression+`) ? "" : "The page has: " + document.body.innerText.slice(-1000)`))
		assert.NoError(t, err)
		assert.Empty(t, text)
	}, time.Minute, 200*time.Millisecond, expression)
}
