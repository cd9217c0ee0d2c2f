package admin

import (
	"slices"
	"strings"

	"abridge/compact"
)

const maxSteps = 16

// stepRecord is what the dashboard keeps of a compact.Event.
type stepRecord struct {
	Kind         compact.EventKind `json:"kind"`
	Trigger      string            `json:"trigger"`
	Reason       string            `json:"reason"`
	Error        string            `json:"error"`
	Time         uint32            `json:"time"` // as in turn
	Kept         int32             `json:"kept"`
	Dropped      int32             `json:"dropped"`
	TokensBefore int32             `json:"tokensBefore"`
	TokensAfter  int32             `json:"tokensAfter"`
	Window       int32             `json:"window"`
	WindowBefore int32             `json:"windowBefore"`
	Fallback     bool              `json:"fallback"`
}

func stepOf(e *compact.Event) stepRecord {
	return stepRecord{
		Kind: e.Kind, Trigger: e.Trigger, Reason: e.Reason, Error: strings.Clone(clip(e.Error)), Time: uint32(e.Time.Unix()),
		Kept: count(e.Kept), Dropped: count(e.Dropped), TokensBefore: count(e.TokensBefore), TokensAfter: count(e.TokensAfter),
		Window: count(e.Window), WindowBefore: count(e.WindowBefore), Fallback: e.Fallback,
	}
}

// withStep appends a step. To make room it drops an old one that is no compaction, or else the oldest.
func withStep(steps []stepRecord, next stepRecord) []stepRecord {
	if len(steps) == maxSteps {
		at := max(slices.IndexFunc(steps[:maxSteps*3/4], func(s stepRecord) bool { return s.Kind != compact.EventDone }), 0)
		steps = slices.Delete(steps, at, at+1)
	}
	return append(steps, next)
}

func isFailedSummary(e *compact.Event) bool {
	return e.Kind == compact.EventError && e.Reason == "summarizer"
}

// endsSummary reports whether e answers an EventStart.
func endsSummary(e *compact.Event) bool {
	// These turn down a request to compact, and leave a running compaction alone.
	refusals := []string{compact.SkipEmpty, compact.SkipNothingToDrop, compact.SkipRunning, compact.SkipStreaming, compact.SkipOnServer, compact.SkipServerCompacts}
	return e.Kind == compact.EventDrafted || isFailedSummary(e) || e.Kind == compact.EventSkipped && !slices.Contains(refusals, e.Reason)
}
