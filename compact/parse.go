package compact

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/minio/highwayhash"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"abridge/tokens"
)

// ErrTooManyMessages is returned by Parse for a history past its limit.
var ErrTooManyMessages = errors.New("the body has too many messages")

const (
	// blockSize trades a hash and a look-up for each block against reading the
	// last, partial one again.
	blockSize = 4096
	// Values shorter than this are quicker to read than to remember.
	minRemembered = 1024
	replyWeight   = 3 // the template's opening of the reply
)

var fieldNames = []string{
	"messages", "model", "stream", "stream_options", "tools", "functions", "max_tokens", "max_completion_tokens", "_meta",
}

// memo remembers how earlier bodies were read, so that the part of a body that
// repeats one of them costs a hash and nothing more. It holds no text.
type memo struct {
	secret  [32]byte // HighwayHash resists collisions only under a secret key
	blocks  *cache[block]
	weights *cache[int]
}

// block holds the turns that end in one block of a history's bytes. Its key
// covers every byte from the first turn to the end of the block.
type block struct {
	first int
	turns []turn
}

func newMemo() *memo {
	m := &memo{blocks: newCache[block](32 << 20), weights: newCache[int](2 << 20)}
	_, _ = rand.Read(m.secret[:]) // it never fails
	return m
}

// parser reads one body.
type parser struct {
	scanner
	*History
	memo        *memo
	key         [32]byte // the memo's secret within this scope
	maxMessages int
}

// Parse reads a chat request. The body must not change until the History's last
// use, which for a Turn is its Release. Any JSON object is taken: judging it is
// left to the provider.
func (e *Engine) Parse(body []byte, scope Scope, maxMessages int) (*History, error) {
	if uint64(len(body)) > math.MaxUint32 {
		return nil, errors.New("the body is larger than 4 GB")
	}
	h := &History{body: stringOf(body), scope: scope, fixed: replyWeight, fields: make([]field, 0, 6)}
	p := parser{scanner: scanner{text: h.body}, History: h, memo: e.memo, maxMessages: maxMessages}
	subtle.XORBytes(p.key[:], e.memo.secret[:], scope[:])
	if p.peek() != '{' {
		return nil, errors.New("the body is not a JSON object")
	}
	once := names{known: fieldNames}
	if err := p.list('{', '}', func() error { return p.field(&once) }); err != nil {
		return nil, err
	}
	if p.peek(); p.at < len(body) {
		return nil, p.syntaxError()
	}
	h.SetModel(h.Field("model").Str)
	return h, nil
}

// maxFields bounds the work of finding a field; real requests have a few dozen at most.
const maxFields = 1000

func (p *parser) field(once *names) error {
	if len(p.fields) == maxFields {
		return fmt.Errorf("the body has more than %d top-level keys", maxFields)
	}
	start := p.at
	name, err := p.name()
	if err != nil {
		return err
	}
	if err := once.check(name); err != nil {
		return err
	}
	valueStart := p.at
	if name == "messages" && p.peek() == '[' {
		err = p.messages()
	} else {
		err = p.setting(name)
	}
	p.fields = append(p.fields, field{span{start, p.at}, name, p.text[valueStart:p.at]})
	return err
}

// setting reads any field but the messages.
func (p *parser) setting(name string) error {
	start := p.at
	raw, err := p.value(1)
	if err != nil {
		return err
	}
	switch name {
	case "tools", "functions", "response_format":
		return p.addFixed('f', raw, func() (int, error) {
			if err := valid(raw, start); err != nil {
				return 0, err
			}
			return tokens.Estimate(stringOf(pretty.Ugly(bytesOf(raw)))), nil
		})
	}
	return valid(raw, start)
}

