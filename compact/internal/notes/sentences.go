package notes

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"abridge/compact/internal/text"
	"abridge/tokens"
)

const (
	// maxItem is the length in bytes of a line that says too little without those around it.
	maxItem = 60
	// maxData is the weight that is kept of a list or of JSON.
	maxData = 240
)

// sentencesOf yields a message's sentences, and each list or JSON value as one, with true. Code is left out.
func sentencesOf(said string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		fenced := true
		for part := range strings.SplitSeq(said, "```") {
			if fenced = !fenced; fenced {
				if info, body, _ := strings.Cut(part, "\n"); isDataBlock(strings.TrimSpace(info), body) && !yield(clipData(body), true) {
					return
				}
				continue
			}
			for part != "" {
				length, isData := nextRun(part)
				if isData && !yield(clipData(part[:length]), true) {
					return
				}
				if !isData {
					for sentence := range text.Prose(part[:length]) {
						if !yield(sentence, false) {
							return
						}
					}
				}
				part = part[length:]
			}
		}
	}
}

func clipData(data string) string { return text.Clip(strings.TrimSpace(data), maxData) }

// isDataBlock reports whether a fenced block with this first line holds data and not code.
func isDataBlock(info, body string) bool {
	switch info {
	case "json", "yaml", "yml", "toml", "csv":
		return strings.TrimSpace(body) != ""
	case "":
		return opensJSON(strings.TrimSpace(body))
	}
	return false
}

func opensJSON(line string) bool {
	return strings.HasPrefix(line, "{") || line == "[" || strings.HasPrefix(line, "[\n") || strings.HasPrefix(line, "[{") || strings.HasPrefix(line, `["`)
}

// nextRun returns the length of the data that words begin with, the line that introduces it included, or else of their first line.
func nextRun(words string) (length int, isData bool) {
	items := 0
	for line := range strings.Lines(words) {
		trimmed := strings.TrimSpace(line)
		switch {
		case isItem(trimmed):
			items, isData = items+1, isData || items > 0 || opensJSON(trimmed)
		case length > 0:
			return length, isData
		case !strings.HasSuffix(trimmed, ":") && !strings.HasSuffix(trimmed, "：") || len(line) > 4*maxItem:
			return len(line), false
		}
		length += len(line)
	}
	return length, isData
}

// isItem reports whether a line is part of JSON or of a table, or is short and no sentence.
func isItem(line string) bool {
	if line == "" {
		return false
	}
	if opensJSON(line) || line[0] == '|' || line[0] == '"' && strings.Contains(line, `":`) {
		return true
	}
	last, _ := utf8.DecodeLastRuneInString(line)
	return len(line) <= maxItem && (!unicode.Is(unicode.Sentence_Terminal, last) || tokens.Estimate(line) < text.MinMeaningful)
}
