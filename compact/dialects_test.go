package compact_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/compact/wire"
	pt "abridge/internal/providertest"
	"abridge/tokens"
)

// dialect writes the steps of an agent's history in one format. A step that the format lacks is nil.
type dialect struct {
	format wire.Format
	api    pt.Format
	fields string // top-level members, each with its comma
	marker string // that the client puts on its newest message, if that is a user's
	lead   []string
	user   func(texts ...string) string
	reply  func(id, text string) []string
	// Each of these is a reply and what the client sends after it.
	rounds map[string]func(id, output string) []string
	// begin is a round whose call gets its last result later, from end.
	begin func(id string) []string
	end   func(id, output string) string
	// remark is the client's own entry, which follows a user's message or a result.
	remark func(text string) string
}

func blocks(kind string, texts []string) string {
	var all []string
	for _, text := range texts {
		all = append(all, `{"type":"`+kind+`","text":`+quoted(text)+`}`)
	}
	return "[" + strings.Join(all, ",") + "]"
}

var chatDialect = dialect{
	format: wire.Chat, api: pt.Chat, lead: []string{message("system", prompt)},
	user:  func(texts ...string) string { return user(strings.Join(texts, "\n")) },
	reply: func(_, text string) []string { return []string{assistant(text)} },
	rounds: map[string]func(id, output string) []string{
		"call": func(id, output string) []string { return []string{calls(id), result(id, output)} },
		"parallel": func(id, output string) []string {
			return []string{calls(id, id+"b"), result(id, "ok"), result(id+"b", output)}
		},
	},
}

func reasoning(id string) string {
	return `{"type":"reasoning","id":"rs_` + id + `","summary":[],"encrypted_content":"c2VhbGVk"}`
}

func functionCall(id, more string) string {
	return `{"type":"function_call","call_id":"` + id + `","name":"look","arguments":"{}"` + more + `}`
}

func callOutput(kind, id, output string) string {
	return `{"type":"` + kind + `_output","call_id":"` + id + `","output":` + quoted(output) + `}`
}

func saying(id, text string) string {
	return `{"type":"message","id":"msg_after_rs_` + id + `","role":"assistant","phase":"commentary","content":` + blocks("output_text", []string{text}) + `}`
}

var responsesDialect = dialect{
	format: wire.Responses, api: pt.Responses, marker: `"prompt_cache_breakpoint":{"mode":"explicit"}`,
	fields: `"store":false,"instructions":` + quoted(prompt) + `,`,
	lead:   []string{`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"look"}]}`, message("developer", "Mind the sandbox.")},
	user:   func(texts ...string) string { return `{"role":"user","content":` + blocks("input_text", texts) + `}` },
	reply:  func(id, text string) []string { return []string{reasoning(id), saying(id, text)} },
	rounds: map[string]func(id, output string) []string{
		"call": func(id, output string) []string {
			return []string{reasoning(id), saying(id, "Looking."), functionCall(id, ""), callOutput("function_call", id, output)}
		},
		"parallel": func(id, output string) []string {
			return []string{
				functionCall(id, ""), `{"type":"custom_tool_call","call_id":"` + id + `b","name":"exec","input":"ls"}`,
				callOutput("function_call", id, "ok"), callOutput("custom_tool_call", id+"b", output),
			}
		},
		"the server's own, and an unknown item": func(id, output string) []string {
			return []string{
				reasoning(id), `{"type":"web_search_call","id":"ws_` + id + `","action":{"query":"kettles"}}`, `{"type":"daydream","of":"` + id + `"}`, saying(id, "Found."),
				`{"type":"apply_patch_call","call_id":"` + id + `","operation":{"type":"delete_file","path":"a"}}`, callOutput("apply_patch_call", id, output),
			}
		},
		"other kinds of call": func(id, output string) []string {
			return []string{
				`{"type":"local_shell_call","call_id":"` + id + `","action":{"command":["ls"]}}`, `{"type":"shell_call","call_id":"` + id + `s","action":{"commands":["ls"]}}`,
				`{"type":"computer_call","call_id":"` + id + `c","action":{"type":"screenshot"}}`, `{"type":"program","call_id":"` + id + `p","code":"1"}`,
				`{"type":"local_shell_call_output","id":"` + id + `","output":"ok"}`, `{"type":"shell_call_output","call_id":"` + id + `s","output":[{"stdout":` + quoted(output) + `}]}`,
				`{"type":"computer_call_output","call_id":"` + id + `c","output":{"type":"computer_screenshot"}}`, callOutput("program", id+"p", "1"),
			}
		},
		"an approval": func(id, output string) []string {
			return []string{
				`{"type":"mcp_approval_request","id":"mcpr_` + id + `","name":"pay","arguments":"{}"}`,
				`{"type":"mcp_approval_response","approval_request_id":"mcpr_` + id + `","approve":true}`,
				`{"type":"mcp_call","id":"mcp_` + id + `","approval_request_id":"mcpr_` + id + `","name":"pay","arguments":"{}","output":"paid"}`,
				functionCall(id, ""), callOutput("function_call", id, output),
			}
		},
	},
	begin: func(id string) []string {
		return []string{reasoning(id), functionCall(id, `,"async":true`), functionCall(id+"b", ""), callOutput("function_call", id+"b", "ok")}
	},
	end:    func(id, output string) string { return callOutput("function_call", id, output) },
	remark: func(text string) string { return message("developer", text) },
}

func toolUse(kind, id string) string {
	return `{"type":"` + kind + `","id":"` + id + `","name":"look","input":{"at":"shelf"}}`
}

