package history

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"abridge/compact/internal/jsonscan"
	"abridge/compact/internal/text"
	"abridge/compact/wire"
	"abridge/internal/nocopy"
	"abridge/tokens"
)

// ErrTooManyMessages is returned by Parse for a history past its limit.
var ErrTooManyMessages = errors.New("the body has too many messages")

const (
	// MessageWeight is a chat template's own tokens for each message.
	MessageWeight = 4
	// replyWeight is the template's opening of the reply.
	replyWeight = 3
	// maxFields bounds the work of finding a field; real requests have a few dozen at most.
	maxFields = 1000
)

// reading is the state of one Parse.
type reading struct {
	scan        jsonscan.Scanner
	history     *History
	parser      *Parser
	key         [32]byte // the parser's secret within this scope
	maxMessages int
	message     wire.Message // the last that was read
}

// Parse reads a request. The body must not change until the History's last use.
// Any JSON object is taken: judging it is left to the provider.
func (p *Parser) Parse(format wire.Format, body []byte, scope Scope, maxMessages int) (*History, error) {
	if uint64(len(body)) > math.MaxUint32 {
		return nil, errors.New("the body is larger than 4 GB")
	}
	h := &History{request: wire.Request{Format: format, Body: nocopy.String(body), Fields: make([]wire.Field, 0, 4)}, scope: scope, fixed: replyWeight}
	r := reading{scan: jsonscan.Scanner{Text: h.request.Body}, history: h, parser: p, maxMessages: maxMessages}
	subtle.XORBytes(r.key[:], p.secret[:], scope[:])
	subtle.XORBytes(r.key[:], r.key[:], nocopy.Bytes(format.Layout().Name)) // the same bytes read otherwise in another format
	if r.scan.Peek() != '{' {
		return nil, errors.New("the body is not a JSON object")
	}
	once := jsonscan.Names{Unique: format.Layout().Unique}
	if err := r.scan.List('{', '}', func() error { return r.field(&once) }); err != nil {
		return nil, err
	}
	if r.scan.Peek(); r.scan.At < len(body) {
		return nil, r.scan.SyntaxError()
	}
	h.SetModel(h.Field(format.Layout().Model).Str)
	return h, nil
}

func (r *reading) field(once *jsonscan.Names) error {
	request := &r.history.request
	if len(request.Fields) == maxFields {
		return fmt.Errorf("the body has more than %d top-level keys", maxFields)
	}
	start := r.scan.At
	rawName, err := r.scan.Name()
	if err == nil {
		err = jsonscan.Valid(rawName, start)
	}
	if err != nil {
		return err
	}
	name := jsonscan.Parse(rawName).Str
	if err := once.Check(name); err != nil {
		return err
	}
	valueStart := r.scan.At
	if name == request.Format.Layout().Messages && r.scan.Peek() == '[' {
		err = r.messages()
	} else {
		err = r.setting(name)
	}
	request.Fields = append(request.Fields, wire.Field{Span: wire.Span{Start: start, End: r.scan.At}, Name: name, Value: request.Body[valueStart:r.scan.At]})
	return err
}

// setting reads any field but the messages.
func (r *reading) setting(name string) error {
	start := r.scan.At
	raw, err := r.scan.Skip(1)
	if err != nil {
		return err
	}
	if !slices.Contains(r.history.Format().Layout().Fixed, name) {
		return jsonscan.Valid(raw, start)
	}
	return r.addFixed('f', raw, func() (int, error) {
		if err := jsonscan.Valid(raw, start); err != nil {
			return 0, err
		}
		return wire.WeighFixed(raw), nil
	})
}

func (r *reading) messages() error {
	h := r.history
	var keys []memoKey
	known := 0
	err := r.scan.List('[', ']', func() error {
		if h.CountFrom(0) >= r.maxMessages {
			return ErrTooManyMessages
		}
		start := r.scan.At
		raw, err := r.scan.Skip(2)
		if err != nil {
			return err
		}
		if h.Len() == 0 {
			if h.Format().RoleOf(raw) == wire.System {
				return r.addSystem(raw, start)
			}
			h.base = start
			keys = r.blockKeys()
			if known = r.takeKnown(keys); known > 0 {
				r.scan.At = h.base + int(h.messages[known-1].end)
				return nil
			}
		}
		return r.addMessage(raw, start)
	})
	if err == nil && h.CountFrom(0) > r.maxMessages {
		return ErrTooManyMessages
	}
	if err == nil {
		r.remember(keys, known)
	}
	return err
}

// read decodes a message into r.message, and returns its content and its size.
func (r *reading) read(raw string, offset int) (Content, tokens.Size, error) {
	m := &r.message
	err := jsonscan.Valid(raw, offset)
	if err == nil {
		err = r.history.Format().Read(raw, m)
	}
	if err != nil {
		return Content{}, tokens.Size{}, err
	}
	c := Content{Text: m.Text(), Calls: m.Calls()}
	words, unsure := tokens.Estimate(c.Text), m.UnsureWeight()
	size := tokens.Size{Weight: MessageWeight + words + tokens.Estimate(c.Calls) + m.DefinitionsWeight() + unsure, Unsure: unsure}
	if m.Role == wire.Assistant { // many templates leave out the reasoning that a client sends back
		if answer := text.WithoutReasoning(c.Text); len(answer) < len(c.Text) {
			size.Unsure += max(words-tokens.Estimate(answer), 0)
		}
	}
	return c, size, nil
}

func (r *reading) addSystem(raw string, start int) error {
	r.history.system = append(r.history.system, wire.Span{Start: start, End: r.scan.At})
	return r.addFixed('s', raw, func() (int, error) {
		_, size, err := r.read(raw, start)
		return size.Weight, err
	})
}

func (r *reading) addMessage(raw string, start int) error {
	c, size, err := r.read(raw, start)
	if err != nil {
		return err
	}
	h, m := r.history, &r.message
	e := *h.through(h.Len())
	e.start, e.end, e.role = uint32(start-h.base), uint32(r.scan.At-h.base), m.Role
	// A few bytes of media weigh much, so the sums could wrap.
	e.weight = uint32(min(int(e.weight)+size.Weight, math.MaxInt32))
	e.unsure = uint32(min(int(e.unsure)+size.Unsure, math.MaxInt32))
	e.signed = uint32(min(int(e.signed)+m.SignedWeight(), math.MaxInt32))
	e.print = h.Prefix(h.Len()).Extend(m.RoleName, c.Text, c.Calls, m.Links)
	e.stays, e.hasBlocks, e.superseded = m.Stays, false, e.superseded || m.Supersedes
	if own := m.Own(); (m.Role == wire.User || m.Role == wire.Tool) && (strings.Contains(own, "</") || isBriefing(own)) {
		_, blocks := splitHarness(own)
		e.hasBlocks = blocks != nil
	}
	if h.Format().Layout().Itemized {
		before := h.through(h.Len())
		e.joins = m.Joins || m.Role == wire.Assistant && before.role == wire.Assistant
		e.late = before.open > 0 && !e.joins && m.Role != wire.Tool
		e.open = uint16(min(max(int(before.open)+m.Opened(), 0), math.MaxUint16))
	}
	if e.role == wire.User {
		e.user = uint32(h.Len() + 1)
	}
	h.messages = append(h.messages, e)
	return nil
}
