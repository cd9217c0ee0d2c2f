package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

// onOverflow words the provider's refusal of a chat that is past its window.
func onOverflow(refuse func(http.ResponseWriter, *pt.Call)) pt.Options {
	return on(func(c *pt.Call) bool { return c.IsChat() && c.Tokens+c.OutputCap() > window }, refuse)
}

func TestRefusalForLengthIsRecoveredFromUnseen(t *testing.T) {
	type refusal struct {
		stated bool
		write  func(w http.ResponseWriter, message string)
	}
	each(t, map[string]refusal{
		"with a number": {true, func(w http.ResponseWriter, m string) { pt.Refuse(w, 400, m) }},
		"as a 500":      {true, func(w http.ResponseWriter, m string) { pt.Refuse(w, 500, m) }},
		"as a 200":      {true, func(w http.ResponseWriter, m string) { pt.Refuse(w, 200, m) }},
		"in a stream":   {true, func(w http.ResponseWriter, m string) { pt.Send(w, pt.Error(m)) }},
		"after a role":  {true, func(w http.ResponseWriter, m string) { pt.Send(w, role, pt.Error(m)) }},
		"as bare text":  {true, func(w http.ResponseWriter, m string) { pt.Send(w, m) }},
		"as a named event": {true, func(w http.ResponseWriter, m string) {
			say(w, "text/event-stream", ": hi\n\nevent: error\n"+event(`{"message":"`+m+`"}`))
		}},
		"without a number": {false, func(w http.ResponseWriter, _ string) {
			pt.Refuse(w, 400, "Please reduce the length of the messages or completion.")
		}},
		"in a user's words": {true, func(w http.ResponseWriter, _ string) { pt.Refuse(w, 418, "the pot holds 3000") }},
	}, func(t *testing.T, c refusal) {
		r := start(t, onOverflow(func(w http.ResponseWriter, call *pt.Call) { c.write(w, call.Overflow(window)) }),
			keys{"upstream.overflow_patterns": `pot holds (?P<limit>\d+)`})
		a := r.chat(streamed(pt.Dialogue(1, longChat)))
		assert.Equal(t, "new", a.compaction())
		assert.Equal(t, 1, strings.Count(a.body, `"role"`))
		assert.NotRegexp(t, "error|maximum", a.body)
		if c.stated {
			assert.Equal(t, 1, r.ended(1).Chat.Retries)
			assert.Equal(t, window, a.number("X-Context-Window"))
		} else {
			assert.Equal(t, 2, r.ended(1).Chat.Retries, "it is first sent again as it was")
			r.chat(streamed(pt.Dialogue(3, longChat)))
			assert.Equal(t, 2, r.ended(2).Chat.Retries, "a guess binds other chats only once a second has made it")
		}
		before := len(r.up.Chats())
		assert.Equal(t, "new", r.chat(plain(pt.Dialogue(2, longChat))).compaction())
		assert.Len(t, r.up.Chats(), before+1, "the limit was learned")
	})
}

func TestRefusalAfterTheFirstWordIsPassedOnAndLearned(t *testing.T) {
	t.Parallel()
	r := start(t, onOverflow(func(w http.ResponseWriter, c *pt.Call) { pt.Send(w, word, pt.Error(c.Overflow(window))) }))
	body := streamed(pt.Dialogue(1, longChat))
	a := r.chat(body)
	assert.Equal(t, event(word, pt.Error(r.forwarded().Overflow(window))), a.body)
	assert.Equal(t, "new", r.chat(body).compaction())
	assert.Len(t, r.up.Chats(), 2)
}

func TestOutputCapThatNearlyFillsTheWindowGivesWay(t *testing.T) {
	each(t, map[string]pt.Options{
		"sizes stated": {Window: window},
		"only a lower bound": onOverflow(func(w http.ResponseWriter, c *pt.Call) {
			pt.Refuse(w, 400, fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d output tokens and your prompt contains at least %d input tokens",
				window, c.OutputCap(), window-c.OutputCap()+1))
		}),
	}, func(t *testing.T, o pt.Options) {
		r := start(t, o)
		for _, field := range []string{"max_tokens", "max_completion_tokens"} {
			history := pt.Dialogue(1, shortChat)
			a := r.chat(with(plain(history), `"`+field+`":2900`))
			assert.Equal(t, "output-cap-lowered", a.header.Get("X-Compaction-Adjusted"))
			assert.Equal(t, history, r.forwarded().Messages)
			assert.Greater(t, r.forwarded().OutputCap(), window/2)
		}
	})
}

func TestInputCapIsUsedInPlaceOfTheWindow(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{Window: window}, keys{"models": "[{name: m, window: 6000, input: 3000}]"})
	assert.Equal(t, "new", r.chat(long).compaction())
	assert.Len(t, r.up.Chats(), 1)
}

func TestLookalikesArePassedOnAndNotLearned(t *testing.T) {
	type lookalike struct {
		status int
		body   string
	}
	each(t, map[string]lookalike{
		"a minute's budget": {413, pt.Error("Request too large for model m on tokens per minute (TPM): Limit 2000, Requested 3900, please reduce your message size")},
		"throttling":        {429, pt.Error("Too many tokens, please wait before trying again")},
		"an output cap":     {400, pt.Error("max_tokens: 9000 > 2000, which is the maximum allowed number of output tokens")},
		"bytes":             {413, `{"error":{"type":"request_too_large","message":"Request exceeds the maximum allowed number of bytes."}}`},
		"an echoed prompt":  {422, `{"detail":[{"msg":"Field required","input":"maximum context length is 2000 tokens"}]}`},
		"the model's words": {200, `{"choices":[{"message":{"content":"Error: maximum context length is 2000 tokens"}}]}`},
	}, func(t *testing.T, c lookalike) {
		r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) { w.WriteHeader(c.status); say(w, "", c.body) }))
		for range 2 {
			a := r.post(long)
			assert.Equal(t, c.status, a.status)
			assert.Equal(t, c.body, a.body)
			assert.NotContains(t, a.header, "X-Context-Window")
		}
		assert.Len(t, r.up.Chats(), 2)
	})
}

func TestRetriesAreBoundedAndEndInTheProvidersRefusal(t *testing.T) {
	t.Parallel()
	const message = "Please reduce the length of the messages or completion."
	r := start(t, on(func(c *pt.Call) bool { return len(c.Messages) > 1 }, func(w http.ResponseWriter, _ *pt.Call) { pt.Refuse(w, 400, message) }), keys{"summary.mode": "extractive"})
	assert.Equal(t, pt.Error(message), r.post(plain(pt.Dialogue(1, 400))).body)
	assert.Contains(t, []int{2, 3, 4, 5, 6}, len(r.up.Chats()))
	assert.NotContains(t, r.chat(hello).header, "X-Context-Window", "a guess that nothing bore out is not kept")
}

func TestAUsersMessageIsShortenedOnlyOnceItIsRefused(t *testing.T) {
	each(t, forms, func(t *testing.T, form func([]pt.Message) []byte) {
		r := start(t, pt.Options{Window: window}, known)
		huge := []pt.Message{pt.User(pt.Text(1, 400))}
		assert.Equal(t, "user-message-shortened", r.chat(form(huge)).header.Get("X-Compaction-Adjusted"))
		require.Len(t, r.up.Chats(), 2)
		assert.Equal(t, huge, r.up.Chats()[0].Messages)
		assert.Contains(t, r.forwarded().Messages[0].Content, "left out to fit")
	})
}

func TestSilentTruncationIsNoticedAndEnded(t *testing.T) {
	each(t, forms, func(t *testing.T, form func([]pt.Message) []byte) {
		r := start(t, pt.Options{Window: 2048, Truncate: true})
		var a answer
		for history := range pt.Turns(pt.Dialogue(1, 45)) {
			a = r.chat(form(history))
		}
		truncated := func(c *pt.Call) bool { return c.Truncated }
		require.NotEmpty(t, r.up.Calls(truncated))
		assert.False(t, slices.ContainsFunc(r.up.Chats()[27:], truncated), "it goes on long after the window filled, at turn 18")
		assert.True(t, bytes.Contains(r.forwarded().Body, []byte(pt.Summary)))
		assert.InDelta(t, 2000, a.number("X-Context-Window"), 48)

		other := form(pt.Dialogue(2, 45))
		assert.Equal(t, "none", r.chat(other).compaction(), "a guess binds only its own conversation")
		r.chat(form(append(pt.Dialogue(1, 45), pt.Assistant("Yes."), pt.User(pt.Text(1, 400))))) // and refuses nothing
	})
}

func TestOnlyTextThatSurelyOverflowsATruncatingServerIsRefused(t *testing.T) {
	t.Parallel()
	r := start(t, pt.Options{Intercept: func(w http.ResponseWriter, c *pt.Call) bool {
		if c.HTTP.URL.Path == "/api/ps" {
			say(w, "application/json", `{"models":[{"name":"m","context_length":4096}]}`)
		} else if c.IsChat() {
			say(w, "application/json", `{"choices":[{"message":{"content":"Four cats."}}]}`)
		}
		return c.HTTP.URL.Path == "/api/ps" || c.IsChat()
	}})
	require.Eventually(t, func() bool { return r.chat(hello).number("X-Context-Window") == 4096 }, patience, time.Millisecond)
	const image = `,{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}`
	for _, images := range []int{4, 12, 40} {
		body := []byte(`{"model":"m","messages":[{"role":"user","content":[{"type":"text","text":"Count them."}` + strings.Repeat(image, images) + `]}]}`)
		r.chat(body)
		assert.Equal(t, body, r.forwarded().Body)
	}
	refused(t, r.post(plain([]pt.Message{pt.System(pt.Text(1, 500)), pt.User("Hello.")})), http.StatusBadRequest, "silently cut")
}

func TestNoWindowIsGuessedFromATinyRequest(t *testing.T) {
	t.Parallel()
	r := start(t, onChat(func(w http.ResponseWriter, _ *pt.Call) {
		pt.Refuse(w, 400, "Please reduce the length of the messages or completion.")
	}))
	assert.NotContains(t, r.post(hello).header, "X-Context-Window")
}
