package eval

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/internal/replay"
	"abridge/internal/transcript"
	"abridge/tokens"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The conversations in testdata are model-written for these tests, with model-labelled questions.
const (
	chatWindow  = 600
	agentWindow = 5000
)

func read(t *testing.T, from io.Reader, window int) (all []*replay.Conversation) {
	t.Helper()
	saved, err := transcript.Read(from)
	require.NoError(t, err)
	for _, c := range saved {
		all = append(all, &replay.Conversation{
			Conversation: c, Window: tokens.Window{Total: window, Source: tokens.Configured}, Tariff: replay.NewTariff(nil, nil, true, replay.Overrides{}),
		})
	}
	return all
}

func load(t *testing.T, name string, window int) []*replay.Conversation {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".jsonl")
	require.NoError(t, err)
	return read(t, bytes.NewReader(data), window)
}

func settings(scorers ...Scorer) Settings {
	return Settings{Policy: compact.DefaultPolicy(), PricesSummaries: true, Scorers: scorers, Samples: 8, Dump: io.Discard, Progress: io.Discard}
}

func run(t *testing.T, s Settings, all []*replay.Conversation) *Report {
	t.Helper()
	report, err := Run(t.Context(), s, all)
	require.NoError(t, err)
	return report
}

// serve is a Server on a loopback socket.
func serve(t *testing.T, answer func(path string, request gjson.Result) (int, string)) Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.True(t, gjson.ValidBytes(body))
		status, reply := answer(r.URL.Path, gjson.ParseBytes(body))
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	return func(_ context.Context, path string, body []byte) (int, []byte, error) {
		response, err := server.Client().Post(server.URL+path, "application/json", bytes.NewReader(body))
		if err != nil {
			return 0, nil, err
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		return response.StatusCode, reply, err
	}
}

func completion(text, finish string) (int, string) {
	return http.StatusOK, `{"choices":[{"message":{"role":"assistant","content":"` + escaped(text) + `"},"finish_reason":"` + finish + `"}]}`
}

// parrot answers with all that it was shown.
func parrot(_ string, request gjson.Result) (int, string) {
	return completion(replay.Transcript(wire.Chat, request.Raw), "stop")
}

func TestOurOwnChatsKeepTheirRecallAndCost(t *testing.T) {
	report := run(t, settings(), load(t, "chats", chatWindow))
	recall := report.Figures[0]
	t.Log(report)
	assert.Equal(t, "recall", recall.Name)
	assert.Equal(t, 2, report.Conversations)
	assert.Equal(t, 1.0, recall.Views["whole"].Value)
	assert.Less(t, recall.Views["newest"].Value, 0.5)
	assert.GreaterOrEqual(t, recall.Views["abridge"].Value, 0.85)
	assert.LessOrEqual(t, report.Cost["abridge"]/report.Cost["newest"], 0.7)
}

func TestOurOwnAgentRunKeepsItsBlocksAndCost(t *testing.T) {
	report := run(t, settings(), load(t, "agent", agentWindow))
	misses := report.Figures[0]
	t.Log(report)
	assert.Equal(t, "block misses", misses.Name)
	assert.Zero(t, misses.Views["whole"].Value)
	assert.Greater(t, misses.Views["summary"].Value, 0.25)
	assert.LessOrEqual(t, misses.Views["abridge"].Value, 0.15)
	assert.LessOrEqual(t, report.Cost["abridge"]/report.Cost["newest"], 0.35)
}

func TestAModelIsScoredInEachViewAndTheRequestsAreDumped(t *testing.T) {
	var dump bytes.Buffer
	s := settings(Answers{Server: serve(t, parrot), Tokens: 50})
	s.Dump = &dump
	words := run(t, s, load(t, "chats", chatWindow)[:1]).Figures[0]
	assert.Equal(t, 8, words.Samples)
	assert.Equal(t, 1.0, words.Views["whole"].Value)
	assert.Less(t, words.Views["newest"].High, words.Views["abridge"].Value)
	assert.Greater(t, words.GapClosed.Value, 0.5)

	assert.Equal(t, 8, strings.Count(dump.String(), "\n"))
	for line := range strings.Lines(dump.String()) {
		has := func(view View, tag string) bool {
			return strings.Contains(replay.Transcript(wire.Chat, gjson.Get(line, fmt.Sprintf("views.%d.request", view)).Raw), tag)
		}
		assert.False(t, has(Whole, "<abridge-") || has(Newest, "<abridge-") || has(Summary, "<abridge-notes") || has(Summary, "<abridge-recall"))
		assert.True(t, has(Abridge, "<abridge-notes") && has(Newest, gjson.Get(line, "question").Str))
		assert.NotContains(t, line, `"probes"`, "the answers must not reach the model")
	}
}