func toolResult(id, output, more string) string {
	return `{"type":"tool_result","tool_use_id":"` + id + `","content":` + quoted(output) + more + `}`
}

var messagesDialect = dialect{
	format: wire.Messages, api: pt.Messages,
	fields: `"max_tokens":16,"tools":[{"name":"rare","defer_loading":true}],` +
		`"system":[{"type":"text","text":` + quoted(prompt) + `,"cache_control":{"type":"ephemeral","ttl":"1h"}}],`,
	marker: `"cache_control":{"type":"ephemeral"}`,
	user:   func(texts ...string) string { return `{"role":"user","content":` + blocks("text", texts) + `}` },
	reply:  func(_, text string) []string { return []string{assistant(text)} },
	rounds: map[string]func(id, output string) []string{
		"call": func(id, output string) []string {
			return []string{parts("assistant", textPart("Looking."), toolUse("tool_use", id)), parts("user", toolResult(id, output, ""))}
		},
		"parallel, with the user's words": func(id, output string) []string {
			return []string{
				parts("assistant", toolUse("tool_use", id), toolUse("tool_use", id+"b")),
				parts("user", toolResult(id, "ok", ""), toolResult(id+"b", output, ""), textPart("Hurry up.")),
			}
		},
		"the server's own, and an unknown block": func(id, output string) []string {
			return []string{
				parts("assistant", toolUse("server_tool_use", id+"s"), toolUse("tool_use", id)), parts("user", toolResult(id, "ok", "")),
				parts("assistant", `{"type":"web_search_tool_result","tool_use_id":"`+id+`s","content":[]}`, `{"type":"daydream"}`, toolUse("tool_use", id+"b")),
				parts("user", toolResult(id+"b", output, "")),
			}
		},
	},
	begin: func(id string) []string {
		return []string{parts("assistant", toolUse("tool_use", id)), parts("user", toolResult(id, "started", `,"status":"running"`))}
	},
	end:    func(id, output string) string { return parts("user", toolResult(id, output, "")) },
	remark: func(text string) string { return message("system", text) },
}

var dialects = []*dialect{&chatDialect, &responsesDialect, &messagesDialect}

// judge is a strict provider that only says what it got.
type judge struct {
	*pt.Provider
	got chan *pt.Call
}

func newJudge(t *testing.T) judge {
	got := make(chan *pt.Call, 1)
	return judge{pt.Start(t, pt.Options{Intercept: func(_ http.ResponseWriter, c *pt.Call) bool { got <- c; return true }}), got}
}

// agent is a chat in any format, before a judge.
type agent struct {
	*chat
	*dialect
	judge judge
	seen  *pt.Call // the last request
}

func newAgent(t tester, d *dialect, j judge) *agent {
	return &agent{chat: newChat(t), dialect: d, judge: j}
}

func eachDialect(t *testing.T, test func(*testing.T, *agent)) {
	for _, d := range dialects {
		t.Run(string(d.api), func(t *testing.T) { test(t, newAgent(t, d, newJudge(t))) })
	}
}

func (a *agent) body() string {
	messages := slices.Concat(a.lead, a.messages)
	if last := &messages[len(messages)-1]; a.marker != "" && roleOf(*last) == "user" && strings.HasSuffix(*last, "}]}") {
		*last = strings.TrimSuffix(*last, "}]}") + "," + a.marker + "}]}"
	}
	return fmt.Sprintf(`{"model":"m",%s%q:[%s]}`, a.dialect.fields, a.format.Layout().Messages, strings.Join(messages, ","))
}

func (a *agent) prepare() *compact.Turn {
	r := a.Request
	var err error
	r.History, err = a.engine.Parse(a.format, []byte(a.body()), a.scope, maxMessages)
	require.NoError(a.t, err)
	return a.engine.Prepare(ctx, r)
}

// ask has the judge read a body, and requires it to be valid.
func (a *agent) ask(body string) *pt.Call {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.judge.URL+a.api.Path(), strings.NewReader(body))
	require.NoError(a.t, err)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := a.judge.Client().Do(request)
	require.NoError(a.t, err)
	require.NoError(a.t, response.Body.Close())
	call := <-a.judge.got
	require.NoError(a.t, call.Fault, body)
	return call
}

// send returns the gauge of a request, which is then a.seen.
func (a *agent) send() compact.Gauge {
	turn := a.prepare()
	a.seen = a.ask(turn.Body().String())
	if a.seen.Tokens > a.Window.Total && a.Mode == compact.ModeAuto { // the judge counts otherwise than the estimate, until usage shows how
		turn.Refused(ctx, compact.Refusal{Limit: a.Window.Total, Prompt: a.seen.Tokens})
		turn.Retry(ctx)
		a.seen = a.ask(turn.Body().String())
	}
	turn.Accepted(ctx)
	turn.Counted(ctx, tokens.Usage{Prompt: a.seen.Tokens})
	turn.Finish()
	a.engine.Wait()
	return turn.Gauge()
}

func (a *agent) id() string { return fmt.Sprint("c", len(a.messages)) }

// work sends plain rounds until the history has been cut so many times.
func (a *agent) work(cuts int) {
	for range 100 * cuts {
		if a.add(a.rounds["call"](a.id(), a.filler(200))...); a.send().Compaction == "new" {
			if cuts--; cuts == 0 {
				return
			}
		}
	}
	require.FailNow(a.t, "the history is not being compacted")
}

func (a *agent) sees(text string) bool {
	escaped := quoted(text)
	return strings.Contains(string(a.seen.Body), text) || strings.Contains(string(a.seen.Body), escaped[1:len(escaped)-1])
}
