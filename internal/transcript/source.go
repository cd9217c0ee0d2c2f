package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// source yields the JSON values of a text, and knows their lines.
type source struct {
	text string
	at   int

	counted, breaks int // line breaks before an offset
}

// more skips white space, and the byte order marks of files that were joined.
func (s *source) more() bool {
	s.at = len(s.text) - len(strings.TrimLeft(s.text[s.at:], " \t\r\n\ufeff"))
	return s.at < len(s.text)
}

func (s *source) next() (gjson.Result, error) {
	raw, depth := outermost(s.text[s.at:], acrossLines)
	if depth > maxDepth || !gjson.Valid(raw) {
		var decoded json.RawMessage // the slower parser says what is wrong, and where a number or a string ends
		if err := json.NewDecoder(strings.NewReader(s.text[s.at:])).Decode(&decoded); err != nil {
			return gjson.Result{}, s.explain(err)
		}
		if raw = s.text[s.at:][:len(decoded)]; raw[0] == '{' || raw[0] == '[' {
			return gjson.Result{}, lineError(s.line(s.at), fmt.Sprintf("the JSON is nested more than %d levels deep", maxDepth))
		}
	}
	value := gjson.Parse(raw)
	value.Index = s.at
	s.at += len(raw)
	return value, nil
}

func (s *source) explain(err error) error {
	begins := s.line(s.at)
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return lineError(begins, "the JSON that begins here is cut short")
	}
	if line := s.line(s.at + max(int(syntax.Offset)-1, 0)); line > begins {
		return fmt.Errorf("line %d: not JSON: %w, in the value that begins on line %d", line, err, begins)
	}
	return fmt.Errorf("line %d: not JSON: %w", begins, err)
}

// skipDamagedLine skips a line that begins an object's first member and does not finish the
// object, as when a program is still writing its log, or was killed. An indented object is not one.
func (s *source) skipDamagedLine() bool {
	rest := s.text[s.at:]
	if !strings.HasPrefix(rest, `{"`) {
		return false
	}
	raw, depth := outermost(rest, withinLine)
	if depth > maxDepth || gjson.Valid(raw) {
		return false
	}
	line, _, _ := strings.Cut(rest, "\n")
	s.at += len(line)
	return true
}

// line takes time for the distance from the last offset.
func (s *source) line(offset int) int {
	if offset < s.counted {
		s.breaks -= strings.Count(s.text[offset:s.counted], "\n")
	} else {
		s.breaks += strings.Count(s.text[s.counted:offset], "\n")
	}
	s.counted = offset
	return s.breaks + 1
}

func (s *source) fault(at gjson.Result, cause string) error {
	return lineError(s.line(at.Index), cause)
}

func lineError(line int, cause string) error { return fmt.Errorf("line %d: %s", line, cause) }
