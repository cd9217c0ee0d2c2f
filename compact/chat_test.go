package compact_test

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"abridge/compact"
	"abridge/compact/internal/chattest"
	"abridge/compact/wire"
	"abridge/tokens"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	window      = 4000
	maxMessages = 100_000
	prompt      = "You are a careful assistant."
)

var ctx = context.Background()

// tester is a *testing.T or a *rapid.T.
type tester interface {
	require.TestingT
	Helper()
	Cleanup(func())
}

// chat is a client that resends its whole history, before a provider that counts
// honestly, and by default takes everything.
type chat struct {
	compact.Request
	t      tester
	engine *compact.Engine
	events *recorder[compact.Event]
	scope  compact.Scope

	fields   string   // top-level members, each with its comma
	system   []string // messages, as JSON
	messages []string
	trailing []string // sent last, and not kept
	density  float64  // the provider's tokens per unit of weight; zero reports no usage
	hurried  bool     // does not pause for background work between turns
	buffered bool     // has the count before it releases the body, as when a reply is not streamed
	fillers  int

	limit    int // unless zero, the provider refuses more
	refusal  func(prompt int) compact.Refusal
	miscount func(forwarded) int // unless nil, replaces the honest count
	caches   bool                // the provider reports what it read from a cache of the last request
	previous forwarded
}

// newChat returns a chat with the default policy, no store and no summarizer.
func newChat(t tester) *chat {
	c := &chat{
		Request: compact.Request{Policy: compact.DefaultPolicy(), Conversation: "chat", Window: tokens.Window{Total: window}},
		t:       t, events: &recorder[compact.Event]{}, scope: compact.NewScope("key"),
		fields: `"model":"m",`, system: []string{message("system", prompt)}, density: 1,
	}
	return c.restart(nil)
}

// restart moves the chat to a new Engine.
func (c *chat) restart(store compact.Store) *chat {
	return c.restartWith(compact.Options{Store: store})
}

func (c *chat) restartWith(o compact.Options) *chat {
	o.Report = func(e *compact.Event) { c.events.add(*e) }
	c.engine = compact.New(o)
	c.t.Cleanup(c.engine.Close)
	return c
}

// another returns a new conversation of the same caller, on the same Engine.
func (c *chat) another(id string) *chat {
	other := c.fork()
	other.Conversation, other.messages, other.miscount = id, []string{user("This is chat " + id + "."), assistant("Yes.")}, nil
	other.fillers = int(crc32.ChecksumIEEE([]byte(id)) % 900_000)
	return other
}

// requireWhole sends a user's message, and checks that the request goes through as it is.
func (c *chat) requireWhole() {
	c.t.Helper()
	f := c.add(user(c.filler(40))).send()
	require.True(c.t, c.body() == f.body, "the request was changed: %+v", f.Gauge)
	c.add(assistant(c.filler(60)))
}

// fork returns another client with the same history, on the same Engine.
func (c *chat) fork() *chat {
	other := *c
	other.messages = slices.Clone(c.messages)
	return &other
}

func (c *chat) withModel() *model {
	m := &model{}
	c.Summarizer = m
	return m
}

func (c *chat) add(messages ...string) *chat {
	c.messages = append(c.messages, messages...)
	return c
}

func (c *chat) body() string {
	return `{` + c.fields + `"messages":[` + strings.Join(slices.Concat(c.system, c.messages, c.trailing), ",") + `]}`
}

func (c *chat) parse(body []byte) compact.Request {
	c.t.Helper()
	r := c.Request
	var err error
	r.History, err = c.engine.Parse(wire.Chat, body, c.scope, maxMessages)
	require.NoError(c.t, err)
	return r
}

func (c *chat) prepare() *compact.Turn { return c.engine.Prepare(ctx, c.parse([]byte(c.body()))) }

func (c *chat) compact() (compact.Outcome, error) {
	return c.engine.Compact(ctx, c.parse([]byte(c.body())))
}

// send takes one request through the Engine.
func (c *chat) send() forwarded {
	c.t.Helper()
	body := []byte(c.body())
	turn := c.engine.Prepare(ctx, c.parse(body))
	f := forwardedBy(turn)
	for refusals := 1; c.limit > 0 && c.count(f)+f.outputCap() > c.limit; refusals++ {
		turn.Refused(ctx, c.refusal(c.count(f)))
		if f.refusals = refusals; refusals > 5 || !turn.Retry(ctx) {
			turn.Finish()
			f.failed = true
			return f
		}
		f = forwardedBy(turn)
		f.refusals = refusals
	}
	turn.Accepted(ctx)
	if !c.buffered {
		release(turn, body)
	}
	if c.miscount != nil {
		turn.Counted(ctx, tokens.Usage{Prompt: c.miscount(f)})
	} else if c.density > 0 {
		require.False(c.t, turn.Counted(ctx, c.usage(f)), "an honest count was taken for truncation")
	}
	if c.buffered {
		release(turn, body)
	}
	turn.Finish()
	if !c.hurried {
		c.engine.Wait()
	}
	c.previous = f
	require.NotContains(c.t, f.body+f.summary+f.carried+f.recalled, overwritten)
	return f
}

const overwritten = "~~~~"

// release overwrites the body as soon as it may, as the next user of a pooled buffer would.
func release(turn *compact.Turn, body []byte) {
	turn.Release()
	for i := range body {
		body[i] = overwritten[0]
	}
}

func (c *chat) count(f forwarded) int { return int(c.density * float64(f.weight())) }

func (c *chat) usage(f forwarded) tokens.Usage {
	u := tokens.Usage{Prompt: c.count(f), ReportsCache: c.caches}
	if c.caches && f.beginsWith(c.previous) {
		u.Cached = c.count(c.previous)
	}
	return u
}

// refusePast makes the provider refuse a prompt and output cap of more than limit, and name it and its count.
func (c *chat) refusePast(limit int) *chat {
	c.limit, c.refusal = limit, func(prompt int) compact.Refusal { return compact.Refusal{Limit: limit, Prompt: prompt} }
	return c
}

// ask sends a user's message and keeps a reply to it.
func (c *chat) ask(text string) forwarded {
	c.t.Helper()
	f := c.add(user(text)).send()
	c.add(assistant(c.filler(60)))
	return f
}

func (c *chat) talk() forwarded { return c.ask(c.filler(40)) }

// talkUntilCompacted returns the request that put the last of so many checkpoints in force.
func (c *chat) talkUntilCompacted(times int) forwarded {
	c.t.Helper()
	for range 200 * times {
		if f := c.talk(); f.Compaction == "new" {
			if times--; times == 0 {
				return f
			}
		}
	}
	require.FailNow(c.t, "the chat is not being compacted")
	return forwarded{}
}

// grow adds exchanges of about this weight in all, without sending them.
func (c *chat) grow(weight int) *chat {
	for weight > 0 {
		question, answer := user(c.filler(40)), assistant(c.filler(60))
		c.add(question, answer)
		weight -= weigh(question) + weigh(answer)
	}
	return c
}

// round adds a tool call and its result.
func (c *chat) round(output string) *chat {
	id := fmt.Sprint("call", len(c.messages))
	return c.add(calls(id), result(id, output))
}

// filler is prose of about this weight, which the chat has not had before.
func (c *chat) filler(weight int) string { return chattest.Filler(&c.fillers, weight) }

// reasons lists the reason of each event of a kind.
func (c *chat) reasons(kind compact.EventKind) (reasons []string) {
	for _, e := range c.events.all() {
		if e.Kind == kind {
			reasons = append(reasons, e.Reason)
		}
	}
	return reasons
}

var (
	quoted, message, user, assistant = chattest.Quote, chattest.Message, chattest.User, chattest.Assistant
	parts, textPart, imagePart       = chattest.Parts, chattest.TextPart, chattest.ImagePart
	calls, result                    = chattest.Calls, chattest.Result
)

func roleOf(message string) string { return gjson.Get(message, "role").Str }

func isResult(message string) bool { return roleOf(message) == "tool" || roleOf(message) == "function" }

func textOf(message string) string {
	content := gjson.Get(message, "content")
	if !content.IsArray() {
		return content.Str
	}
	var texts []string
	for _, text := range content.Get("#.text").Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}

// weigh is the provider's count of a message at density 1.
func weigh(message string) int {
	weight := 4 + tokens.Estimate(textOf(message)) + 1000*strings.Count(message, `"type":"image_url"`)
	if strings.Contains(message, `_call`) {
		for _, path := range []string{"tool_calls.#.function", "tool_calls.#.custom", "function_call"} {
			for _, call := range gjson.Get(message, path).Array() {
				weight += tokens.Estimate(call.Get("name").Str + " " + call.Get("arguments").String() + call.Get("input").Str)
			}
		}
	}
	return weight
}

// forwarded is a request as the provider gets it.
type forwarded struct {
	compact.Gauge
	body                       string
	messages                   []string
	summary, carried, recalled string
	refusals                   int  // before this one
	failed                     bool // this one was refused too
}

func (f forwarded) beginsWith(earlier forwarded) bool {
	return len(f.messages) >= len(earlier.messages) && slices.Equal(f.messages[:len(earlier.messages)], earlier.messages)
}

func (f forwarded) outputCap() int { return int(gjson.Get(f.body, "max_tokens").Int()) }

func forwardedAs(body string) forwarded {
	f := forwarded{body: body}
	for _, m := range gjson.Get(body, "messages").Array() {
		f.messages = append(f.messages, m.Raw)
	}
	return f
}

func forwardedBy(turn *compact.Turn) forwarded {
	f := forwardedAs(strings.Clone(turn.Body().String()))
	f.Gauge = turn.Gauge()
	f.summary, f.carried, f.recalled = turn.Shown()
	return f
}

func (f forwarded) weight() int {
	weight := 3 + tokens.Estimate(gjson.Get(f.body, "tools").Raw)
	for _, m := range f.messages {
		weight += weigh(m)
	}
	return weight
}

// text is what the messages of these roles say.
func (f forwarded) text(roles ...string) string {
	var texts []string
	for _, m := range f.messages {
		if slices.Contains(roles, roleOf(m)) {
			texts = append(texts, textOf(m))
		}
	}
	return strings.Join(texts, "\n")
}

func (f forwarded) last(n int) []string { return f.messages[len(f.messages)-n:] }
func (c *chat) last(n int) []string     { return c.messages[len(c.messages)-n:] }

// requireStrict checks the shape that every provider takes: one system message,
// then a user's, speakers in turn, and each tool call with its result. Later
// system messages are the client's own, and are passed over.
func (f forwarded) requireStrict(t tester) {
	t.Helper()
	require.True(t, json.Valid([]byte(f.body)), "not JSON")
	messages := f.messages
	if role := roleOf(messages[0]); role == "system" || role == "developer" {
		messages = messages[1:]
	}
	require.Equal(t, "user", roleOf(messages[0]))
	previous, unanswered := "", []string{}
	for _, m := range messages {
		role := roleOf(m)
		if isResult(m) {
			require.NotEmpty(t, unanswered, "a result without its call")
			require.Equal(t, unanswered[0], gjson.Get(m, "tool_call_id").Str)
			previous, unanswered = role, unanswered[1:]
			continue
		}
		require.Empty(t, unanswered, "a call without its result")
		if role == "user" || role == "assistant" {
			require.NotEqual(t, previous, role, "one speaker twice")
			previous = role
		}
		for _, id := range gjson.Get(m, "tool_calls.#.id").Array() {
			unanswered = append(unanswered, id.Str)
		}
		if gjson.Get(m, "function_call").Exists() {
			unanswered = append(unanswered, "")
		}
	}
	require.Empty(t, unanswered, "a call without its result")
}

type recorder[T any] struct {
	mu    sync.Mutex
	items []T
}

// add returns how many items there now are.
func (r *recorder[T]) add(item T) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
	return len(r.items)
}

func (r *recorder[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.items)
}
