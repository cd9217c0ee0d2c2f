package events_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

func TestRequestLineHasTheGaugeAndNoText(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	events.NewLog(zap.New(core)).Request(&events.Request{Method: "POST", Path: "/p", Status: 200, Duration: time.Second, Chat: &events.Chat{
		Conversation: "c", Model: "m", Sent: 900, Forwarded: 400, Window: 1000, Compaction: "new", Waited: time.Millisecond, Retries: 1,
		Summary: "text", Notes: "text", Recalled: "text", FirstWords: "text",
	}})
	require.Equal(t, 1, logs.Len())
	assert.Equal(t, map[string]any{
		"method": "POST", "path": "/p", "status": 200, "ms": int64(1000), "conversation": "c", "model": "m",
		"tokens": 400, "sent_tokens": 900, "window": 1000, "compaction": "new", "waited_ms": int64(1), "retries": 1,
	}, logs.All()[0].ContextMap())
}

func TestRequestLineNamesAnErrorInsideAReply(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	events.NewLog(zap.New(core)).Request(&events.Request{Status: 200, Cause: events.CauseErrorInReply, ProviderCode: "overloaded_error"})
	assert.Subset(t, logs.All()[0].ContextMap(), map[string]any{"cause": "error_in_reply", "provider_code": "overloaded_error"})
}

func TestOnlyFailuresAreWarningsInEverySink(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	other, otherLogs := observer.New(zap.DebugLevel)
	sinks := events.Sinks{events.NewLog(zap.New(core)), events.NewLog(zap.New(other))}
	sinks.Request(&events.Request{Status: 429})
	sinks.Request(&events.Request{Status: 502, Error: "unreachable"})
	sinks.Compaction(&compact.Event{Kind: compact.EventDone})
	sinks.Compaction(&compact.Event{Kind: compact.EventError})
	sinks.SummaryCall(&events.SummaryCall{})

	var levels []zapcore.Level
	for _, line := range logs.All() {
		levels = append(levels, line.Level)
	}
	assert.Equal(t, []zapcore.Level{zap.InfoLevel, zap.WarnLevel, zap.InfoLevel, zap.WarnLevel, zap.DebugLevel}, levels)
	assert.Equal(t, logs.Len(), otherLogs.Len())
}

func TestRequestLineNamesOnlyAWindowThatRepliesTaught(t *testing.T) {
	for source, want := range map[tokens.Source]any{
		tokens.Guessed: "guessed", tokens.Learned: "learned", tokens.Accepted: "accepted",
		tokens.Configured: nil, tokens.Reported: nil, tokens.Catalogued: nil,
	} {
		core, logs := observer.New(zap.InfoLevel)
		events.NewLog(zap.New(core)).Request(&events.Request{Chat: &events.Chat{Believed: tokens.Window{Source: source}}})
		assert.Equal(t, want, logs.All()[0].ContextMap()["window_source"], source)
	}
}

func TestEachKindOfEventHasItsMessageAndFields(t *testing.T) {
	const step = `"trigger":"warn","kept":1,"dropped":2`
	for kind, want := range map[compact.EventKind]string{
		compact.EventStart:     `^info compaction start {WHO,` + step + `}`,
		compact.EventDone:      `^info compaction done {WHO,"tokens_before":3,"tokens_after":4,"fallback":false,` + step + `}`,
		compact.EventSkipped:   `^info compaction skipped {WHO,"reason":"why"}`,
		compact.EventError:     `^warn compaction error {WHO,"part":"why","error":"broke"}`,
		compact.EventWindow:    `^info context window changed {WHO,"window":5,"window_before":6,"reason":"why"}`,
		compact.EventCrowded:   `^warn the system prompt and tools .* larger context window.* {WHO,"fixed_tokens":7,"window":5}`,
		compact.EventForgotten: `^info conversation forgotten {WHO}`,
	} {
		var out strings.Builder
		format := zapcore.EncoderConfig{MessageKey: "msg", LevelKey: "level", EncodeLevel: zapcore.LowercaseLevelEncoder, ConsoleSeparator: " "}
		events.NewLog(zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(format), zapcore.AddSync(&out), zap.InfoLevel))).Compaction(&compact.Event{
			Kind: kind, Conversation: "c", Model: "m", Trigger: "warn", Reason: "why", Error: "broke",
			Kept: 1, Dropped: 2, TokensBefore: 3, TokensAfter: 4, Window: 5, WindowBefore: 6, Fixed: 7,
		})
		assert.Regexp(t, strings.Replace(want, "WHO", `"conversation":"c","model":"m"`, 1), strings.NewReplacer(`": `, `":`, `, "`, `,"`).Replace(out.String()))
	}
}

func TestAnHourOfStoreFailuresCostsAHandfulOfLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failures = 3600
		core, logs := observer.New(zap.InfoLevel)
		log := events.NewLog(zap.New(core))
		fail := func(part string, n int) {
			log.Compaction(&compact.Event{Kind: compact.EventError, Reason: part, Conversation: fmt.Sprint(n), Error: fmt.Sprint("port ", n)})
		}
		for n := range failures {
			fail("store", n)
			require.Positive(t, logs.Len(), "the first failure is logged at once")
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)

		lines, counted := logs.TakeAll(), int64(0)
		for _, line := range lines {
			counted += line.ContextMap()["count"].(int64)
		}
		require.Len(t, lines, 8)
		assert.EqualValues(t, failures, counted)
		assert.Equal(t, fmt.Sprint("port ", failures-1), lines[7].ContextMap()["error"])

		for _, part := range []string{"store", "store", "summarizer", "summarizer"} {
			fail(part, 0)
		}
		assert.Equal(t, 3, logs.Len(), "a new outage is logged at once, and hides no other part's failure")
	})
}
