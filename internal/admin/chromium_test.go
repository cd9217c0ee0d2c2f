package admin

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const desktop, phone = 1280, 360

// tab is a real Chromium that shows a site.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// browse opens the dashboard with its token.
func browse(t *testing.T, s site, width int64) tab {
	t.Helper()
	return browseAt(t, s, width, cmp.Or(s.Link(s.url+"/"), strings.Replace(s.url, "//", "//anyone:"+s.options.Token+"@", 1)))
}

// browseAt also fails the test if the page throws, or asks another origin for anything.
func browseAt(t *testing.T, s site, width int64, address string) tab {
	t.Helper()
	if os.Getenv("ABRIDGE_TEST_BROWSER") != "1" {
		t.Skip("set ABRIDGE_TEST_BROWSER=1 to test in Chromium")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	var mu sync.Mutex
	var requests, exceptions []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			requests = append(requests, event.Request.URL)
		case *runtime.EventExceptionThrown:
			exceptions = append(exceptions, event.ExceptionDetails.Exception.Description)
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, exceptions)
		assert.NotEmpty(t, requests)
		for _, request := range requests {
			assert.Regexp(t, `^http://([^/]*@)?`+strings.TrimPrefix(s.url, "http://")+"/", request)
		}
	})

	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(width, 800), chromedp.Navigate(address))
	b.sees("#connection", "Live")
	return b
}

// newTab opens address in the same browser.
func (b tab) newTab(address string) tab {
	b.t.Helper()
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.t.Cleanup(cancel)
	other := tab{b.t, ctx}
	other.do(chromedp.EmulateViewport(desktop, 800), chromedp.Navigate(address))
	return other
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// showOnly chooses a kind of conversation in the list.
func (b tab) showOnly(kind string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`(e => [e.value = %q, e.dispatchEvent(new Event("change"))])(document.querySelector("#only"))`, kind))
}

// lists waits until the list has so many rows.
func (b tab) lists(rows int) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`document.querySelectorAll("#rows a").length === %d`, rows))
}

// press puts each key's text in its key-down event, as a keyboard does.
// chromedp.KeyEvent would type it even if the page prevented that.
func (b tab) press(keys ...string) {
	b.t.Helper()
	for _, r := range strings.Join(keys, "") {
		key := kb.Keys[r]
		for _, kind := range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
			event := *kb.Encode(r)[0]
			event.Type, event.Text = kind, key.Text
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
			require.NoError(b.t, err)
		}
	}
}

// forget clicks Forget, answers the browser's question, and returns that question.
func (b tab) forget(accept bool) string {
	b.t.Helper()
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	asked := make(chan string, 1)
	require.NoError(b.t, chromedp.Listen(ctx, func(event any) {
		if dialog, ok := event.(*page.EventJavascriptDialogOpening); ok {
			go func() { // A listener must not wait for the browser.
				_, err := chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: accept})
				assert.NoError(b.t, err)
				asked <- dialog.Message
			}()
		}
	}))
	b.click("#forget")
	select {
	case question := <-asked:
		return question
	case <-ctx.Done():
		return ""
	}
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err, expression)
	return value
}

func (b tab) waitFor(expression string) {
	b.t.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[chromedp.Void](expression)); err != nil {
		b.t.Fatalf("waiting for %s: %v; the page says:\n%s", expression, err, b.eval("document.body.innerText"))
	}
}

// sees waits until a visible element that matches selector contains text.
func (b tab) sees(selector, text string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%q))`, selector, text))
}

// lacks waits until no visible element matches selector.
func (b tab) lacks(selector string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`![...document.querySelectorAll(%q)].some(e => e.checkVisibility())`, selector))
}

func (b tab) assertFitsWidth() {
	b.t.Helper()
	assert.Equal(b.t, b.eval("document.documentElement.clientWidth"), b.eval("document.documentElement.scrollWidth"))
}