func TestEveryViewButTheWholeFitsAndHasNoResultWithoutItsCall(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		window := rapid.IntRange(2500, 4500).Draw(rt, "window")
		s := settings(Answers{})
		s.Samples, s.History = 2, window+4000
		p, err := play(t.Context(), s, load(t, "agent", window)[0])
		require.NoError(rt, err)
		require.NotEmpty(rt, p.tasks)
		engine := compact.New(compact.Options{})
		defer engine.Close()
		for _, task := range p.tasks {
			for view, shown := range task.Views {
				h, err := engine.Parse(wire.Chat, shown.Request, compact.Scope{}, 1000)
				require.NoError(rt, err)
				assert.Equal(rt, wire.User, h.Role(0))
				assert.NotEqual(rt, wire.Tool, h.Role(1))
				assert.False(rt, h.AwaitsResult(h.Len()))
				assert.LessOrEqual(rt, h.Weight(), [views]int{s.History, window, window, window}[view])
			}
		}
	})
}

func TestWithoutQuestionsTheGoalIsTheNextAction(t *testing.T) {
	p, err := play(t.Context(), settings(Answers{}), load(t, "agent", agentWindow)[0])
	require.NoError(t, err)
	require.NotEmpty(t, p.tasks)
	for _, task := range p.tasks {
		assert.Regexp(t, `^(read|edit|bash) \{`, task.Expected)
	}
	for said, want := range map[string]string{
		"Let me look.\n```bash\nls -l\n```\n": "```bash\nls -l\n```",
		"Use ```ls``` for that.":              "Use ```ls``` for that.",
	} {
		assert.Equal(t, want, actionOf(wire.Decode(wire.Chat, wire.Chat.AppendAssistant(nil, escaped(said)).String())).written)
	}
}

func TestATaskThatTheServerRefusesInOneViewIsLeftOutOfAll(t *testing.T) {
	refused := ""
	report := run(t, settings(Answers{Server: serve(t, func(path string, request gjson.Result) (int, string) {
		if question := request.Get("messages.@reverse.0.content").Str; refused == "" {
			refused = question
			return http.StatusBadRequest, `{"error":{"message":"This model's maximum context length is 1000 tokens. However, you requested 2000 tokens."}}`
		}
		assert.NotContains(t, request.Get("messages.@reverse.0.content").Str, refused)
		return parrot(path, request)
	})}), load(t, "chats", chatWindow)[:1])
	assert.Equal(t, 7, report.Figures[0].Samples)
	assert.Contains(t, report.String(), "refused 1 more task as too long")
}

func TestAFaultIsNamed(t *testing.T) {
	answering := func(status int, reply string) Server {
		return serve(t, func(string, gjson.Result) (int, string) { return status, reply })
	}
	for want, scorer := range map[string]Scorer{
		"answered 401; check":   Answers{Server: answering(http.StatusUnauthorized, "no key")},
		"no chat completion":    Answers{Server: answering(http.StatusOK, "{}")},
		"raise --answer-tokens": Answers{Server: answering(completion("", "length"))},
		"needs llama.cpp":       Likelihood{Server: answering(http.StatusNotFound, "")},
	} {
		_, err := Run(t.Context(), settings(scorer), load(t, "chats", chatWindow))
		assert.ErrorContains(t, err, want)
	}
	_, err := Run(t.Context(), settings(), load(t, "chats", 100_000))
	assert.ErrorContains(t, err, "no conversation outgrows its window")
	for probe, want := range map[string]string{
		`{"question":"Why?","answer":"So.","evidence":[1]}`:      "probe 1 has the evidence 1; want numbers of messages, from 0 to 0",
		`{"question":"Why?","answer":"So.","evidence":["D1:3"]}`: `the evidence "D1:3"`,
		`{"question":"Why?","answer":"So."}`:                     `probe 1 needs`,
	} {
		_, err = Run(t.Context(), settings(), read(t, strings.NewReader(`{"messages":[{"role":"user","content":"Hi"}],"probes":[`+probe+`]}`), 1000))
		assert.ErrorContains(t, err, want)
	}
}

