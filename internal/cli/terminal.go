package cli

import (
	"strings"
	"unicode"
)

// printable keeps text from a server or a file from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// oneLine is printable, for text that must not start a line or a column of its own.
func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }
