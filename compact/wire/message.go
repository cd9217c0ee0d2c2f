package wire

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/compact/internal/jsonscan"
	"abridge/tokens"
)

// Role is who a message is from.
type Role uint8

// The roles.
const (
	Tool Role = iota // and any role that we do not know, which no cut may start with
	System
	User
	Assistant
)

func (r Role) String() string { return [...]string{"Tool", "System", "User", "Assistant"}[r] }

// Kind is what a Part holds.
type Kind uint8

// The kinds of part.
const (
	Text        Kind = iota
	Call             // of a tool
	Result           // of a call
	Reasoning        // a model's, apart from its text
	Media            // an image, a sound or a file
	Definitions      // of tools
	Opaque           // what only the provider can read; Text is its type
	End              // of a result, in a format where results may come late
)

// Encoding is how a Part's text stands in the message's JSON.
type Encoding uint8

// The encodings.
const (
	PlainText    Encoding = iota
	JSONInString          // an object, in a string
	JSONObject
)

// Span is a range of bytes.
type Span struct{ Start, End int }

func spanOf(v Value) Span { return Span{v.Index, v.Index + len(v.Raw)} }

// Part is one piece of a message.
type Part struct {
	Kind     Kind
	Encoding Encoding
	// Text is what the part says: a Call's arguments, or for Media a word such as "image".
	Text string
	// Tool is the name that a Call calls, or lists those that an Opaque part loads.
	Tool string
	// CallID ties a Call to each part of its result.
	CallID string
	// Value is what a shorter form of the part replaces in the message's JSON. It is empty if there can be none.
	Value Span
	// Weight is that of a part whose Text does not show it.
	Weight int
	// Signed Reasoning is valid only after the very history that it was
	// made from. Its Value is an element of a list: of the content, if InContent.
	Signed, InContent bool
	// Running is set on an End that more results will follow.
	Running bool
}

// Gone is what stands for Media in a quotation.
func (p *Part) Gone() string { return "[" + p.Text + " no longer shown]" }

// Arguments yields the texts among a Call's arguments, at any depth, or all of them if they are no JSON object.
func (p *Part) Arguments() iter.Seq[string] {
	return func(yield func(string) bool) {
		if object, ok := jsonscan.Object(strings.TrimSpace(p.Text)); ok {
			eachString(object, yield)
		} else {
			yield(p.Text)
		}
	}
}

func eachString(value Value, yield func(string) bool) (more bool) {
	if value.Type != gjson.JSON {
		return value.Type != gjson.String || yield(value.Str)
	}
	more = true
	value.ForEach(func(_, inner Value) bool { more = eachString(inner, yield); return more })
	return more
}

// Message is what one message says. Cache markers and the bytes of media are no
// part of it, since clients change those in old messages. It shares memory with its JSON.
type Message struct {
	Role Role
	// RoleName is the role as it was written, and Links the speaker's name, the IDs of
	// calls and what opaque parts hold. With Text and Calls, they make the fingerprint that records are stored under.
	RoleName, Links string
	// Name tells apart the speakers of one role.
	Name  string
	Parts []Part
	// Stays is set if the message sets up what follows, as by defining tools, so that it must outlast a cut.
	Stays bool
	// Supersedes is set if the provider ignores all that comes before the message.
	Supersedes bool
	// Joins is set if it must follow the exchange before it, as the rest of a server's own tool call does.
	Joins bool
}

// Reference is the RoleName of an item that the request only names, and the server has.
const Reference = "item_reference"

// Text joins the texts and results, with a placeholder for each image or file.
func (m *Message) Text() string { return m.join(true) }

// Own is Text without results and quoted documents, as it is quoted once the message is gone.
func (m *Message) Own() string { return m.join(false) }

func (m *Message) join(results bool) string {
	var lines joiner
	for i := range m.Parts {
		switch p := &m.Parts[i]; {
		case p.Kind == Text, p.Kind == Result && results:
			lines.add(p.Text)
		case p.Kind == Media && results:
			lines.add("[" + p.Text + "]")
		case p.Kind == Media && m.Role != Tool:
			lines.add(p.Gone())
		}
	}
	return lines.String()
}

// Calls has a line for each call: the tool's name and the arguments.
func (m *Message) Calls() string {
	var lines joiner
	for i := range m.Parts {
		if p := &m.Parts[i]; p.Kind == Call {
			lines.add(p.Tool + " " + p.Text)
		}
	}
	return lines.String()
}

// mediaWeight is flat, as an image's bytes say nothing of its tokens.
const mediaWeight = 1200

// UnsureWeight is that of the media, the reasoning and all else that the provider alone can count.
func (m *Message) UnsureWeight() (weight int) {
	for i := range m.Parts {
		switch p := &m.Parts[i]; p.Kind {
		case Reasoning:
			weight += p.reasoningWeight()
		case Opaque:
			weight += p.Weight
		case Media:
			weight += mediaWeight
		}
	}
	return weight
}

// SignedWeight is the part of UnsureWeight that is signed thinking.
func (m *Message) SignedWeight() (weight int) {
	for i := range m.Parts {
		if p := &m.Parts[i]; p.Signed {
			weight += p.reasoningWeight()
		}
	}
	return weight
}

func (p *Part) reasoningWeight() int { return max(tokens.Estimate(p.Text), p.Weight) }

// DefinitionsWeight is that of the tools that the message defines.
func (m *Message) DefinitionsWeight() (weight int) {
	for i := range m.Parts {
		if p := &m.Parts[i]; p.Kind == Definitions {
			weight += p.Weight
		}
	}
	return weight
}

// Opened is how many more calls await their last result after the message than before it.
func (m *Message) Opened() (calls int) {
	for i := range m.Parts {
		switch p := &m.Parts[i]; {
		case p.CallID == "":
		case p.Kind == Call:
			calls++
		case p.Kind == End && !p.Running:
			calls--
		}
	}
	return calls
}

// joiner joins lines, and does not copy a single one.
type joiner struct {
	first string
	all   strings.Builder
	count int
}

func (j *joiner) add(line string) {
	switch j.count++; j.count {
	case 1:
		j.first = line
		return
	case 2:
		j.all.WriteString(j.first)
	}
	j.all.WriteByte('\n')
	j.all.WriteString(line)
}

func (j *joiner) String() string {
	if j.count < 2 {
		return j.first
	}
	return j.all.String()
}
