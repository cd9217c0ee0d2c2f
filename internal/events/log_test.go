package events_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"abridge/compact"
	"abridge/internal/events"
)

func TestRequestLineHasTheGaugeAndNoText(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	events.Log{Logger: zap.New(core)}.Request(&events.Request{Method: "POST", Path: "/p", Status: 200, Duration: time.Second, Chat: &events.Chat{
		Conversation: "c", Model: "m", Sent: 900, Forwarded: 400, Window: 1000, Compaction: "new", Waited: time.Millisecond, Retries: 1,
		Summary: "text", Carried: "text", Recalled: "text",
	}})
	require.Equal(t, 1, logs.Len())
	assert.Equal(t, map[string]any{
		"method": "POST", "path": "/p", "status": 200, "ms": int64(1000), "conversation": "c", "model": "m",
		"tokens": 400, "sent_tokens": 900, "window": 1000, "compaction": "new", "waited_ms": int64(1), "retries": 1,
	}, logs.All()[0].ContextMap())
}

func TestOnlyFailuresAreWarningsInEverySink(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	other, otherLogs := observer.New(zap.DebugLevel)
	sinks := events.Sinks{events.Log{Logger: zap.New(core)}, events.Log{Logger: zap.New(other)}}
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
