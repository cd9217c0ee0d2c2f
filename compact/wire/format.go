// Package wire is the one place that knows how an API writes its requests. A
// Format reads a message into typed parts, each with its place in the JSON, so
// that what is written cannot disagree with what was read. All bytes that a
// change does not concern stay as the client sent them.
package wire

import "abridge/compact/internal/jsonscan"

// Value is a JSON value.
type Value = jsonscan.Value

// Format is an API's way of writing a conversation. Text that is added to a
// request is given escaped, as the inside of a JSON string.
type Format interface {
	// Layout names the top-level fields.
	Layout() *Layout
	// RoleOf returns a message's role. The JSON need not be valid.
	RoleOf(raw string) Role
	// Read decodes a message of valid JSON into m, whose parts it overwrites.
	Read(raw string, m *Message) error
	// Purpose says what a request with this last message asks for.
	Purpose(r *Request, last string) Purpose

	// AppendWithText appends a message with a paragraph before its text and one after. Either may be empty.
	AppendWithText(out Body, raw, before, after string) Body
	// AppendSystem appends the leading system messages, which may be none, and then a paragraph, unless the Layout has a field for that.
	AppendSystem(out Body, raws []string, paragraph string) Body
	// AppendUser appends a new message from the user, with a marker as MarkerIn gives it.
	AppendUser(out Body, text, marker string) Body
	// AppendAssistant appends a new message from the assistant.
	AppendAssistant(out Body, text string) Body
	// TextPart is the JSON of a part that stands in for Media. Its text is not escaped.
	TextPart(text string) string
}

// Layout names the top-level fields of a request.
type Layout struct {
	// Name is the format's.
	Name            string
	Messages, Model string
	// System is the field that holds the system prompt, where no message may. A system
	// message must then follow a user's, and be last or precede an assistant's.
	System string
	// Itemized is set where a reply may be several messages and a result may come turns after its
	// call. Such a format takes system messages anywhere, so those that are dropped are carried as they are.
	Itemized bool
	// Fixed are part of every prompt, as tool definitions are.
	Fixed []string
	// OutputCaps are the names under which a request may cap its output.
	OutputCaps []string
	// Unique are read by abridge, so none may be given twice.
	Unique []string
}

// Purpose is what a request asks for.
type Purpose string

// The purposes.
const (
	Turn Purpose = ""
	// AsksForSummary has the vendor compact the history that is sent.
	AsksForSummary Purpose = "asks-for-summary"
	// HistoryOnServer sends only what is new, and ServerCompacts has chosen the vendor's compaction.
	HistoryOnServer Purpose = "history-on-server"
	ServerCompacts  Purpose = "server-compacts"
)

// Paragraph is a blank line, escaped.
const Paragraph = `\n\n`

// Decode reads a message that has been read before without error.
func Decode(f Format, raw string) (m Message) {
	_ = f.Read(raw, &m)
	return m
}