func TestAFaultKeepsTheConversationsBeforeIt(t *testing.T) {
	report, err := Run(t.Context(), settings(Answers{Server: serve(t, func(path string, request gjson.Result) (int, string) {
		if strings.Contains(request.Raw, "Lübeck") {
			return http.StatusInternalServerError, ""
		}
		return parrot(path, request)
	})}), load(t, "chats", chatWindow))
	assert.ErrorContains(t, err, "conversation 2")
	assert.Equal(t, 1, report.Conversations)
	assert.Contains(t, report.String(), "With under 20 samples")
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	statuses := []int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusUnauthorized, http.StatusBadGateway, http.StatusBadGateway}
	server := serve(t, func(string, gjson.Result) (status int, _ string) {
		status, statuses = statuses[0], statuses[1:]
		return status, ""
	})
	_, err := server.Patient(0, 0, 0).ask(t.Context(), "/", "{}")
	assert.ErrorContains(t, err, "401")
	_, err = server.Patient(0).ask(t.Context(), "/", "{}")
	assert.ErrorContains(t, err, "502")
	assert.Empty(t, statuses)
}

func TestFieldsAreAddedToARequestOrTakenOut(t *testing.T) {
	server := serve(t, func(_ string, request gjson.Result) (int, string) {
		assert.JSONEq(t, `{"messages":[],"temperature":0,"max_completion_tokens":9,"a.b":1}`, request.Raw)
		return completion("<think>A kite?</think>The red one.", "stop")
	})
	a := Answers{Server: server, Tokens: 5, Fields: `{"max_tokens":null,"max_completion_tokens":9,"a.b":1}`}
	score, _, err := a.Score(t.Context(), `{"messages":[]}`, Goal{Expected: "a red kite"})
	require.NoError(t, err)
	assert.Equal(t, 0.5, score)
}

func TestRepeatingTheQuestionEarnsNothing(t *testing.T) {
	g := Goal{Question: "Which kite did Ada fly?", Expected: "Ada flew the red kite"}
	assert.Zero(t, shareOfWords(g.Question, g))
	assert.Equal(t, 1.0, shareOfWords("She flew a RED one.", g))
	assert.Equal(t, 0.5, shareOfWords("红的", Goal{Question: "什么风筝？", Expected: "红色风筝"}))
}

func TestLikelihoodDictatesTheExpectedTokens(t *testing.T) {
	written := "red kite"
	server := serve(t, func(path string, request gjson.Result) (int, string) {
		switch path {
		case "/apply-template":
			return http.StatusOK, `{"prompt":"<user>Hi"}`
		case "/tokenize":
			return http.StatusOK, `{"tokens":[7,8,9]}`
		}
		assert.Equal(t, "<user>Hi", request.Get("prompt").Str)
		assert.Equal(t, []string{"7", "8"}, regexp.MustCompile(`\d+`).FindAllString(request.Get("grammar").Str, -1))
		return http.StatusOK, `{"content":"` + written + `","completion_probabilities":[{"logprob":-1},{"logprob":-3.4e38}]}`
	})
	l, g := Likelihood{Server: server, Tokens: 2}, Goal{Expected: "red kites"}
	score, _, err := l.Score(t.Context(), `{"messages":[]}`, g)
	require.NoError(t, err)
	assert.Equal(t, (leastLogProb-1)/2.0, score)

	written = "Hello"
	_, _, err = l.Score(t.Context(), `{"messages":[]}`, g)
	assert.ErrorIs(t, err, errNotDictated)
}

func TestIntervalsAreThoseOfTheTextbook(t *testing.T) {
	var tasks []scores
	for i := range 400 {
		tasks = append(tasks, scores{Whole: 1, Newest: 0, Summary: 0, Abridge: float64(i % 2)})
	}
	closed := series{tasks}.bootstrap().gapClosed()
	margin := 1.96 * math.Sqrt(0.25/400)
	assert.InDeltaSlice(t, []float64{0.5 - margin, 0.5, 0.5 + margin}, []float64{closed.Low, closed.Value, closed.High}, 0.006)

	alike := series{slices.Repeat(tasks[:1], 200), slices.Repeat(tasks[1:2], 200)}
	assert.Equal(t, &Estimate{0.5, 0, 1}, alike.bootstrap().gapClosed(), "two conversations say little, however many tasks they have")
	assert.Nil(t, series{{{Whole: 1}, {Newest: 1}}}.bootstrap().gapClosed())
}

func TestASampleIsSpreadOverAllThatIsOffered(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		s, offered := sample[int]{most: rapid.IntRange(1, 20).Draw(rt, "most")}, rapid.IntRange(1, 1000).Draw(rt, "offered")
		for i := range offered {
			s.offer(func() int { return i })
		}
		picked := append(s.all(), offered)
		require.Len(rt, picked, min(s.most, offered)+1)
		for i := 1; i < len(picked); i++ {
			assert.Greater(rt, picked[i], picked[i-1])
			assert.LessOrEqual(rt, picked[i]-picked[i-1], 2*offered/(len(picked)-1)+1)
		}
	})
}
