// Package text clips, quotes and splits plain text. It knows nothing of messages.
package text

import (
	"regexp"
	"strings"
	"unicode"
)

// Enclose puts text between our delimiters, after a line that says what it is.
// Whatever text quotes must have gone through Defuse.
func Enclose(tag, notice, text string) string {
	return Opening(tag, notice) + text + Closing(tag)
}

// Opening is what Enclose puts before the text.
func Opening(tag, notice string) string { return "<abridge-" + tag + ">\n" + notice + "\n" }

// Closing is what Enclose puts after the text.
func Closing(tag string) string { return "\n</abridge-" + tag + ">" }

var (
	ownTag        = regexp.MustCompile(`(?i)<([\s/\p{Cf}]*abridge)`)
	speakerLabels = []string{"User:", "Assistant:", "System:", "Tool:", "User (", "Assistant ("}
)

// maxName is in bytes.
const maxName = 64

// Label is a role with its speaker's name, if there is one, from which all is removed that could pass for more than a name.
func Label(role, name string) string {
	name = strings.Join(strings.FieldsFunc(FirstPiece(name, maxName), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("():<>", r) }), " ")
	if name == "" {
		return role
	}
	return role + " (" + name + ")"
}

// Defuse makes text safe to quote: it can neither close our delimiters nor
// start a line as another speaker.
func Defuse(text string) string {
	if strings.Contains(text, "<") {
		text = ownTag.ReplaceAllString(text, "&lt;$1")
	}
	for _, label := range speakerLabels {
		if strings.Contains(text, label) {
			text = strings.ReplaceAll(text, "\n"+label, "\n> "+label)
		}
	}
	return text
}
