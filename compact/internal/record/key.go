package record

import (
	"crypto/subtle"
	"encoding/base64"

	"abridge/compact/internal/history"
	"abridge/internal/lru"
)

// Key names one stored record. Keys that are read together mostly share their
// first GroupSize bytes, so a sharded store should place keys by those alone.
type Key [24]byte

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) { return base64.StdEncoding.AppendEncode(nil, k[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	copy(k[:], decoded)
	return err
}

// GroupSize is the length of the part of a Key that its conversation's records share.
const GroupSize = 4

// Kind tells apart the records of one prefix.
type Kind byte

// The kinds that are stored, since version 1 of the format.
const (
	// PlainCheckpoint is read and deleted, but no longer written.
	PlainCheckpoint Kind = 'c'
	Summary         Kind = 'd'
	Lease           Kind = 'l'
	Carryover       Kind = 'm'
	Roster          Kind = 'r'
	Window          Kind = 'w'
)

// The kinds that are stored since version 2.
const (
	Checkpoint Kind = 'k'
	Overlay    Kind = 'o'
	Likeness   Kind = 's'
)

// The kinds that stay in memory.
const (
	Backoff   Kind = 'b'
	Index     Kind = 'i'
	ToolIndex Kind = 't'
)

// Kind is that of the record that k names.
func (k Key) Kind() Kind { return Kind(k[len(k)-1]) }

// Key names the record for the first n messages of h, under its model.
func (k Kind) Key(h *history.History, n int) (key Key) {
	subtle.XORBytes(key[:GroupSize], h.Prefix(min(n, 1))[:GroupSize], h.Root()[:GroupSize])
	subtle.XORBytes(key[GroupSize:GroupSize+16], h.Prefix(n)[:16], h.Root()[:16])
	key[len(key)-1] = byte(k)
	return key
}

// Keys lists the keys for the prefixes from least to most messages long.
func (k Kind) Keys(h *history.History, least, most int) []Key {
	keys := make([]Key, 0, max(most-least+2, 0))
	for n := least; n <= most; n++ {
		keys = append(keys, k.Key(h, n))
	}
	return keys
}

// Longest returns the cached value for the longest of h's prefixes, from least to
// most messages long, that has one, and that prefix's length; or zero.
func Longest[V any](cache *lru.Cache[Key, V], h *history.History, k Kind, least, most int) (value V, length int) {
	value, skipped, ok := cache.First(func(yield func(Key) bool) {
		for n := most; n >= max(least, 1) && yield(k.Key(h, n)); {
			n--
		}
	})
	if !ok {
		return value, 0
	}
	return value, most - skipped
}

// Address is where a record is kept and what opens it. It outlives the History.
type Address struct {
	Key         Key
	Length      int // of the prefix
	print, root history.Fingerprint
}

// Address is that of the record for the first n messages of h.
func (k Kind) Address(h *history.History, n int) Address {
	return Address{k.Key(h, n), n, *h.Prefix(n), *h.Root()}
}
