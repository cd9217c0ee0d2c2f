package transcript

import (
	"archive/zip"
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	wantJSON    = "; give a request body, an agent's log or a chat app's JSON export"
	replyBody   = "it is a model's reply; give the request, which has the history"
	takeout     = "it is a Google Takeout (Gemini) export, which is not supported" + wantJSON
	wantAnyJSON = `want a request body with "messages" or "input", an array of messages, a message with a "role", ` +
		"a Claude Code or Codex log, or a ChatGPT, Claude, Open WebUI or ShareGPT export"
)

// foreignTexts has how each kind of file begins. The first that matches counts.
var foreignTexts = []struct{ pattern, cause string }{
	{`\A%PDF-`, "it is a PDF file" + wantJSON},
	{`\ASQLite format 3`, "it is an SQLite database; export the chats from the app as JSON"},
	{`\APAR1`, "it is a Parquet file; convert it to JSON Lines"},
	{`\A(.PNG|.{6}JFIF|.{6}Exif|GIF8|RIFF.{4}WEBP)`, "it is an image" + wantJSON},
	{`\A(BZh\d|.7zXZ|7z.{1,2}'|Rar!)|\x00ustar`, "it is an archive other than zip, gzip or zstd; unpack it first"},
	{`\A\s*\{\\rtf`, "it is an RTF document; save it as plain text"},
	{`\A(\x00[\[{]|[\[{]\x00)`, "it is UTF-16 without a byte order mark; save it as UTF-8"},
	{`\A\s*\[?\s*\{\s*'`, "it has Python's quotes; write it with json.dump"},
	{`\A\s*(\{|\[\s*([\[\]{"]|\z)|\z)`, ""}, // JSON
	{`\x00`, "it is a binary file" + wantJSON},
	{`(?is)\A\s*<.*(My Activity|Gemini Apps|mdl-)`, takeout},
	{`(?is)\A\s*(<!--.*)?<(!doctype html|html|head|meta|body|div)`, "it is an HTML page; from a ChatGPT export, give the .zip or conversations.json"},
	{`\A\s*<`, "it is XML" + wantJSON},
	{`\A\s*(:.*\s+)*(data|event):`, "it is a stream of server-sent events, a model's reply; give the request, which has the history"},
	{`\A\s*(curl |POST /|HTTP/\d)`, "it is an HTTP message or a curl command; give only the request's body"},
	{`\Aversion https://git-lfs`, "it is a Git LFS pointer; fetch the file with git lfs pull"},
	{"(?m)^(#{1,6} |```|\\*\\*\\w)", "it is Markdown" + wantJSON},
	{`\A("[^"\n]*"|[\w.-]+( \w+)?)([,;\t]("[^"\n]*"|[\w.-]+( \w+)?))+\r?\n`, "it is a table (CSV)" + wantJSON},
	{`\A\s*[^\s\[{]`, "it is plain text" + wantJSON},
}

// foreignText says what a text is that is no JSON, and is empty for one that may be.
func foreignText(text string) string {
	head := text[:min(len(text), 4096)]
	for _, kind := range foreignTexts {
		if regexp.MustCompile(kind.pattern).MatchString(head) {
			return kind.cause
		}
	}
	return ""
}

// foreignShapes has a path by which each kind of JSON is known.
var foreignShapes = []struct{ path, cause string }{
	{"choices", replyBody},
	{"candidates", replyBody},
	{"response.body", replyBody},
	{"output.0.type", replyBody},
	{"message.role", "it is a model's reply, or the log of an agent that is not supported" + wantJSON},
	{"error", "it is a provider's error; give the request, which has the history"},
	{"contents.0.parts", "it is a request to Gemini's own API, which is not supported" + wantJSON},
	{"chunkedPrompt", "it is a Google AI Studio prompt, which is not supported" + wantJSON},
	{"products", takeout},
	{"log.entries", "it is a browser's HAR file; give the body of one of its requests"},
	{"pastedContents", "it is Claude Code's list of prompts; give a log from ~/.claude/projects"},
	{"prompt", `it has a "prompt" and no messages` + wantJSON},
}

// foreignJSON says what a value is that holds no conversation, or is empty.
func foreignJSON(value gjson.Result) string {
	if has(value, "session_id") && has(value, "ts") {
		return "it is Codex's list of prompts; give a log from ~/.codex/sessions"
	}
	for _, kind := range foreignShapes {
		if value.IsObject() && has(value, kind.path) {
			return kind.cause
		}
	}
	return ""
}

func (r *reader) refuse(value gjson.Result) error {
	return r.fault(value, cmp.Or(foreignJSON(value), wantAnyJSON))
}

// foreignArchive says what a zip archive is that holds no conversations, or is empty.
func foreignArchive(archive *zip.Reader) string {
	for _, file := range archive.File {
		switch {
		case strings.HasPrefix(file.Name, "Takeout/"):
			return takeout
		case file.Name == "[Content_Types].xml", file.Name == "content.xml":
			return "it is an office document" + wantJSON
		}
	}
	return ""
}
