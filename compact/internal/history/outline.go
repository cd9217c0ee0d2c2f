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
	// These stand for what it leaves out: programs' output, system messages and reminders.
	Results, Notes, Reminders []Piece
}

// Piece is the digest of a text in one message.
type Piece struct {
	Message int
	Digest  Digest
}

// Digest stands for a text. It is odd if the text is a placeholder for a result.
type Digest uint64

// MayBecome reports whether a result is the same now, or has been cleared since.
func (d Digest) MayBecome(now Digest) bool { return now == d || d%2 == 0 && now%2 == 1 }

// Outline reads all of h.
func (h *History) Outline() Outline {
	o := Outline{Prints: &History{messages: slices.Clone(h.messages), scope: h.scope, root: Fingerprint(h.scope).Extend("outline")}}
	sum, first := o.Prints.root, -1
	for i := range h.Len() {
		m := h.Message(i)
		words, answers := o.takeReminders(i, m.Own()), i > 0 && h.Role(i-1) == wire.Assistant
		if b, found := briefingIn(words); found && b.need != Required { // a map of the repository follows each question
			words = b.opening
		}
		o.addResults(i, m.Parts)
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
	p := Piece{message, Digest(Fingerprint{}.Extend(words).Short() &^ 1)}
	if isPlaceholder(words) {
		p.Digest++
	}
	return p
}

// addResults adds a piece for each result among a message's parts.
func (o *Outline) addResults(message int, parts []wire.Part) {
	var result wire.Message
	for i, p := range parts {
		if p.Kind == wire.Result || p.Kind == wire.Media && p.CallID != "" {
			result.Parts = append(result.Parts, p)
		}
		if result.Parts != nil && (i+1 == len(parts) || parts[i+1].CallID != p.CallID) {
			o.Results, result.Parts = append(o.Results, pieceOf(message, o.takeReminders(message, result.Text()))), nil
		}
	}
}

// takeReminders adds a piece for each reminder in a text, and returns the rest.
func (o *Outline) takeReminders(message int, words string) string {
	words, reminders := splitTagged(words, reminderTags)
	for _, reminder := range reminders {
		o.Reminders = append(o.Reminders, pieceOf(message, reminder))
	}
	return words
}

// reminderTags are what agents' harnesses put around the remarks that they add to a message, and may take out again.
var reminderTags = []string{"system-reminder", "system_reminder", "environment_details"}

// maxPlaceholder is the length of the longest, in bytes.
const maxPlaceholder = 240

var (
	// A placeholder is one line: in brackets, or with a result as its subject.
	standsIn  = regexp.MustCompile(`(?i)^(?:[\[<(].*[\]>)]|(?:(?:old|older|previous|earlier) )?(?:tool |environment )?(?:output|result|content|observation)s?[^=]*)$`)
	savesRoom = regexp.MustCompile(`(?i)\b(?:cleared|pruned|omitted|elided|truncated|compacted|masked|removed\b.*\b(?:context|space|room|tokens))\b`)
	hides     = regexp.MustCompile(`(?i)redact|secret|sensitive|privat|privacy|confidential|password|by (?:the )?user`)
)

// isPlaceholder reports whether a text says that a result was cleared to save room. One that was taken out to hide it is an edit.
func isPlaceholder(words string) bool {
	return len(words) <= maxPlaceholder && standsIn.MatchString(words) && savesRoom.MatchString(words) && !hides.MatchString(words)
}
