package compact

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// MaxDepth bounds the nesting of a body, because gjson recurses.
const MaxDepth = 200

var errTooDeep = fmt.Errorf("the body is nested more than %d levels deep", MaxDepth)

// scanner finds where JSON values end without reading them. It checks only the
// punctuation that it walks; a value that it skips is checked with valid.
type scanner struct {
	text string
	at   int
}

func (s *scanner) syntaxError() error {
	if s.at >= len(s.text) {
		return errors.New("the body is not JSON: it ends too early")
	}
	return fmt.Errorf("the body is not JSON: see byte %d", s.at)
}

// peek skips white space and returns the next byte, or zero at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// list walks an object or an array, calling item at the start of each entry.
func (s *scanner) list(opening, closing byte, item func() error) error {
	if !s.take(opening) {
		return s.syntaxError()
	}
	if s.take(closing) {
		return nil
	}
	for {
		s.peek()
		if err := item(); err != nil {
			return err
		}
		if s.take(closing) {
			return nil
		}
		if !s.take(',') {
			return s.syntaxError()
		}
	}
}

// name reads a member's name and colon, and stops at the start of its value. It
// returns the name unchecked.
func (s *scanner) name() (string, error) {
	start := s.at
	if s.peek() != '"' || !s.skipString() {
		return "", s.syntaxError()
	}
	raw := s.text[start:s.at]
	if !s.take(':') {
		return "", s.syntaxError()
	}
	s.peek()
	return raw, nil
}

// parsed is gjson.Parse for a valid value, without its slow look for the end of a string.
func parsed(raw string) gjson.Result {
	if raw[0] == '"' && strings.IndexByte(raw, '\\') < 0 {
		return gjson.Result{Type: gjson.String, Raw: raw, Str: raw[1 : len(raw)-1]}
	}
	return gjson.Parse(raw)
}

// value skips the value at s.at, which lies depth levels down, and returns it unchecked.
func (s *scanner) value(depth int) (string, error) {
	start, level := s.at, depth
	for s.at < len(s.text) {
		switch s.text[s.at] {
		case '"':
			if !s.skipString() {
				return "", s.syntaxError()
			}
			continue
		case '{', '[':
			if level++; level > MaxDepth {
				return "", errTooDeep
			}
		case '}', ']':
			if level == depth {
				return s.text[start:s.at], nil
			}
			level--
		case ',', ' ', '\n', '\r', '\t':
			if level == depth {
				return s.text[start:s.at], nil
			}
		}
		s.at++
	}
	return "", s.syntaxError()
}

func (s *scanner) skipString() bool {
	for s.at++; ; {
		quote := strings.IndexByte(s.text[s.at:], '"')
		if quote < 0 {
			s.at = len(s.text)
			return false
		}
		s.at += quote + 1
		slashes := 0
		for s.text[s.at-2-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return true
		}
	}
}

func valid(raw string, offset int) error {
	if !gjson.Valid(raw) {
		return fmt.Errorf("the body is not JSON: see the value at byte %d", offset)
	}
	return nil
}

// names notices an object that gives one of the members we read twice. Parsers
// differ in which they take, and Go's ignores case, so the provider could read
// another request than we do.
type names struct {
	known []string
	seen  uint32
}

func (n *names) check(name string) error {
	for i, known := range n.known {
		if len(name) >= len(known) && strings.EqualFold(name, known) {
			if n.seen&(1<<i) != 0 {
				return fmt.Errorf("the body gives the key %q twice in one object", known)
			}
			n.seen |= 1 << i
			break
		}
	}
	return nil
}

// stringOf and bytesOf share memory with their argument, which must not change.
func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
