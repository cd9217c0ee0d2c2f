package admin

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

const title = "#conversation h2"

func TestBrowserGoesFromEmptyToLiveToDisconnectedAndBack(t *testing.T) {
	s := serve(t, New(Options{BaseURL: "http://127.0.0.1:8080/v1", Notice: "A stand-in model", Token: "secret"}))
	b := browse(t, s, desktop)
	b.sees("#empty", "http://127.0.0.1:8080/v1")
	b.sees("#notice", "A stand-in model")
	s.Request(failed("first", http.StatusUnauthorized))
	b.sees("#failures", "Key refused by the provider")

	s.Request(chat("first", 800, 800))
	s.SummaryCall(&events.SummaryCall{Conversation: "first", Scope: "s", Usage: tokens.Usage{Prompt: 600}})
	b.sees(title, "first")
	b.sees("[data-field=costNote]", "saved −600 tokens")
	b.sees("#rows", "80%")

	s.Compaction(step("first", compact.EventDone, ""))
	s.Request(summarized("first", "They chose SQLite."))
	b.sees("pre", "They chose SQLite.")
	assert.Equal(t, "1", b.eval(`document.querySelectorAll("#chart .compaction").length`))

	require.NoError(t, s.Close())
	b.sees("#offline", "Cannot reach abridge")
	serveAt(t, New(s.options), strings.TrimPrefix(s.url, "http://"))
	b.sees("#empty", "No conversations yet")
	b.sees("#connection", "Live")
}

func TestBrowserComparesCostsAndKeepsTheirUnitsApart(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(billed(100_000, tokens.Usage{Prompt: 100_000}))
	s.SummaryCall(&events.SummaryCall{Conversation: "a", Scope: "s", Usage: tokens.Usage{Prompt: 5000}, Price: price, Priced: true})
	b := browse(t, s, phone)
	b.sees("#totals [data-field=cost]", "$1.05")
	b.sees("[data-field=costNote]", "$1.00 without · saved −$0.05 (−5%)")
	assert.NotContains(t, b.eval(`document.querySelector("#totals").innerText`), "tokens")

	s.Request(billed(300_000, tokens.Usage{Prompt: 50_000}))
	s.SummaryCall(&events.SummaryCall{Conversation: "a", Scope: "s", Usage: tokens.Usage{Prompt: 600}})
	b.sees("[data-field=unpriced]", "600 tokens · 0 tokens without · saved −600 tokens")
	b.sees("#totals [data-field=cost]", "$1.55")
	b.sees("[data-field=costNote]", "$4.00 without · saved $2.45 (61%)")
	b.sees("[data-field=outgrown]", "1 turn would not have fit")
	b.assertFitsWidth()

	b.click("#rows a")
	for _, text := range []string{"$1.55 with abridge · $4.00 without", "600 tokens with abridge", "1 turn would not have fit"} {
		b.sees("#conversation [data-field=cost]", text)
	}
	b.assertFitsWidth()
}