// addFixed adds the weight of a system message or of tool definitions, which
// may be long and come with every request.
func (p *parser) addFixed(use byte, raw string, weigh func() (int, error)) error {
	var key Key
	if len(raw) >= minRemembered {
		sum := highwayhash.Sum(bytesOf(raw), p.key[:])
		key = Key(sum[:])
		key[0] = use
		if weight, ok := p.memo.weights.get(key); ok {
			p.fixed += weight
			return nil
		}
	}
	weight, err := weigh()
	if err == nil && len(raw) >= minRemembered {
		p.memo.weights.put(key, weight, 0, 0)
	}
	p.fixed += weight
	return err
}

func (p *parser) messages() error {
	var keys []Key
	known := 0
	err := p.list('[', ']', func() error {
		if len(p.system)+len(p.turns) >= p.maxMessages {
			return ErrTooManyMessages
		}
		start := p.at
		raw, err := p.value(2)
		if err != nil {
			return err
		}
		if len(p.turns) == 0 {
			if roleOf(gjson.Get(raw, "role").Str) == roleSystem {
				return p.addSystem(raw, start)
			}
			p.base = start
			keys = p.blockKeys()
			if known = p.recallTurns(keys); known > 0 {
				p.at = p.base + int(p.turns[known-1].end)
				return nil
			}
		}
		return p.addTurn(raw, start)
	})
	if err == nil && len(p.system)+len(p.turns) > p.maxMessages {
		return ErrTooManyMessages
	}
	if err == nil {
		p.rememberTurns(keys, known)
	}
	return err
}

func readMessage(raw string, offset int) (content, error) {
	if err := valid(raw, offset); err != nil {
		return content{}, err
	}
	return readContent(raw)
}

func (p *parser) addSystem(raw string, start int) error {
	p.system = append(p.system, span{start, p.at})
	return p.addFixed('s', raw, func() (int, error) {
		c, err := readMessage(raw, start)
		return c.weight(), err
	})
}

func (p *parser) addTurn(raw string, start int) error {
	c, err := readMessage(raw, start)
	if err != nil {
		return err
	}
	n := len(p.turns)
	t := *p.through(n)
	t.start, t.end, t.role = uint32(start-p.base), uint32(p.at-p.base), roleOf(c.role)
	// A few bytes of media weigh much, so the sums could wrap.
	t.weight = uint32(min(int(t.weight)+c.weight(), math.MaxInt32))
	t.unsure = uint32(min(int(t.unsure)+c.unsure, math.MaxInt32))
	t.print = p.print(n).extend(c.role, c.text, c.calls, c.links)
	if t.role == roleUser {
		t.user = uint32(n + 1)
	}
	p.turns = append(p.turns, t)
	return nil
}

func (p *parser) blockKeys() []Key {
	rest := bytesOf(p.text[p.base:])
	keys := make([]Key, len(rest)/blockSize)
	sum := p.key
	for i := range keys {
		sum = highwayhash.Sum(rest[i*blockSize:][:blockSize], sum[:])
		keys[i] = Key(sum[:])
	}
	return keys
}

// recallTurns takes as many turns as it can from the memo, and returns their number.
func (p *parser) recallTurns(keys []Key) int {
	var found [][]turn
	count := 0
	for _, key := range keys {
		if b, ok := p.memo.blocks.get(key); ok && b.first == count {
			found, count = append(found, b.turns), count+len(b.turns)
		}
	}
	p.turns = make([]turn, 0, count+8)
	for _, turns := range found {
		p.turns = append(p.turns, turns...)
	}
	return count
}

// rememberTurns files each turn from the given one on under the block that holds
// the byte after it, as that byte is what ends a value.
func (p *parser) rememberTurns(keys []Key, from int) {
	blockOf := func(i int) int { return int(p.turns[i].end) / blockSize }
	for from < len(p.turns) && blockOf(from) < len(keys) {
		to := from + 1
		for to < len(p.turns) && blockOf(to) == blockOf(from) {
			to++
		}
		size := (to - from) * int(unsafe.Sizeof(turn{}))
		p.memo.blocks.put(keys[blockOf(from)], block{from, slices.Clone(p.turns[from:to])}, size, 0)
		from = to
	}
}
