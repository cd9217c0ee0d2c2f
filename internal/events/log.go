package events

import (
	"net/http"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"abridge/compact"
	"abridge/tokens"
)

// Log is the Sink that writes one line for each event.
type Log struct {
	*zap.Logger
	storeFailures *repeats
}

// NewLog returns a Log that counts the store's failures instead of writing each.
func NewLog(logger *zap.Logger) Log {
	return Log{logger, &repeats{write: func(latest *compact.Event, count int) {
		logger.Warn("compaction error", append(errorFields(latest), zap.Int("count", count))...)
	}}}
}

// Request implements Sink.
func (l Log) Request(r *Request) {
	level := zap.InfoLevel
	if r.Error != "" && r.Status != http.StatusUpgradeRequired { // each start of Codex is told to use HTTP
		level = zap.WarnLevel
	}
	if line := l.Check(level, "request"); line != nil {
		line.Write(zap.Inline((*requestFields)(r)))
	}
}

type requestFields Request

func (r *requestFields) MarshalLogObject(line zapcore.ObjectEncoder) error {
	line.AddString("method", r.Method)
	line.AddString("path", r.Path)
	line.AddInt("status", r.Status)
	line.AddInt64("ms", r.Duration.Milliseconds())
	if r.Error != "" {
		line.AddString("error", r.Error)
	}
	if r.Error == "" && r.Cause != "" {
		line.AddString("cause", r.Cause)
	}
	if r.ProviderCode != "" {
		line.AddString("provider_code", r.ProviderCode)
	}
	c := r.Chat
	if c == nil {
		return nil
	}
	line.AddString("conversation", c.Conversation)
	line.AddString("model", c.Model)
	line.AddInt("tokens", c.Forwarded)
	line.AddInt("window", c.Window)
	switch c.Believed.Source {
	case tokens.Guessed, tokens.Learned, tokens.Accepted:
		line.AddString("window_source", string(c.Believed.Source))
	}
	line.AddString("compaction", c.Compaction)
	if c.Relayed != "" {
		line.AddString("not_compacted", c.Relayed)
	}
	if c.Sent != c.Forwarded {
		line.AddInt("sent_tokens", c.Sent)
	}
	if c.Waited > 0 {
		line.AddInt64("waited_ms", c.Waited.Milliseconds())
	}
	if c.Retries > 0 {
		line.AddInt("retries", c.Retries)
	}
	return nil
}

// SummaryCall implements Sink.
func (l Log) SummaryCall(c *SummaryCall) {
	l.Debug("summary call", zap.String("conversation", c.Conversation), zap.String("model", c.Model),
		zap.Int64("ms", c.Duration.Milliseconds()), zap.Int("tokens", c.Usage.Prompt), zap.Bool("failed", c.Failed))
}

// Compaction implements Sink.
func (l Log) Compaction(e *compact.Event) {
	switch e.Kind {
	case compact.EventError:
		if e.Reason == "store" {
			l.storeFailures.add(e)
		} else {
			l.Warn("compaction error", errorFields(e)...)
		}
	case compact.EventSkipped:
		l.Info("compaction skipped", fields(e, zap.String("reason", e.Reason))...)
	case compact.EventDone:
		l.Info("compaction done", stepFields(e,
			zap.Int("tokens_before", e.TokensBefore), zap.Int("tokens_after", e.TokensAfter), zap.Bool("fallback", e.Fallback))...)
	case compact.EventSwept:
		l.Info("old recalls dropped", fields(e, zap.Int("tokens_before", e.TokensBefore), zap.Int("tokens_after", e.TokensAfter))...)
	case compact.EventWindow:
		if e.Reason == compact.WindowForgotten {
			l.Info("learned context window forgotten", zap.String("model", e.Model))
			return
		}
		l.Info("context window changed", fields(e,
			zap.Int("window", e.Window), zap.Int("window_before", e.WindowBefore), zap.String("reason", e.Reason))...)
	case compact.EventCrowded:
		l.Warn("the system prompt and tools leave the history little room; give the model a larger context window, turn off tools or shorten the system prompt",
			fields(e, zap.Int("fixed_tokens", e.Fixed), zap.Int("window", e.Window))...)
	case compact.EventForgotten:
		l.Info("conversation forgotten", fields(e)...)
	default:
		l.Info("compaction "+string(e.Kind), stepFields(e)...)
	}
}

func fields(e *compact.Event, more ...zap.Field) []zap.Field {
	return append([]zap.Field{zap.String("conversation", e.Conversation), zap.String("model", e.Model)}, more...)
}

func stepFields(e *compact.Event, more ...zap.Field) []zap.Field {
	return append(fields(e, more...), zap.String("trigger", e.Trigger), zap.Int("kept", e.Kept), zap.Int("dropped", e.Dropped))
}

func errorFields(e *compact.Event) []zap.Field {
	return fields(e, zap.String("part", e.Reason), zap.String("error", e.Error))
}