func TestBrowserShowsMarkupAsTextAndFitsAPhone(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"></pre><script>document.title='ran'</script>`
	long := markup + strings.Repeat("W", maxNameBytes-len(markup))
	s := serve(t, New(Options{BaseURL: long, Notice: long}))
	b := browse(t, s, phone)
	b.sees("#base-url", markup)
	b.assertFitsWidth()

	r, broken := summarized(long, long), step(long, compact.EventError, "store")
	r.Chat.Model, r.Chat.Notes, r.Chat.Recalled, broken.Error = long, long, "שלום\n"+long, long
	r.Client, r.Chat.FirstWords = long, long
	s.Keep(forwarded(long, 1, func() {}, compact.Compared{Number: 1, Name: "User", Fate: compact.Kept, Sent: long, Forwarded: long + long}))
	s.Compaction(step(long, compact.EventStart, ""))
	s.Compaction(broken)
	s.Request(r)
	b.sees("#rows [data-field=origin]", markup)
	b.assertFitsWidth()

	b.click("#rows a")
	b.click("#compare")
	for _, selector := range []string{title, ".before", "ins", "#notice", "#steps", "[data-field=summary]", "[data-field=notes]", "[data-field=recalled]"} {
		b.sees(selector, markup)
	}
	b.assertFitsWidth()
	assert.Equal(t, "0", b.eval(`document.querySelectorAll("main img, main script, #notice *").length`))
	assert.Equal(t, "abridge", b.eval("document.title"))

	b.do(chromedp.Reload())
	b.sees(title, markup)
	b.click("#back")
	b.sees("#rows a:focus", markup)
	for _, view := range []string{"#failures", "#windows"} {
		b.click(`nav [href="` + view + `"]`)
		b.sees(view, markup)
		b.assertFitsWidth()
		assert.Equal(t, "0", b.eval(`document.querySelectorAll("main img, main script").length`))
	}
}

func TestBrowserWorksByKeyboardUpToAnAbort(t *testing.T) {
	aborted := make(chan key, 1)
	s := serve(t, New(Options{Abort: func(scope, conversation string) bool {
		aborted <- key{scope, conversation}
		return true
	}}))
	s.Request(chat("work-old", 111, 111))
	s.Request(chat("work-old", 222, 222))
	s.Compaction(step("work-old", compact.EventStart, ""))
	s.Request(chat("work-new", 1, 1))
	s.Request(chat("play", 1, 1))
	b := browse(t, s, desktop)
	b.sees(title, "play")

	b.press("/work")
	b.lists(2)
	b.press(kb.ArrowDown, kb.ArrowDown, kb.Enter)
	b.sees(title, "work-old")
	assert.Equal(t, "#id=work-old&scope=s", b.eval("location.hash"))

	b.press(kb.Enter, kb.Tab, kb.Enter)
	b.sees("#abort-result", "Aborted")
	assert.Equal(t, key{"s", "work-old"}, <-aborted)
	s.Compaction(step("work-old", compact.EventSkipped, "aborted"))
	b.lacks("#abort")

	b.press(kb.Tab)
	b.sees("button:focus", "Forget")
	b.press(kb.Tab, kb.ArrowLeft)
	b.sees("#readout", "111 sent")
	b.press(kb.Escape)
	b.sees("#rows a:focus", "work-old")
}

func TestBrowserUpdatesKeepFocusSelectionAndScroll(t *testing.T) {
	s := serve(t, New(Options{}))
	for i := range 40 {
		s.Request(chat(fmt.Sprint("filler-", i), 1, 1))
	}
	r := summarized("read", strings.Repeat("A line.\n", 200))
	r.Chat.Recalled = "first recall"
	s.Request(r)
	b := browse(t, s, desktop)
	b.sees("pre", "first recall")
	b.press("/", kb.ArrowDown, kb.ArrowDown)
	b.eval(`[
		getSelection().selectAllChildren(document.querySelector("[data-field=recalled]")),
		document.querySelector("[data-field=summary]").scrollTop = 300,
		document.querySelector("#rows").scrollTop = 50,
		scrollTo(0, 40),
	]`)
	const state = `[document.activeElement.hash, getSelection(), scrollY, document.querySelector("#rows").scrollTop,
		document.querySelector("[data-field=summary]").scrollTop, document.querySelector("#rows a").hash]`
	const want = "#id=filler-39&scope=s,first recall,40,50,300,#id=read&scope=s"
	require.Equal(t, want, b.eval(state))

	r.Chat.Recalled = "second recall"
	s.Request(r)
	s.Request(chat("filler-39", 1, 1))
	s.Request(chat("newcomer", 1, 1))
	b.sees("#rows", "newcomer")
	assert.Equal(t, want, b.eval(state))

	b.eval("getSelection().removeAllRanges()")
	b.sees("pre", "second recall")
}

