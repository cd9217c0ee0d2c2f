package transcript

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"abridge/compact/wire"
)

const maxFile = 1 << 30

var roles = []string{"system", "developer", "user", "assistant", "tool", "function"}

// Read returns the conversations in a file of JSON values, gzipped or not. A value
// is a request body, an array of messages or of bodies, or one message of a run.
// A history that extends an earlier one, as in a log of requests, takes its place.
func Read(from io.Reader) ([]*Conversation, error) {
	text, err := readText(from)
	if err != nil {
		return nil, err
	}
	r := reader{text: text, seed: maphash.MakeSeed(), ends: map[uint64]*Conversation{}}
	for at := 0; ; {
		if at = len(text) - len(strings.TrimLeft(text[at:], " \t\r\n")); at == len(text) {
			break
		}
		value, err := r.valueAt(at)
		if err == nil {
			err = r.add(value)
		}
		if err != nil {
			return nil, err
		}
		at += len(value.Raw)
	}
	if len(r.all) == 0 {
		return nil, errors.New("it holds no conversation")
	}
	for _, c := range r.all {
		if c.Turns() == 0 {
			return nil, fmt.Errorf("line %d: the conversation has no message for a model to answer", c.Line)
		}
	}
	return r.all, nil
}

func readText(from io.Reader) (string, error) {
	buffered := bufio.NewReader(from)
	from = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // reading reports any error again
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return "", err
		}
		from = unzipped
	}
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if size > maxFile {
		return "", errors.New("it holds more than 1 GB; split it by lines")
	}
	return text.String(), err
}

// reader gathers conversations. Each gjson.Result that it handles has its Index in text.
type reader struct {
	text string
	all  []*Conversation
	run  *Conversation // that single messages are joining, or nil

	seed maphash.Seed
	ends map[uint64]*Conversation // by the hash of all their messages

	counted, breaks int // line breaks before an offset
}

// line takes offsets in rising order.
func (r *reader) line(offset int) int {
	r.counted, r.breaks = offset, r.breaks+strings.Count(r.text[r.counted:offset], "\n")
	return r.breaks + 1
}

func (r *reader) fault(at gjson.Result, cause string) error {
	return fmt.Errorf("line %d: %s", r.line(at.Index), cause)
}

func (r *reader) valueAt(at int) (gjson.Result, error) {
	var raw json.RawMessage
	err := json.NewDecoder(strings.NewReader(r.text[at:])).Decode(&raw)
	if err == nil {
		value := gjson.Parse(r.text[at:][:len(raw)])
		value.Index = at
		return value, nil
	}
	first := r.line(at)
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return gjson.Result{}, fmt.Errorf("line %d: the JSON that begins here is cut short", first)
	}
	if line := r.line(at + max(int(syntax.Offset)-1, 0)); line > first {
		return gjson.Result{}, fmt.Errorf("line %d: not JSON: %w, in the value that begins on line %d", line, err, first)
	}
	return gjson.Result{}, fmt.Errorf("line %d: not JSON: %w", first, err)
}

func (r *reader) add(value gjson.Result) (err error) {
	switch messages := value.Get("messages"); {
	case value.IsArray() && value.Get("0.messages").Exists():
		value.ForEach(func(_, body gjson.Result) bool {
			err = r.add(body)
			return err == nil
		})
		return err
	case value.IsArray():
		return r.addHistory(r.open(value, "{}"), value)
	case messages.IsArray():
		fields, _ := sjson.Delete(value.Raw, "messages") // the path is constant
		return r.addHistory(r.open(value, fields), messages)
	case messages.Exists():
		return r.fault(messages, `"messages" is not an array`)
	case value.Get("role").Exists():
		if r.run == nil {
			r.run = r.open(value, "{}")
			r.all = append(r.all, r.run)
		}
		return r.addMessage(r.run, value)
	}
	return r.fault(value, `want a request body with "messages", an array of messages, or a message with a "role"`)
}

func (r *reader) open(at gjson.Result, fields string) *Conversation {
	r.run = nil
	return &Conversation{Model: gjson.Get(fields, "model").Str, Number: len(r.all) + 1, Line: r.line(at.Index), Format: wire.Chat, Fields: fields}
}

func (r *reader) addHistory(c *Conversation, messages gjson.Result) (err error) {
	var hash maphash.Hash
	hash.SetSeed(r.seed)
	var extended uint64
	messages.ForEach(func(_, m gjson.Result) bool {
		if sum := hash.Sum64(); r.ends[sum] != nil {
			extended = sum
		}
		_, _ = hash.WriteString(m.Raw) // it never fails
		err = r.addMessage(c, m)
		return err == nil
	})
	if earlier := r.ends[extended]; earlier != nil && len(earlier.Messages) > 0 {
		delete(r.ends, extended)
		earlier.Model, earlier.Fields, earlier.Messages = c.Model, c.Fields, c.Messages
		c = earlier
	} else {
		r.all = append(r.all, c)
	}
	r.ends[hash.Sum64()] = c
	return err
}

// addMessage refuses other formats, which the engine would take and mismeasure.
func (r *reader) addMessage(c *Conversation, m gjson.Result) error {
	role, content := m.Get("role"), m.Get("content")
	var cause string
	switch {
	case !role.Exists():
		cause = `has no "role"`
	case !slices.Contains(roles, role.Str):
		cause = fmt.Sprintf("has the role %.40s; want one of %s", role.Raw, strings.Join(roles, ", "))
	case !content.Exists() && !m.Get("tool_calls").Exists() && !m.Get("function_call").Exists():
		cause = `has no "content"`
	case content.IsArray() && content.Get(`#(type%"tool_*")`).Exists():
		cause = "is in Anthropic's Messages format; want OpenAI's chat format"
	default:
		c.Messages = append(c.Messages, m.Raw)
		return nil
	}
	return r.fault(m, fmt.Sprintf("message %d %s", len(c.Messages)+1, cause))
}
