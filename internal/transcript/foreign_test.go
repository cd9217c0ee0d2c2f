package transcript_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/internal/transcript"
)

// archived zips pairs of name and text.
func archived(t *testing.T, files ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		file, err := w.Create(files[i])
		require.NoError(t, err)
		_, err = file.Write([]byte(files[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.String()
}

func TestAnArchiveGivesItsConversationsInOrder(t *testing.T) {
	archive := archived(t, "user.json", `{"id":1}`, "export/conversations-001.json", "["+bye+"]",
		"export/conversations-000.json", body, "__MACOSX/._conversations.json", "\x00")
	path := filepath.Join(t.TempDir(), "export.zip")
	require.NoError(t, os.WriteFile(path, []byte(archive), 0o600))
	file, err := os.Open(path)
	require.NoError(t, err)
	all, err := transcript.Read(file)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	require.Len(t, all, 2)
	assert.Equal(t, []string{bye}, all[1].Messages)

	assert.Len(t, readOne(t, archived(t, "mine.jsonl", body)).Messages, 3)
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	assert.Len(t, readOne(t, string(encoder.EncodeAll([]byte(body), nil))).Messages, 3)
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"%PDF-1.7\n\x00":                                      "a PDF",
		"SQLite format 3\x00":                                 "an SQLite database",
		"\x89PNG\r\n":                                         "an image",
		"\x7fELF\x00":                                         "a binary file",
		"<!DOCTYPE html>\n<html>":                             "an HTML page",
		"<html><title>My Activity</title>":                    "Google Takeout",
		`[{"header":"Gemini Apps","products":["G"]}]`:         "Google Takeout",
		archived(t, "Takeout/MyActivity.json", "[]"):          "Google Takeout",
		archived(t, "[Content_Types].xml", ""):                "an office document",
		archived(t, "chat.html", ""):                          "no conversations.json",
		archived(t, "conversations.json", "[\n{"):             `"conversations.json": line 1: the JSON that begins here is cut short`,
		archived(t, "conversations.json", body)[:60]:          "open the archive",
		"role,content\r\nuser,Hi\r\n":                         "a table (CSV)",
		"My chat\n\n## User\n\nHi":                            "Markdown",
		"User: Hi, there\n":                                   "plain text",
		": ping\n\ndata: {}\n\n":                              "server-sent events",
		"event: message_start\ndata: {}":                      "server-sent events",
		"[{'role': 'user'}]":                                  "Python's quotes",
		`{"choices":[{"message":` + hello + `}]}`:             "a model's reply",
		`{"object":"response","output":[{"type":"message"}]}`: "a model's reply",
		`{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn"}`: "a model's reply",
		`{"error":{"message":"no"}}`:                        "a provider's error",
		`{"contents":[{"role":"user","parts":[]}]}`:         "Gemini's own API",
		`{"session_id":"1","ts":1,"text":"Hi"}`:             "Codex's list of prompts",
		`{"previous_response_id":"r","input":[` + hi + `]}`: "a history that the provider keeps",
		`{"conversations":[{"from":"Ann","value":"Hi"}]}`:   `message 1 is "from" "Ann"`,
		`[{"mapping":{}}]`:                                  "no conversation. Left out: 1 conversation with nothing to answer",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested more than 200 levels",
	} {
		_, err := transcript.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}
