package compact_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"abridge/compact"
	"abridge/compact/internal/chattest"
	"abridge/compact/wire"
	"abridge/tokens"
)

const (
	task         = "Move the refunds to whole cents."
	projectRules = "The ferries are named after rivers."
	projectFile  = "<system-reminder>\nContents of /work/CLAUDE.md:\n" + projectRules + "\n</system-reminder>"
)

func TestAnyHistoryInAnyFormatIsValidFitsAndOnlyGrows(t *testing.T) {
	j := newJudge(t)
	for _, d := range dialects {
		t.Run(string(d.api), func(t *testing.T) {
			chattest.Check(t, 6, func(t *rapid.T) { playAnyHistory(t, newAgent(t, d, j)) })
		})
	}
}

func playAnyHistory(t *rapid.T, a *agent) {
	a.Window.Total = rapid.IntRange(3000, 8000).Draw(t, "window")
	a.Policy.SummaryRole, a.Policy.KeepRecent = chattest.OneOf(t, compact.RoleAuto, compact.RoleSystem), chattest.OneOf(t, 10, 2)
	m, stored, small := a.withModel(), newStore(), a.Window.Total/16
	a.Continuer = m
	a.restart(stored).add(a.user(projectFile, task))
	var open, remarks []string
	for turn := range rapid.IntRange(10, 50).Draw(t, "turns") {
		before, id := len(a.messages), a.id()
		switch step := rapid.IntRange(0, 9).Draw(t, "step"); {
		case turn == 0:
		case step < 2:
			a.add(a.reply(id, a.filler(chattest.OneOf(t, small, 3*small)))...).add(a.user(chattest.OneOf(t, "Go on.", "Where was the kettle?")))
		case step == 2 && a.begin != nil && len(open) < 3:
			open = append(open, id)
			a.add(a.begin(id)...)
		case step == 3 && len(open) > 0:
			a.add(a.reply(id, "Waiting.")...).add(a.end(open[0], a.filler(small)))
			open = open[1:]
		default:
			round := rapid.SampledFrom(slices.Sorted(maps.Keys(a.rounds))).Draw(t, "round")
			a.add(a.rounds[round](id, a.filler(chattest.OneOf(t, small, small, 3*small, 20*small)))...)
		}
		if a.remark != nil && len(remarks) < 4 && chattest.Chance(t, 1) {
			remarks = append(remarks, "The linter is now set to "+strings.Repeat("very ", len(remarks))+"strict.")
			a.add(a.remark(remarks[len(remarks)-1]))
		}
		if chattest.Chance(t, 1) {
			a.restart(stored)
		}

		previous, calls, g := a.seen, m.calls(), a.send()
		require.LessOrEqual(t, a.seen.Tokens, a.Window.Total)
		require.True(t, g.Compaction == "new" || previous == nil || a.seen.Extends(previous), "turn %d does not begin with the last", turn)
		require.True(t, g.Compaction != "none" || string(a.seen.Body) == a.body())
		for _, marker := range []string{a.marker, `"ttl":"1h"`} {
			require.Equal(t, strings.Contains(a.body(), marker), a.sees(marker), "turn %d lost a cache marker", turn)
		}
		for _, text := range append([]string{task, projectRules, prompt}, remarks...) {
			require.True(t, a.sees(text), "turn %d lacks %q", turn, text)
		}
		for _, raw := range a.messages[before:] {
			require.True(t, g.Trimmed || strings.Contains(raw, "input_text") || strings.Contains(raw, `"user"`) || a.sees(raw), "turn %d changed %s", turn, raw)
		}
		for _, body := range m.prompts.all()[calls:] {
			if strings.HasPrefix(body, "{") {
				a.ask(body)
			}
		}
	}
	require.Empty(t, a.reasons(compact.EventError))
}