func TestBrowserExplainsWhatItNoLongerHoldsOrDoesNotKnow(t *testing.T) {
	s := serve(t, New(Options{}))
	r := summarized("huge", strings.Repeat("x", maxTextBytes+1))
	r.Chat.Window, r.Chat.Usable, r.Chat.Warn, r.Chat.Danger, r.Chat.Level, r.Chat.Believed = 0, 0, 0, 0, "unknown", tokens.Window{}
	s.Request(r)
	b := browse(t, s, desktop)
	b.sees("#conversation", "Context window: unknown · Set it under “models”")
	b.sees("#conversation", "to save memory")

	b.eval(`location.hash = "id=gone&scope=s"`)
	b.sees("#missing", "not in memory")
}

func TestBrowserKeepsTheLinksTokenForItsOwnPortAndOutOfTheAddress(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(summarized("a", "They chose SQLite."))
	b := browse(t, s, desktop)
	b.sees("pre", "They chose SQLite.")
	b.lacks("#locked")
	assert.Equal(t, s.url+"/", b.eval("location.href"))

	b.do(chromedp.Reload())
	b.sees("pre", "They chose SQLite.")
	b.newTab(s.url).sees("pre", "They chose SQLite.")

	neighbour := b.newTab(serve(t, New(Options{})).url)
	neighbour.sees("#connection", "Live")
	assert.Equal(t, "0,", neighbour.eval("[localStorage.length, document.cookie]"))
}

func TestBrowserShowsFiguresAndWhatToDoUntilItHasTheLatestLink(t *testing.T) {
	s := serve(t, New(Options{}))
	b := browseAt(t, s, desktop, s.url)
	for range 2 { // The second time, the browser holds the token of the first.
		s.Request(summarized("a", "They chose SQLite."))
		s.Compaction(step("a", compact.EventStart, ""))
		b.sees("#locked", "the link that abridge printed")
		b.sees("[data-field=textNote]", "Hidden")
		b.sees("#conversation", "500 of 1,000 usable tokens")
		b.sees("#running", "Writing a summary")
		b.lacks("#panel button")
		assert.NotContains(t, b.eval("document.body.textContent"), "SQLite")

		b.eval(fmt.Sprintf("location.href = %q", s.Link(s.url+"/")))
		b.sees("pre", "They chose SQLite.")
		b.sees("button", "Abort")
		b.lacks("#locked")
		assert.Equal(t, s.url+"/", b.eval("location.href"))

		require.NoError(t, s.Close())
		s = serveAt(t, New(Options{}), strings.TrimPrefix(s.url, "http://"))
	}
}

func TestBrowserThatBlocksStorageStillFollowsTheLink(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(summarized("a", "They chose SQLite."))
	b := browseAt(t, s, desktop, s.url)
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `Object.defineProperty(window, "localStorage", {get() { throw new DOMException("", "SecurityError") }})`,
	})
	require.NoError(t, err)
	b.do(chromedp.Reload())
	b.sees("[data-field=textNote]", "Hidden")
	b.eval(fmt.Sprintf("location.href = %q", s.Link(s.url+"/")))
	b.sees("pre", "They chose SQLite.")
}

func TestBrowserForgetsOnlyWhenConfirmedAndReportsAFailure(t *testing.T) {
	var calls atomic.Int32
	s := serve(t, newForgetting(func(string, string) error {
		if calls.Add(1) == 1 {
			return errors.New("the <b>store</b> is down")
		}
		return nil
	}))
	s.Request(chat("other", 1, 1))
	s.Request(summarized("trip", "They chose SQLite."))
	b := browse(t, s, desktop)
	b.sees(title, "trip")

	assert.Contains(t, b.forget(false), "Forget “trip”?")
	b.forget(true)
	b.sees("#result.bad", "failed: the <b>store</b> is down. Its summaries may still be stored.")
	b.sees("pre", "They chose SQLite.")
	assert.EqualValues(t, 1, calls.Load())

	b.forget(true)
	b.sees("#result.good", "Forgot “trip”.")
	b.sees("#missing", "forgotten")
	b.lacks(`#rows a[href*=trip], pre`)

	b.click("#rows a")
	b.sees(title, "other")
	b.lacks("#result")
	require.NoError(t, s.Close())
	b.forget(true)
	b.sees("#result.bad", "abridge did not answer")
}

