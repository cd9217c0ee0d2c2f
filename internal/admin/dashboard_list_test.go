package admin

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/internal/events"
)

func rowOf(id string) string { return `#rows a[href^="#id=` + id + `&"]` }

func TestBrowserCountsEveryFailureAndLeadsToItsCause(t *testing.T) {
	s := serve(t, New(Options{}))
	for range 10 {
		r := chat("inside", 5000, 500)
		r.Cause, r.ProviderCode = events.CauseErrorInReply, "overloaded_error"
		s.Request(r)
	}
	s.Request(unread("", http.StatusUnauthorized, "invalid_api_key", "the key is not one of client_keys"))
	s.Request(unread("", http.StatusRequestEntityTooLarge, "body_too_large", "the body is larger than 5 bytes"))
	s.Request(unread("", http.StatusBadRequest, "invalid_json", "it ends too early"))
	b := browse(t, s, phone)
	b.sees("[data-field=costNote]", "saved 0 tokens")
	b.sees("[data-field=failed]", "13 failed")

	b.click("[data-field=failed]")
	for _, cause := range []string{"Error inside the reply · status 200 · overloaded_error", "10 times", "Key refused by abridge · status 401", "Request too large", "it ends too early"} {
		b.sees("#failures", cause)
	}
	b.assertFitsWidth()
	b.click("#failures a[href]")
	b.sees("#problem", "The latest request failed: Error inside the reply")
}

func TestBrowserMarksAndFiltersConversationsThatFail(t *testing.T) {
	s := serve(t, New(Options{}))
	s.Request(chat("healthy", 1, 1))
	s.Request(chat("revoked", 1, 1))
	s.Request(failed("revoked", http.StatusUnauthorized))
	s.Request(chat("huge", 1, 1))
	s.Request(unread("huge", http.StatusRequestEntityTooLarge, "body_too_large", "too large"))
	broken := chat("broken", 1, 1)
	broken.Cause, broken.Error = "upstream_unreachable", "unexpected EOF"
	s.Request(broken)
	down := step("unsummarized", compact.EventError, "summarizer")
	down.Error = "the summarizer answered 500"
	s.Compaction(step("unsummarized", compact.EventStart, ""))
	s.Compaction(down)
	s.Request(chat("unsummarized", 1, 1))

	b := browse(t, s, desktop)
	for id, words := range map[string]string{"revoked": "Key refused by the provider", "huge": "Request too large", "broken": "Stream broke off", "unsummarized": "Summary failed"} {
		b.sees(rowOf(id), words)
	}
	b.sees("#summary-problem", "answered 500")
	b.sees("[data-field=summariesFailed]", "1 summary failed")
	b.showOnly("failed")
	b.lists(4)
	b.lacks(rowOf("healthy"))

	s.Compaction(step("unsummarized", compact.EventDrafted, ""))
	b.lacks("#summary-problem")
	s.Request(chat("broken", 1, 1))
	b.sees(rowOf("broken"), "1 failed")
}

func TestBrowserNamesAConversationByItsFirstWordsOrElseByItsWholeID(t *testing.T) {
	s := serve(t, New(Options{}))
	prefix := strings.Repeat("0d4c7f3a-", 8)
	agent, other := summarized(prefix+"one", "Summary"), chat(prefix+"two", 1, 1)
	agent.Client, agent.Chat.API, agent.Chat.FirstWords = "Claude Code", "messages", "Fix the checkout test"
	s.Request(other)
	s.Request(agent)

	b := browseAt(t, s, desktop, s.url)
	b.sees(rowOf(prefix+"one"), "Claude Code · Messages API · small")
	b.sees(rowOf(prefix+"one"), "Compacted")
	assert.NotContains(t, b.eval("document.body.textContent"), "checkout")
	assert.Equal(t, "true,true", b.eval(`[...document.querySelectorAll("#rows [data-field=name]")].map(e => e.scrollWidth <= e.clientWidth)`), "no ID is cut off")

	b.eval(fmt.Sprintf("location.href = %q", s.Link(s.url+"/")))
	b.sees(rowOf(prefix+"one"), "Fix the checkout test")
	b.sees(rowOf(prefix+"one"), "3a-one")
	b.showOnly("compacted")
	b.lists(1)
	b.showOnly("")
	b.lists(2)
	b.press("/CHECKOUT")
	b.lists(1)
}

func TestBrowserKeepsSideRequestsOutOfTheWay(t *testing.T) {
	s := serve(t, New(Options{}))
	first, second, title := chat("agent", 800, 800), chat("agent", 900, 900), oneOff("agent")
	first.Chat.Opening, first.Chat.FirstWords, title.Chat.Model, title.Chat.FirstWords = true, "Fix the test", "tiny", "Write a title"
	for _, r := range []*events.Request{first, title, second, title} {
		s.Request(r)
	}
	for i := range 150 {
		s.Request(oneOff(fmt.Sprint("title-", i)))
	}
	b := browse(t, s, desktop)
	b.lists(shownOneOffs + 1)
	for _, words := range []string{"Fix the test", "small", "2 turns", "90%"} {
		b.sees(rowOf("agent"), words)
	}
	b.sees("#folded", "Show 148 more one-off requests")
	b.click("#folded")
	b.sees("#page", "1–100 of 150")
}

func TestBrowserPagesThroughEveryConversation(t *testing.T) {
	s := serve(t, New(Options{}))
	for i := range 250 {
		s.Request(chat(fmt.Sprint("c", i), 1, 1))
	}
	b := browse(t, s, phone)
	for _, page := range []string{"101–200 of 250", "201–250 of 250"} {
		b.click("#older")
		b.sees("#page", page)
	}
	b.sees(rowOf("c0"), "c0")
	b.lacks(`#older:enabled`)
	b.click("#newer")
	b.sees(rowOf("c100"), "c100")
	b.assertFitsWidth()
}

func TestBrowserKeepsAScrolledListTrueThroughTrafficAndARestart(t *testing.T) {
	s := serve(t, New(Options{Token: "secret"}))
	fill := func(a *Admin, prefix string) {
		for i := range 150 {
			a.Request(chat(fmt.Sprint(prefix, i), 1, 1))
		}
	}
	fill(s.Admin, "old-")
	b := browse(t, s, desktop)
	b.lists(maxRows)
	b.eval(`document.querySelector("#rows").scrollTop = 500`)
	s.Request(chat("old-100", 1, 1))
	b.sees(rowOf("old-100"), "2 turns")

	s.Request(chat("old-100", 1, 1))
	fill(s.Admin, "busy-")
	b.sees("#held", "300")
	b.sees(rowOf("old-100"), "3 turns") // although it is no longer among the latest

	require.NoError(t, s.Close())
	restarted := New(s.options)
	fill(restarted, "new-")
	serveAt(t, restarted, strings.TrimPrefix(s.url, "http://"))
	b.lacks(`#rows a[href*="old-"]`)
	b.lists(maxRows)
}

func TestBrowserShowsALostConnectionWhateverIsScrolledOrSelected(t *testing.T) {
	s := serve(t, New(Options{}))
	for i := range 40 {
		s.Request(chat(fmt.Sprint("c", i), 1, 1))
	}
	b := browse(t, s, phone)
	b.lists(40)
	b.eval(`[getSelection().selectAllChildren(document.body), scrollTo(0, 2000)]`)
	require.NoError(t, s.Close())
	b.sees("#offline", "Cannot reach abridge")
	b.sees("#connection", "Disconnected")
	assert.Equal(t, "offline,true", b.eval(`[document.elementFromPoint(100, 30).id, scrollY > 1000]`))
}