func TestTheClientsInstructionsAreCarriedWholeAndAreNotTheUsersRequest(t *testing.T) {
	eachDialect(t, func(t *testing.T, a *agent) {
		const question = "<system-reminder>\nWhere was the kettle?\n</system-reminder>"
		a.add(a.user(projectFile, task))
		a.work(1)
		a.add(a.reply("r", "Done.")...).add(a.user(question, "Proceed."))
		a.work(2)
		assert.Equal(t, 1, strings.Count(string(a.seen.Body), projectRules))
		assert.True(t, a.sees(task))
		assert.NotContains(t, string(a.seen.Body), "abridge-recall")
	})
}

func TestNewProjectInstructionsSupersedeTheOld(t *testing.T) {
	a := newAgent(t, &responsesDialect, newJudge(t))
	rules := func(text string) string {
		return a.user("# AGENTS.md instructions for /work\n\n<INSTRUCTIONS>\n"+text+"\n</INSTRUCTIONS>", "<environment_context>\n<cwd>/work</cwd>\n</environment_context>")
	}
	a.add(rules("Use tabs."), a.user(task))
	a.work(1)
	assert.True(t, a.sees("Use tabs."))
	a.add(a.reply("r", "Done.")...).add(rules("Use spaces."), a.user("Go on."))
	a.work(2)
	assert.True(t, a.sees("Use spaces.") && a.sees(task))
	assert.False(t, a.sees("Use tabs."))
	assert.Equal(t, 1, strings.Count(string(a.seen.Body), "/work"+`\u003c/cwd`))
}

func TestWhatSetsUpLaterTurnsOutlastsEveryCutAsItIs(t *testing.T) {
	for name, test := range map[string]struct {
		dialect *dialect
		items   []string
	}{
		"more tools":           {&responsesDialect, []string{`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"later"}]}`}},
		"a setting":            {&responsesDialect, []string{`{"type":"configuration_update","reasoning":{"effort":"low"}}`}},
		"the vendor's summary": {&responsesDialect, []string{`{"type":"compaction","encrypted_content":"b2xk"}`}},
		"a search for tools": {&responsesDialect, []string{
			reasoning("s"), `{"type":"tool_search_call","call_id":"s","arguments":{"query":"rare"}}`, `{"type":"tool_search_output","call_id":"s","tools":[{"name":"rare"}]}`,
		}},
		"an effort": {&messagesDialect, []string{`{"role":"system","content":[],"output_config":{"effort":"low"}}`}},
		"a deferred tool": {&messagesDialect, []string{
			parts("assistant", toolUse("tool_use", "s")),
			parts("user", `{"type":"tool_result","tool_use_id":"s","content":[{"type":"tool_reference","tool_name":"rare"}]}`),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, test.dialect, newJudge(t))
			a.add(a.user(task)).add(test.items...)
			a.work(1)
			assert.True(t, a.sees(strings.Join(test.items, ",")), "inside the loop")
			a.add(a.reply("r", "Done.")...).add(a.user("Go on."))
			a.work(2)
			assert.True(t, a.sees(strings.Join(test.items, ",")), "under a later request")
		})
	}
}

func TestOfSystemEntriesThatOnlyCountTheNewestIsCarried(t *testing.T) {
	a := newAgent(t, &messagesDialect, newJudge(t))
	a.add(a.user(task), `{"role":"system","content":"For this turn alone.","clear_at":"next_user_message"}`)
	for step := range 60 {
		a.add(a.rounds["call"](a.id(), a.filler(200))...).add(a.remark(fmt.Sprint(9000-step, " tokens are left.")))
		a.send()
	}
	kept := 0
	for i := len(a.messages) - 1; a.sees(strings.Join(a.messages[i-2:], ",")); i -= 3 {
		kept++
	}
	assert.Less(t, kept, 20)
	assert.InDelta(t, kept, strings.Count(string(a.seen.Body), "tokens are left"), 1)
	assert.False(t, a.sees("For this turn alone."))
}

