package summary

import (
	"slices"
	"strings"

	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
	"abridge/tokens"
)

// chunk is the transcript of some messages before end.
type chunk struct {
	text string
	end  int
}

// transcript packs the newest messages in [from, to) into the chunks that are left,
// and returns those in order with the index of their first message.
func (w *writer) transcript(from, to int) (chunks []chunk, first int) {
	bulk := w.bulk(from, to)
	for first = to; first > from && w.folded+len(chunks) < maxChunks; {
		var entries []string
		end := first
		for left := w.chunkWeight(); first > from; first-- {
			entry := w.entry(first-1, bulk)
			if entry == "" {
				continue
			}
			if left -= tokens.Estimate(entry) + 1; left < 0 && len(entries) > 0 {
				break
			}
			entries = append(entries, entry)
		}
		slices.Reverse(entries)
		chunks = append(chunks, chunk{strings.Join(entries, "\n"), end})
	}
	slices.Reverse(chunks)
	return chunks, first
}

// bulk is the weight that a result or a call in [from, to) may have: as much as lets all fit in one chunk, and at least its two ends.
func (w *writer) bulk(from, to int) int {
	h, room := w.history, w.chunkWeight()
	var bulky []int
	for i := from; i < to; i++ {
		weight := h.Size(i, i+1).Sure()
		clippable := tokens.Estimate(h.Content(i).Calls)
		if h.IsOutput(i) {
			clippable = weight
		}
		bulky, room = append(bulky, clippable), room-(weight-clippable)
	}
	return max(text.LevelFor(bulky, room*9/10), int(tuning.OutputOfChunk*float64(w.chunkWeight())), 150)
}

// entry flattens message i to at most a chunk, with output and calls of at most bulk. It is empty if the message says nothing.
func (w *writer) entry(i, bulk int) string {
	h := w.history
	if h.Role(i) == wire.System { // those are carried word for word, and clients take them back
		return ""
	}
	c := h.Content(i)
	line := func(speaker, words string) string {
		if words == "" {
			return ""
		}
		return speaker + ": " + text.Defuse(text.Clip(words, w.chunkWeight()))
	}
	if h.IsOutput(i) {
		said := h.Spoken(i)
		return text.Join("\n", line(wire.Tool.String(), text.ClipOutput(strings.TrimSuffix(c.Text, said), bulk)), line(h.Label(i), said))
	}
	if c.Blocks != nil || h.Role(i) == wire.Assistant && strings.HasSuffix(c.Text, c.Said) {
		c.Text = c.Said
	}
	if c.Calls != "" {
		c.Calls = "[calls] " + text.Clip(c.Calls, bulk)
	}
	return line(h.Label(i), c.Whole())
}
