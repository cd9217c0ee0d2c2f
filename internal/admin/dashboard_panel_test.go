package admin

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

func TestBrowserTellsOfATrimAnAbortAndACompactionOnRequest(t *testing.T) {
	s := serve(t, New(Options{}))
	trimmed := chat("trimmed", 5000, 800)
	trimmed.Chat.Compaction, trimmed.Chat.Trimmed = "new", true
	s.Request(trimmed)
	b := browse(t, s, desktop)
	b.sees("[data-field=textNote]", "part of it was cut out")

	s.Compaction(step("manual", compact.EventStart, ""))
	b.sees("#running", "Writing a summary")
	assert.NotContains(t, b.eval("document.body.innerText"), "unknown")
	s.SummaryCall(&events.SummaryCall{Conversation: "manual", Scope: "s", Aborted: true})
	s.Compaction(step("manual", compact.EventSkipped, "aborted"))
	b.sees("#steps", "Summary aborted")
	b.lacks("#totals a, #summary-problem, #rows .bad")

	s.Compaction(step("manual", compact.EventDone, ""))
	s.Request(&events.Request{Status: 200, Compact: summarized("manual", "They chose SQLite.").Chat})
	b.sees("#window", "1,200 tokens · Set in the config")
	b.sees(rowOf("manual"), "50%")
	b.sees("pre", "They chose SQLite.")
	b.sees("[data-field=requests]", "1")
}

func TestBrowserKeepsTheTimeOfTheOldestCompaction(t *testing.T) {
	s := serve(t, New(Options{}))
	began := time.Date(2020, time.March, 15, 12, 0, 0, 0, time.UTC)
	for i := range maxSteps * 2 / 3 {
		r := summarized("a", "Summary")
		r.Time = began.AddDate(0, i, 0)
		for _, kind := range []compact.EventKind{compact.EventStart, compact.EventDrafted, compact.EventDone} {
			e := step("a", kind, "")
			e.Time = r.Time
			s.Compaction(e)
		}
		s.Request(r)
	}
	b := browse(t, s, desktop)
	b.sees("#steps .done:last-child time", "Mar")
	b.eval(`document.querySelector("#chart").dispatchEvent(new KeyboardEvent("keydown", {key: "Home"}))`)
	b.sees("#readout", "Turn 1 · Mar")
}

func TestBrowserWritesEachRecalledLineInItsOwnDirection(t *testing.T) {
	s := serve(t, New(Options{}))
	r := summarized("a", "Summary")
	r.Chat.Recalled = "<abridge-recall>\nUser (Dana): איפה המפתח של Docker היום?\nAssistant: Behind the barrel.\nAssistant: المفتاح هنا.\n</abridge-recall>"
	s.Request(r)
	b := browse(t, s, desktop)
	b.sees("[data-field=recalled]", r.Chat.Recalled)
	assert.Equal(t, "ltr,rtl,ltr,rtl,ltr", b.eval(`[...document.querySelector("[data-field=recalled]").children].map(e => getComputedStyle(e).direction)`))

	left := func(word string) string {
		return fmt.Sprintf(`((text, range) => (range.setStart(text, text.data.indexOf(%q)), range.setEnd(text, range.startOffset + 1), range.getBoundingClientRect().left))
			(document.querySelector("[data-field=recalled] :dir(rtl)").lastChild, new Range())`, word)
	}
	assert.Equal(t, "true", b.eval(left("איפה")+" > "+left("Docker")+" && "+left("היום")+" > "+left("?")))
}

func TestBrowserListsEachModelsWindowAndForgetsALearnedOne(t *testing.T) {
	asked := make(chan [4]string, 2)
	s := serve(t, New(Options{ForgetWindow: func(scope, conversation, api, model string) error {
		if asked <- [4]string{scope, conversation, api, model}; len(asked) == 1 {
			return errors.New("the store is down")
		}
		return nil
	}}))
	capped, otherKey, learned := chat("a", 1, 1), chat("b", 1, 1), chat("c", 1, 1)
	capped.Chat.Window, otherKey.Chat.Scope, learned.Chat.Model = 1000, "other", "large & new"
	learned.Chat.Believed.Source, learned.Chat.Stated = tokens.Learned, tokens.Window{Total: 128_000, Source: tokens.Catalogued}
	for _, r := range []*events.Request{otherKey, capped, learned} {
		s.Request(r)
	}
	b := browseAt(t, s, phone, s.url+"/#windows")
	b.sees("#window-rows li:first-child", "Learned when the provider refused or cut a request · Otherwise 128,000 tokens")
	b.sees("#window-rows li:nth-child(2):last-child", "Set in the config · thresholds.max_tokens limits it to 1,000")
	b.lacks("#windows button")

	b.eval(fmt.Sprintf("location.href = %q", s.Link(s.url+"/")))
	b.lacks("#locked")
	b.click(`nav [href="#windows"]`)
	b.click("#windows li:first-child button")
	b.sees("#result.bad", "the store is down")
	b.assertFitsWidth()
	b.click("#windows li:first-child button")
	b.sees("#result.good", "Forgot the learned window of “large & new”")
	b.sees("#windows", "The next request uses 128,000 tokens")
	b.lacks("#windows button")
	assert.Equal(t, [4]string{"s", "c", "chat", "large & new"}, <-asked)
}

func TestBrowserShowsTheForwardedRequestBesideTheHistory(t *testing.T) {
	s := serve(t, newForgetting(func(string, string) error { return nil }))
	s.Request(summarized("a", "Summary"))
	b := browse(t, s, desktop)
	b.click("#compare")
	b.sees("#request-note", "No request is in memory")

	parts := []compact.Compared{{Name: "System", Fate: compact.Added, Forwarded: "The summary"}}
	for i := range 300 {
		parts = append(parts, compact.Compared{Number: i + 1, Name: "User", Fate: compact.Dropped, Sent: fmt.Sprint("Old words ", i+1), Recalled: i == 0})
	}
	s.Keep(forwarded("a", 1, func() {}, append(parts,
		compact.Compared{Number: 301, Name: "Tool", Fate: compact.Thinned, Sent: "one two three", Forwarded: "one [...]"},
		compact.Compared{Number: 302, Name: "Assistant", Fate: compact.Kept, Sent: "Done."},
		compact.Compared{Number: 303, Name: "User", Fate: compact.Kept, Sent: "Where?", Forwarded: "User: Where? Old words 1\n\nWhere?"},
	)...))
	b.click("#compare")
	b.sees("#request-note", "303 messages · 2 kept · 1 thinned · 300 dropped · 1 recalled from")
	b.sees("[data-fate=added] .after", "The summary")
	b.sees("[data-fate=recalled] .before", "Old words 1")
	b.sees("[data-fate=thinned] .after", "one [...]")
	b.sees("#parts li:last-child ins", "User: Where? Old words 1")
	b.click(".fold button")
	b.sees("[data-fate=dropped]", "Old words 201")
	b.sees(".fold", "Show 99 dropped messages (202–300)")

	b.forget(true)
	b.sees("#missing", "forgotten")
	assert.NotContains(t, b.eval("document.body.textContent"), "Old words")
}
