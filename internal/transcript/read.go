package transcript

import (
	"errors"
	"hash/maphash"
	"io"

	"github.com/tidwall/gjson"
)

// Read returns the conversations in a file of JSON values, which may be compressed. A value is a request
// body, an array of messages, one message of a run, a line of an agent's log, a conversation that an app
// has exported, or an array of bodies, lines or conversations.
func Read(from io.Reader) ([]*Conversation, error) {
	r := reader{seed: maphash.MakeSeed(), ends: map[uint64]*Conversation{}}
	if err := unpack(from, r.readText); err != nil {
		return nil, err
	}
	notes := r.sentences()
	switch {
	case len(r.all) == 0 && len(r.omissions) > 0:
		return nil, errors.New("it holds no conversation. " + notes[0])
	case len(r.all) == 0:
		return nil, errors.New("it holds no conversation")
	}
	for _, c := range r.all {
		if c.Notes = notes; c.Turns() == 0 {
			return nil, lineError(c.Line, "the conversation has no message for a model to answer")
		}
	}
	return r.all, nil
}

// reader gathers conversations. Each gjson.Result that it handles has its Index in the source's text.
type reader struct {
	source
	notes
	all []*Conversation
	// log is the one that the last values were lines of, or nil.
	log log

	seed maphash.Seed
	ends map[uint64]*Conversation // of bodies, by the hash of all their messages
}

// log is a format in which a conversation takes many values.
type log interface {
	// add takes the next value, and reports whether that was one of its lines.
	add(r *reader, line gjson.Result) bool
	// finish gives r the conversations.
	finish(r *reader) error
}

func (r *reader) readText(text string) error {
	if cause := foreignText(text); cause != "" {
		return lineError(1, "not JSON: "+cause)
	}
	for r.source = (source{text: text}); r.more(); {
		if _, byHand := r.log.(*run); r.log != nil && !byHand && r.skipDamagedLine() {
			r.leaveOut(damagedLines, 1)
			continue
		}
		value, err := r.next()
		if err == nil {
			err = r.add(value)
		}
		if err != nil {
			return err
		}
	}
	return r.finishLog()
}

func (r *reader) add(value gjson.Result) error {
	if !value.IsArray() {
		return r.addRecord(value)
	}
	records := elements(value)
	if len(records) == 0 || !isRecord(records[0]) {
		return errors.Join(r.finishLog(), r.addMessages(value, records))
	}
	for _, record := range records {
		if err := r.addRecord(record); err != nil {
			return err
		}
	}
	return r.finishLog()
}

// isRecord tells an array's first element from a message.
func isRecord(value gjson.Result) bool {
	if value.Get("role").Exists() {
		return value.Get("messages").Exists()
	}
	return wholeReader(value) != nil || agentLogOf(value) != nil || foreignJSON(value) != ""
}

func (r *reader) addRecord(value gjson.Result) error {
	whole := wholeReader(value)
	if whole == nil && r.log != nil && r.log.add(r, value) {
		return nil
	}
	if err := r.finishLog(); err != nil {
		return err
	}
	switch {
	case whole != nil:
		return whole(r, value)
	case value.IsArray():
		return r.addMessages(value, elements(value))
	case isMessage(value):
		r.log = &run{}
	default:
		r.log = agentLogOf(value)
	}
	if r.log == nil || !r.log.add(r, value) {
		return r.refuse(value)
	}
	return nil
}

func (r *reader) finishLog() error {
	finished := r.log
	if r.log = nil; finished == nil {
		return nil
	}
	return finished.finish(r)
}

// wholeReader returns what reads a value that is a whole conversation, or nil.
func wholeReader(value gjson.Result) func(*reader, gjson.Result) error {
	if !value.IsObject() {
		return nil
	}
	switch {
	case isTrajectory(value):
		return (*reader).addTrajectory
	case value.Get("messages").Exists():
		return (*reader).addBody
	case has(value, "role", "type"): // a message, or a line of a log
		return nil
	case value.Get("mapping").IsObject():
		return (*reader).addChatGPT
	case value.Get("chat_messages").IsArray():
		return (*reader).addClaudeChat
	case value.Get("chat").IsObject(), value.Get("history.messages").IsObject():
		return (*reader).addOpenWebUI
	case first(value, shareGPTLists...).IsArray():
		return (*reader).addShareGPT
	case bodyIn(value).Exists():
		return (*reader).addBody
	}
	return nil
}

// agentLogOf returns an empty log of the format that has such a line, or nil.
func agentLogOf(line gjson.Result) log {
	switch {
	case isCodexLine(line):
		return &codexLog{}
	case isClaudeCodeLine(line):
		return &claudeCodeLog{byID: map[string]*claudeCodeLine{}}
	}
	return nil
}

func (r *reader) keep(c *Conversation) {
	r.all = append(r.all, c)
	c.Number = len(r.all)
}

// keepUnlessEmpty is for what a program wrote, where one empty conversation does not spoil the rest.
func (r *reader) keepUnlessEmpty(c *Conversation) {
	if c.Turns() == 0 {
		r.leaveOut(emptyConversations, 1)
		return
	}
	r.keep(c)
}
