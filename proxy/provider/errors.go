package provider

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abridge/internal/nocopy"
)

// Bounds on the work that one error can cause.
const (
	maxErrorBytes   = 256 << 10
	maxMessageBytes = 4 << 10
	maxMessages     = 32
	maxErrorDepth   = 12
)

// messageFields are the keys that hold an error's words, or lead to them. Any
// other key may hold the user's own text.
var messageFields = map[string]bool{
	"error": true, "errors": true, "message": true, "msg": true, "detail": true,
	"code": true, "type": true,
	"metadata": true, "raw": true, "error_type": true, // OpenRouter
	"x_groq":   true,
	"response": true, // the Responses API
}

// IsError reports whether a stream event's data, or the body of a 200 reply,
// is an error.
func IsError(event []byte) bool {
	text := nocopy.String(event)
	if isDocument(text) {
		return isErrorDocument(text)
	}
	if len(text) <= len("[DONE]") {
		return false
	}
	// Bare text has no shape to go by, only its words.
	for _, part := range documents(event) {
		if isDocument(part) && isErrorDocument(part) {
			return true
		}
	}
	_, overflow := ReadOverflow(200, event, 0, nil)
	return overflow
}

func isErrorDocument(text string) bool {
	doc := gjson.Parse(text)
	if doc.IsArray() {
		doc = doc.Get("0") // Gemini
	}
	var failed, answered, worded bool
	doc.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "error":
			failed = truthy(value)
		case "x_groq", "response":
			failed = truthy(value.Get("error"))
		case "choices":
			answered = value.IsArray()
			failed = truthy(value.Get("0.error"))
		case "type", "object":
			failed = value.Str == "error" || value.Str == "response.failed"
		case "message", "detail":
			worded = worded || value.Str != ""
		default:
			failed = isException(key.Str)
		}
		return !failed
	})
	return failed || worded && !answered
}

// codeShape is that of words such as insufficient_quota. No sentence has it, and no key with a digit or a hyphen.
var codeShape = regexp.MustCompile(`^[A-Za-z_]{1,40}$`)

// ErrorCode returns the provider's name for an error, or nothing. Unlike its message, that is safe to log.
func ErrorCode(document []byte) string {
	doc := parse(document[:min(len(document), maxErrorBytes)])
	for _, path := range []string{"error.code", "error.type", "error.status", "response.error.code", "code"} {
		if code := doc.Get(path).Str; codeShape.MatchString(code) {
			return strings.Clone(code)
		}
	}
	return ""
}

// isException recognises Bedrock's events, such as validationException.
func isException(key string) bool { return strings.HasSuffix(key, "Exception") }

// truthy is false for the null, "" and {} that some hosts send on success.
func truthy(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.Trim(value.Raw, "{}[] \t\r\n") != ""
	}
	return value.Str != "" || value.Bool()
}

// complaint is what an error says, with its wrappers taken off.
type complaint struct {
	messages []string
	stated   Overflow // from fields of their own, as llama.cpp has
	// relaysAccountStatus is set if a code is one of accountStatuses, as inside a 200 stream.
	relaysAccountStatus bool
}

// complaintIn reads the errors in a body or an event. If that is known to have failed, any JSON in it is one.
func complaintIn(body []byte, failed bool) (c complaint) {
	for _, text := range documents(body) {
		switch {
		case len(c.messages) >= maxMessages:
		case !isDocument(text):
			c.readText(text, 0)
		case failed || isErrorDocument(text):
			c.readValue(gjson.Parse(text), 0)
		}
	}
	return c
}

func (c *complaint) readValue(value gjson.Result, depth int) {
	if depth > maxErrorDepth {
		return
	}
	if value.Type != gjson.JSON {
		c.readText(value.Str, depth)
		return
	}
	isArray := value.IsArray()
	value.ForEach(func(key, member gjson.Result) bool {
		switch {
		case key.Str == "n_ctx":
			c.stated.Limit = count(member)
		case key.Str == "n_prompt_tokens":
			c.stated.Prompt = count(member)
		case key.Str == "code" && slices.Contains(accountStatuses, count(member)):
			c.relaysAccountStatus = true
		case key.Str == "choices":
			c.readValue(member.Get("0.error"), depth+1)
		case isArray, messageFields[key.Str], isException(key.Str):
			c.readValue(member, depth+1)
		}
		return len(c.messages) < maxMessages
	})
}

// readText takes a message, in which a gateway may have quoted another error's JSON.
func (c *complaint) readText(text string, depth int) {
	if start := strings.IndexByte(text, '{'); start >= 0 {
		var inner json.RawMessage
		if json.NewDecoder(strings.NewReader(text[start:])).Decode(&inner) == nil {
			c.readValue(gjson.ParseBytes(inner), depth+1)
			text = text[:start] + text[start+len(inner):]
		}
	}
	text = text[:min(len(text), maxMessageBytes)]
	if at := wordings().echo.FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	if text != "" {
		c.messages = append(c.messages, text)
	}
}
