package events

import (
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"abridge/compact"
)

// Log is the Sink that writes one line for each event.
type Log struct{ *zap.Logger }

// Request implements Sink.
func (l Log) Request(r *Request) {
	level := zap.InfoLevel
	if r.Error != "" {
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
	c := r.Chat
	if c == nil {
		return nil
	}
	line.AddString("conversation", c.Conversation)
	line.AddString("model", c.Model)
	line.AddInt("tokens", c.Forwarded)
	line.AddInt("window", c.Window)
	line.AddString("compaction", c.Compaction)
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
	level, fields := zap.InfoLevel, []zap.Field{zap.String("conversation", e.Conversation), zap.String("model", e.Model)}
	switch e.Kind {
	case compact.EventError:
		level, fields = zap.WarnLevel, append(fields, zap.String("part", e.Reason), zap.String("error", e.Error))
	case compact.EventSkipped:
		fields = append(fields, zap.String("reason", e.Reason))
	case compact.EventDone:
		fields = append(fields, zap.Int("tokens_before", e.TokensBefore), zap.Int("tokens_after", e.TokensAfter), zap.Bool("fallback", e.Fallback))
		fallthrough
	default:
		fields = append(fields, zap.String("trigger", e.Trigger), zap.Int("kept", e.Kept), zap.Int("dropped", e.Dropped))
	}
	l.Log(level, "compaction "+string(e.Kind), fields...)
}