func TestBrowserDropsWhatAClientForgotFromAListInUse(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(summarized("trip", "They chose SQLite."))
	s.Request(chat("other", 1, 1))
	b := browse(t, s, desktop)
	b.press("/", kb.ArrowDown)
	b.sees("#rows a:focus", "other")
	b.sees("#rows a", "trip")
	s.Compaction(step("trip", compact.EventForgotten, ""))
	b.lacks("#rows a[href*=trip]")
}

func TestBrowserSaysWhatIsBelievedOfAWindow(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Compaction(windowChange("a", compact.WindowGuessed, 0, 1200))
	b := browse(t, s, desktop)
	b.sees("#conversation", "first reply has not ended")
	b.sees("#steps", "Window changed: unknown → 1,200 · a guess")

	for reason, words := range map[string]string{
		compact.WindowRefused: "in a refusal", compact.WindowConfirmed: "second conversation",
		compact.WindowAccepted: "larger request", compact.WindowKnown: "as the config",
	} {
		s.Compaction(windowChange("a", reason, 2400, 1200))
		b.sees("#steps li:first-child", words)
	}
	for source, words := range map[tokens.Source]string{
		tokens.Accepted: "has accepted", tokens.Learned: "refused or cut", tokens.Configured: "in the config",
		tokens.Reported: "by the provider", tokens.Catalogued: "built-in list", tokens.Guessed: "A guess",
	} {
		r := chat("a", 1, 1)
		r.Chat.Believed.Source = source
		s.Request(r)
		b.sees("#window", words)
	}
	b.sees("#window", "1,200 tokens")
	b.sees("#steps li:last-child", "unknown → 1,200")
}

func TestBrowserWarnsWhileAConversationIsCrowded(t *testing.T) {
	s := serve(t, New(Options{}))
	r := chat("agent", 800, 800)
	r.Chat.Fixed, r.Chat.Crowded = 700, true
	s.Request(r)
	s.Compaction(step("agent", compact.EventCrowded, ""))
	b := browse(t, s, phone)
	b.sees("#rows .tag", "Large system prompt")
	b.click("#rows a")
	b.sees("#crowded", "take 700 of the 1,000 usable tokens")
	b.lacks("#activity")
	b.assertFitsWidth()

	s.Request(chat("agent", 100, 100))
	b.lacks("#crowded")
	b.click("#back")
	b.sees("#rows a", "agent")
	b.lacks("#rows .tag")
}

func TestBrowserSaysWhyARequestWasNotCompacted(t *testing.T) {
	s := serve(t, New(Options{}))
	r := chat("agent", 800, 800)
	r.Chat.API, r.Chat.Relayed = "responses", compact.SkipOnServer
	s.Request(r)
	s.Compaction(&compact.Event{Kind: compact.EventSwept, Conversation: "agent", Scope: r.Chat.Scope, TokensBefore: 900, TokensAfter: 600})
	b := browse(t, s, phone)
	b.sees("#rows .tag", "Cannot be compacted")
	b.assertFitsWidth()
	b.click("#rows a")
	b.sees("#relayed", "the history is on the provider's server")
	b.sees("article", "Responses API")
	b.sees("#steps", "Removed old recalled passages")

	r.Chat.Compaction, r.Chat.Swept = "new", true
	s.Request(r)
	b.sees("#readout", "old recalled passages removed")
	b.lacks("#chart .compaction")
}
