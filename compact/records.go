package compact

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"sync/atomic"
	"time"
)

// formatVersion is the first byte of every stored record. After it come a nonce
// and the record's JSON under AES-256-GCM. A change to that, to the JSON or to
// fingerprints needs a new version, and code that still opens this one.
const formatVersion = 1

// table keeps one kind of record, each for a prefix of a history: in memory,
// and sealed in the store, so that only a request with that prefix can open it.
type table[V any] struct {
	kind   kind
	memory *cache[*record[V]]
	store  Store // nil for memory alone
	ttl    time.Duration
}

type record[V any] struct {
	value  V
	key    Key
	length int // of the prefix
	stored atomic.Bool
}

// address is where a record is kept and what opens it. It outlives the History.
type address struct {
	key         Key
	length      int
	print, root fingerprint
}

func (t *table[V]) address(h *History, length int) address {
	return address{h.key(t.kind, length), length, *h.print(length), h.root}
}

// remember keeps a value of about size bytes in memory only.
func (t *table[V]) remember(key Key, length int, value V, size int) *record[V] {
	r := &record[V]{value: value, key: key, length: length}
	t.memory.put(key, r, size, t.ttl)
	return r
}

// longest returns what memory has for the longest prefix from least to most turns long, or nil.
func (t *table[V]) longest(h *History, least, most int) *record[V] {
	r, _ := t.memory.longest(h, t.kind, least, most)
	return r
}

// fetch is longest, but asks the store.
func (t *table[V]) fetch(ctx context.Context, h *History, least, most int) (*record[V], error) {
	if t.store == nil || least > most {
		return nil, nil
	}
	values, err := t.store.Get(ctx, h.keys(t.kind, least, most))
	return t.adoptLongest(h, least, values), err
}

// adoptLongest opens the last of the store's values for the prefixes from least on.
func (t *table[V]) adoptLongest(h *History, least int, values [][]byte) *record[V] {
	for i := len(values) - 1; i >= 0; i-- {
		if values[i] == nil {
			continue
		}
		if r := t.adopt(t.address(h, least+i), values[i]); r != nil {
			return r
		}
	}
	return nil
}

// adopt opens a stored record and remembers it. One that does not open is as good as none.
func (t *table[V]) adopt(at address, sealed []byte) *record[V] {
	if len(sealed) == 0 || sealed[0] != formatVersion {
		return nil
	}
	plain, err := at.cipher().Open(nil, nil, sealed[1:], at.key[:])
	var value V
	if err != nil || json.Unmarshal(plain, &value) != nil {
		return nil
	}
	r := t.remember(at.key, at.length, value, len(plain))
	r.stored.Store(true)
	return r
}

// add stores r unless the store has a record at its address, and returns the one that stands.
func (t *table[V]) add(ctx context.Context, at address, r *record[V]) (*record[V], error) {
	if t.store == nil {
		return r, nil
	}
	existing, err := t.store.Add(ctx, at.key, t.seal(at, r.value), t.ttl)
	if err != nil {
		return r, err
	}
	if existing == nil {
		r.stored.Store(true)
		return r, nil
	}
	if winner := t.adopt(at, existing); winner != nil {
		return winner, nil
	}
	return r, t.set(ctx, at, r)
}

// set stores r in place of any record at its address.
func (t *table[V]) set(ctx context.Context, at address, r *record[V]) error {
	if t.store == nil {
		return nil
	}
	err := t.store.Set(ctx, at.key, t.seal(at, r.value), t.ttl)
	r.stored.Store(err == nil)
	return err
}

func (t *table[V]) seal(at address, value V) []byte {
	plain, _ := json.Marshal(value) // records hold only text and finite numbers
	return at.cipher().Seal([]byte{formatVersion}, nil, plain, at.key[:])
}

func (at address) cipher() cipher.AEAD {
	// Neither fails for a key of 32 bytes.
	secret := at.print.extend("secret", string(at.root[:]))
	block, _ := aes.NewCipher(secret[:])
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}
