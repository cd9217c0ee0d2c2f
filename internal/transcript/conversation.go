// Package transcript reads the files in which people have their conversations.
package transcript

import "abridge/compact/wire"

// Conversation is a saved history, with the other fields of its request.
type Conversation struct {
	// Number counts the file's conversations from 1, and Line is where this one begins.
	Number, Line int
	// Model and Title are empty if the file has none.
	Model, Title string
	Format       wire.Format
	// Fields is a JSON object, without the messages.
	Fields string
	// Messages has the JSON of each.
	Messages []string
	// Notes are sentences that say what the file lacks, and what of it was left out. All its conversations have the same.
	Notes []string
}

// AsksAt reports whether a client would have sent the messages up to i: the
// model spoke next, or the history ends there unanswered.
func (c *Conversation) AsksAt(i int) bool {
	if c.Format.RoleOf(c.Messages[i]) == wire.Assistant {
		return false
	}
	return i+1 == len(c.Messages) || c.Format.RoleOf(c.Messages[i+1]) == wire.Assistant
}

// Turns is the number of requests that it took.
func (c *Conversation) Turns() (turns int) {
	for i := range c.Messages {
		if c.AsksAt(i) {
			turns++
		}
	}
	return turns
}
