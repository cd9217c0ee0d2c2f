package proxy_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"abridge/compact"
	pt "abridge/internal/providertest"
)

// hooked runs a proxy whose two hooks are answered by reply.
func hooked(t *testing.T, o pt.Options, reply func(http.ResponseWriter, *pt.Call), settings ...keys) (*rig, *pt.Provider) {
	recorded := on(everything, reply)
	recorded.Record = true
	hooks := pt.Start(t, recorded)
	return start(t, o, append(settings, known, keys{"hooks.before": hooks.URL + "/before?key=secret", "hooks.after": hooks.URL + "/after"})...), hooks
}

func steer(w http.ResponseWriter, _ *pt.Call) {
	say(w, "application/json", `{"cut":16,"summary":"The hook's own."}`)
}

func TestHooksMoveTheCutAndReplaceTheSummary(t *testing.T) {
	type mode struct{ name, written string }
	each(t, map[string]mode{"model": {"model", pt.Summary}, "extractive": {"extractive", "- Assistant: "}}, func(t *testing.T, c mode) {
		r, hooks := hooked(t, pt.Options{}, steer, keys{"summary.mode": c.name})
		a := r.compact("POST", fitting, "Authorization", "secret")
		assert.JSONEq(t, `{"ok":true,"skipped":false,"summary":"The hook's own.","kept":7,"dropped":16}`, a.body)
		r.chat(fitting, "Authorization", "secret")
		assert.Contains(t, r.forwarded().Messages[0].Content, "The hook's own.")

		calls := hooks.Calls(everything)
		const fields = "[hook,conversation,model,trigger,cut,kept,messages.#,messages.0.role]"
		assert.Equal(t, `["before","c","m","request",12,11,23,"user"]`, gjson.GetBytes(calls[0].Body, fields).Raw)
		assert.Equal(t, `["after","c","m","request",16,7,23,"user"]`, gjson.GetBytes(calls[1].Body, fields).Raw)
		assert.Contains(t, gjson.GetBytes(calls[1].Body, "summary").Str, c.written)
		for _, call := range calls {
			assert.NotContains(t, fmt.Sprint(call.HTTP.Header, string(call.Body)), "secret")
		}
	})
}

func TestHookThatFailsOrHasNothingToSayChangesNothing(t *testing.T) {
	answers := func(body string) func(http.ResponseWriter, *pt.Call) {
		return func(w http.ResponseWriter, _ *pt.Call) { say(w, "application/json", body) }
	}
	type hook struct {
		reply func(http.ResponseWriter, *pt.Call)
		fails bool
	}
	each(t, map[string]hook{
		"no body":   {answers(""), false},
		"no fields": {answers(`{"summary":" "}`), false},
		"slow":      {func(_ http.ResponseWriter, c *pt.Call) { newGate().hold(c) }, true},
		"down":      {func(w http.ResponseWriter, _ *pt.Call) { hangUpAfter(w, "") }, true},
		"an error":  {func(w http.ResponseWriter, c *pt.Call) { w.WriteHeader(500); steer(w, c) }, true},
		"a redirect": {func(w http.ResponseWriter, c *pt.Call) {
			http.Redirect(w, c.HTTP, "/moved", http.StatusTemporaryRedirect)
		}, true},
		"not JSON":     {answers("<html>"), true},
		"wrong types":  {answers(`{"cut":"16","summary":"Mine."}`), true},
		"past the end": {answers(`{"cut":999}`), true},
		"no cut":       {answers(`{"cut":0}`), true},
	}, func(t *testing.T, c hook) {
		r, hooks := hooked(t, pt.Options{}, c.reply, keys{"hooks.timeout": "300ms"})
		assert.JSONEq(t, `{"ok":true,"skipped":false,"summary":"`+pt.Summary+`","kept":11,"dropped":12}`, r.compact("POST", fitting).body)
		assert.Len(t, hooks.Calls(everything), 2)
		failures := r.logs.FilterMessage("compaction error").All()
		assert.Equal(t, c.fails, len(failures) > 0)
		assert.NotContains(t, fmt.Sprint(failures), "secret")
	})
}

func TestHooksTakeNoPartInTheExcerptsForALateSummary(t *testing.T) {
	t.Parallel()
	r, _ := hooked(t, newGate().summaries(), steer, keys{"summary.wait": "50ms"})
	r.chat(long)
	assert.True(t, r.awaitEvent(compact.EventDone).Fallback)
	assert.NotContains(t, string(r.forwarded().Body), "The hook's own.")
}
