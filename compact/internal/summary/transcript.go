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
	for first = to; first > from && w.folded+len(chunks) < maxChunks; {
		var entries []string
		end := first
		for left := w.chunkWeight(); first > from; first-- {
			if w.history.Role(first-1) == wire.System { // the recap has these word for word, and clients take them back
				continue
			}
			entry := w.entry(first - 1)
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

// entry flattens message i to at most a chunk.
func (w *writer) entry(i int) string {
	c, speaker := w.history.Content(i), w.history.Role(i)
	bulk := max(int(tuning.OutputOfChunk*float64(w.chunkWeight())), 150)
	if w.history.IsOutput(i) {
		speaker, c.Text = wire.Tool, text.Clip(c.Text, bulk)
	}
	if c.Calls != "" {
		c.Calls = "[calls] " + text.Clip(c.Calls, bulk)
	}
	return speaker.String() + ": " + text.Defuse(text.Clip(c.Whole(), w.chunkWeight()))
}