func TestTheVendorsOwnSummaryStaysFirst(t *testing.T) {
	a := newAgent(t, &messagesDialect, newJudge(t))
	summary := parts("assistant", `{"type":"compaction","content":"So far.","signature":"c2ln"}`)
	a.add(summary, a.user(task))
	a.work(2)
	assert.Equal(t, summary, gjson.GetBytes(a.seen.Body, "messages.0").Raw)
}

func TestWordsThatFollowResultsAreTheUsers(t *testing.T) {
	a := newAgent(t, &messagesDialect, newJudge(t))
	const rule = "Never touch the ledger."
	a.add(a.user(task), parts("assistant", toolUse("tool_use", "a")), parts("user", toolResult("a", a.filler(2*window), ""), textPart(rule)))
	require.True(t, a.send().Trimmed)
	assert.True(t, a.sees(`"text":"`+rule+`"`))
	a.work(3)
	assert.True(t, a.sees(`"text":"`+rule+`"`))
}

func TestASummaryAsSystemTextComesAfterTheClientsMarkedBlocks(t *testing.T) {
	d := messagesDialect
	system := textPart("x-anthropic-billing-header: v=1") + "," + chattest.Marked(textPart(prompt))
	d.fields = `"max_tokens":16,"system":[` + system + `],`
	a := newAgent(t, &d, newJudge(t))
	a.Policy.SummaryRole = compact.RoleSystem
	a.add(a.user(task))
	a.work(1)
	assert.True(t, a.sees(`"system":[`+system+`,{"type":"text","text":"\u003cabridge-summary`))
}

func TestAHistoryOnTheServerIsRelayedAndTeachesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		dialect        dialect
		fields, first  string
		relayedBecause wire.Purpose
	}{
		"a previous response":      {responsesDialect, `"previous_response_id":"resp_1",`, "", wire.HistoryOnServer},
		"a conversation":           {responsesDialect, `"conversation":{"id":"conv_1"},`, "", wire.HistoryOnServer},
		"references":               {responsesDialect, "", `{"id":"msg_1"}`, wire.HistoryOnServer},
		"OpenAI compacts":          {responsesDialect, `"context_management":[{"type":"compaction"}],`, "", wire.ServerCompacts},
		"a summary within a reply": {messagesDialect, "", user("Hello.") + "," + parts("assistant", `{"type":"compaction","content":"So far."}`, textPart("Yes.")), wire.ServerCompacts},
		"a thread":                 {messagesDialect, `"thread":{"type":"continue"},`, "", wire.HistoryOnServer},
		"Anthropic compacts":       {messagesDialect, `"context_management":{"edits":[{"type":"clear_thinking_20251015"},{"type":"compact_20260112"}]},`, "", wire.ServerCompacts},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, &test.dialect, judge{})
			s, m := newStore(), a.withModel()
			a.restart(s)
			if a.dialect.fields += test.fields; test.first != "" {
				a.add(test.first)
			}
			a.grow(2 * window).add(user("Go on."))
			relayed := a.prepare()
			assert.Equal(t, a.body(), relayed.Body().String())
			assert.EqualValues(t, test.relayedBecause, relayed.Gauge().Relayed)
			relayed.Accepted(ctx)
			relayed.Counted(ctx, tokens.Usage{Prompt: 3 * window})
			relayed.Refused(ctx, compact.Refusal{Limit: window / 2})
			assert.False(t, relayed.Retry(ctx))
			relayed.Finish()
			a.engine.Wait()
			assert.Zero(t, m.calls()+len(s.Records)+len(a.events.all()))
		})
	}
}

func TestAHistoryThatNamesTheAssistantsItemsIsCompacted(t *testing.T) {
	a := newAgent(t, &responsesDialect, judge{})
	a.add(a.user(task))
	for range 40 {
		id := a.id()
		a.add(`{"type":"item_reference","id":"rs_`+id+`"}`, functionCall(id, ""), callOutput("function_call", id, a.filler(200)))
	}
	body := a.prepare().Body().String()
	assert.Less(t, strings.Count(body, "item_reference"), 20)
	assert.Contains(t, body, strings.Join(a.last(9), ","))
}

