package provider

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"abridge/compact/wire"
)

// A request's fields that steer its reply. Package wire knows those that make its prompt.
const (
	Stream        = "stream"
	StreamOptions = "stream_options"
)

const withUsage = `{"include_usage":true}`

// AskingForUsage returns stream options that ask for usage, or nothing if the client's own do.
func AskingForUsage(options gjson.Result) string {
	switch {
	case options.Get("include_usage").Bool():
		return ""
	case !options.IsObject():
		return withUsage
	}
	asking, _ := sjson.Set(options.Raw, "include_usage", true) // the path is constant
	return asking
}

// Question is a prompt for a model, with no history.
type Question struct {
	Model, Prompt string
	// Handling has a chat's fields, as AppendHandling gives them.
	Handling []byte
	// ForRouter marks the request as a compaction's, in _meta.
	ForRouter bool
}

// Request returns the body that asks q, with the fields that a Manner gives.
func (q Question) Request(a *API, fields []wire.Edit) []byte {
	body := append([]byte("{"), q.Handling...)
	body = append(gjson.AppendJSONString(append(body, `"model":`...), q.Model), '}')
	if q.ForRouter {
		fields = append(slices.Clip(fields), wire.Edit{Name: "_meta", Value: `{"compaction":true}`})
	}
	for _, f := range fields {
		body, _ = sjson.SetRawBytes(body, f.Name, []byte(f.Value)) // the names are constant
	}
	prompt, _ := Encode(q.Prompt) // text always has an encoding
	return fmt.Appendf(body[:len(body)-1], ","+a.question+"}", bytes.TrimSpace(prompt))
}

// Fields returns the top-level fields that ask in this manner, and whether that is for a stream. prompt is
// in tokens. With progress, llama.cpp streams events from the start, and so soon sees a cancelled call.
func (m Manner) Fields(prompt int, progress bool) (fields []wire.Edit, streamed bool) {
	fields = slices.Clone(m.API.own)
	if streamed = m.Stream || progress; streamed {
		fields = append(fields, wire.Edit{Name: Stream, Value: "true"})
	}
	if streamed && !m.NoUsage {
		fields = append(fields, wire.Edit{Name: StreamOptions, Value: withUsage})
	}
	if progress {
		fields = append(fields, wire.Edit{Name: "return_progress", Value: "true"})
	}
	if most := m.Cap(prompt); most > 0 {
		fields = append(fields, wire.Edit{Name: cmp.Or(m.CapField, MaxTokens), Value: strconv.Itoa(most)})
	}
	return fields, streamed
}
