package history

import (
	"regexp"
	"slices"

	"abridge/compact/wire"
)

// Outline is a history as far as people and the assistant wrote it. It is the same after
// the client has cleared a result, moved a system message, removed a reminder or switched model.
//
// How it is computed is part of the stored format.
type Outline struct {
	// Prints has the outline's fingerprint for each prefix of the history. It serves for keys alone.
	Prints *History
	// Results and Notes stand for what it leaves out: programs' output, and system messages.
	Results, Notes []Piece
}

// Piece is the digest of one message's text.
type Piece struct {
	Message int
	Digest  uint64
	Cleared bool // it is a placeholder for a result
}

// Outline reads all of h.
func (h *History) Outline() Outline {
	o := Outline{Prints: &History{messages: slices.Clone(h.messages), scope: h.scope, root: Fingerprint(h.scope).Extend("outline")}}
	sum, first := o.Prints.root, -1
	for i := range h.Len() {
		m := h.Message(i)
		words, answers := withoutReminders(m.Own()), i > 0 && h.Role(i-1) == wire.Assistant
		o.Results = appendResults(o.Results, i, m.Parts)
		switch role := h.Role(i); {
		case role == wire.User && answers && (declaresOutput(words) || isPlaceholder(words)):
			o.Results, sum = append(o.Results, pieceOf(i, words)), sum.Extend(m.RoleName, m.Links)
		case role == wire.Assistant:
			sum = sum.Extend(m.RoleName, m.Own(), m.Calls(), m.Links)
		case words == "" && role != wire.Tool:
		case role == wire.System:
			o.Notes = append(o.Notes, pieceOf(i, words))
		default:
			sum = sum.Extend(m.RoleName, words, m.Links)
		}
		if o.Prints.messages[i].print = sum; first < 0 && sum != o.Prints.root {
			first = i
		}
	}
	for i := range first { // keys go by the first message's fingerprint too
		o.Prints.messages[i].print = o.Prints.messages[first].print
	}
	return o
}

func pieceOf(message int, words string) Piece {
	return Piece{message, Fingerprint{}.Extend(words).Short(), isPlaceholder(words)}
}

// appendResults appends a piece for each result among a message's parts.
func appendResults(pieces []Piece, message int, parts []wire.Part) []Piece {
	var result wire.Message
	for i, p := range parts {
		if p.Kind == wire.Result || p.Kind == wire.Media && p.CallID != "" {
			result.Parts = append(result.Parts, p)
		}
		if result.Parts != nil && (i+1 == len(parts) || parts[i+1].CallID != p.CallID) {
			pieces, result.Parts = append(pieces, pieceOf(message, withoutReminders(result.Text()))), nil
		}
	}
	return pieces
}

func withoutReminders(words string) string {
	words, _ = splitTagged(words, reminderTags, false)
	return words
}

// reminderTags are what agents' harnesses put around the remarks that they add to a message, and may take out again.
var reminderTags = []string{"system-reminder", "system_reminder", "environment_details"}

// maxPlaceholder is the length of the longest, in bytes.
const maxPlaceholder = 240

var (
	savesRoom = regexp.MustCompile(`(?i)\b(?:cleared|pruned|omitted|elided|truncated|compacted|masked|expired|removed)\b`)
	// A placeholder stands in brackets, or says that it is one for a result.
	standsIn = regexp.MustCompile(`(?is)^[\[<(].*[\]>)]$|\b(?:old|previous|earlier|tool|output|result)\b`)
	hides    = regexp.MustCompile(`(?i)redact|secret|sensitive|privat|privacy|confidential|by (?:the )?user`)
)

// isPlaceholder reports whether a text says that a result was cleared to save room. One that was taken out to hide it is an edit.
func isPlaceholder(words string) bool {
	return len(words) <= maxPlaceholder && savesRoom.MatchString(words) && standsIn.MatchString(words) && !hides.MatchString(words)
}