func TestACountOrTheVendorsCompactionSeesWhatTheLastTurnSaw(t *testing.T) {
	eachDialect(t, func(t *testing.T, a *agent) {
		m := a.withModel()
		a.add(a.user(task))
		a.work(1)
		a.add(a.reply("r", a.filler(100))...).add(a.user("Where was the kettle?"))
		a.send()
		calls := m.calls()
		a.add(a.reply("s", a.filler(window/2))...).add(a.user("And the ladder?"))
		if a.dialect == &responsesDialect {
			a.add(`{"type":"compaction_trigger"}`)
		} else {
			a.Mode = compact.ModeInForce
		}
		previous, g := a.seen, a.send()
		assert.Equal(t, "reused", g.Compaction)
		assert.True(t, a.seen.Extends(previous))
		assert.True(t, a.sees(`"And the ladder?"`), "nothing is recalled")
		assert.Equal(t, calls, m.calls())
	})
}

func TestAClientsCeilingIsKeptTo(t *testing.T) {
	eachDialect(t, func(t *testing.T, a *agent) {
		a.Window.Total, a.Ceiling = 10*window, window
		a.add(a.user(task))
		for range 40 {
			a.add(a.rounds["call"](a.id(), a.filler(200))...)
			assert.Equal(t, 10*window, a.send().Window)
			require.Less(t, a.seen.Tokens, window)
		}
	})
}

func TestALoweredOutputCapStaysAboveTheBudgetForThinking(t *testing.T) {
	d := messagesDialect
	d.fields = `"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999},`
	a := newAgent(t, &d, newJudge(t))
	a.Window.Total = 4 * window
	a.add(a.user(task))
	turn := a.prepare()
	turn.Refused(ctx, compact.Refusal{Limit: 4 * window, Prompt: 20})
	require.True(t, turn.Retry(ctx))
	assert.Less(t, a.ask(turn.Body().String()).MaxTokens, 4*window)
}

func TestSearchesForToolsAndCallsThatNeverEndDoNotFillTheWindow(t *testing.T) {
	a := newAgent(t, &messagesDialect, newJudge(t))
	const found = `"content":[{"type":"tool_reference","tool_name":"rare"}]}`
	a.add(a.user(task))
	for range 30 {
		id := a.id()
		a.add(a.begin(id+"r")...).add(parts("assistant", toolUse("tool_use", id), toolUse("tool_use", id+"s")),
			parts("user", toolResult(id, a.filler(window/4), ""), `{"type":"tool_result","tool_use_id":"`+id+`s",`+found))
		a.work(1)
		require.True(t, a.sees(found))
		require.True(t, a.sees(gjson.Get(a.last(1)[0], "content.0.content").Str), "the newest result is whole")
		require.Less(t, a.seen.Tokens, window*9/10)
	}
}

func TestAReminderIsCarriedWithTheOneThatTookItBack(t *testing.T) {
	eachDialect(t, func(t *testing.T, a *agent) {
		a.add(a.user("<system-reminder>\nPlan mode is active.\n</system-reminder>", task))
		a.add(a.reply("r", "Planned.")...).add(a.user("<system-reminder>\nPlan mode has ended.\n</system-reminder>", "Go."))
		a.add(a.reply("s", "Done.")...).add(a.user(a.filler(30)))
		a.work(2)
		assert.Regexp(t, "A later one may replace an earlier.*Plan mode is active.*Plan mode has ended", string(a.seen.Body))
	})
}

func TestAMarkerOnASystemEntryStaysThere(t *testing.T) {
	a := newAgent(t, &messagesDialect, newJudge(t))
	a.add(a.user(task))
	a.work(1)
	entry := parts("system", chattest.Marked(textPart("The linter is on.")))
	a.add(entry)
	a.send()
	assert.True(t, a.sees(entry+"]"))
}
