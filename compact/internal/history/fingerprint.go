package history

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"abridge/internal/nocopy"
)

// Fingerprint identifies a prefix of a history within one scope. Half of it
// makes the key that records are found by; only the whole opens them.
//
// How it is computed is part of the stored format.
type Fingerprint [sha256.Size]byte

// Extend hashes parts after f, each with its length, so that no two lists collide.
func (f Fingerprint) Extend(parts ...string) (next Fingerprint) {
	digest := sha256.New()
	digest.Write(f[:])
	var length [8]byte
	for _, part := range parts {
		binary.BigEndian.PutUint64(length[:], uint64(len(part)))
		digest.Write(length[:])
		digest.Write(nocopy.Bytes(part))
	}
	digest.Sum(next[:0])
	return next
}

// Short is enough of f to notice a change, and no secret.
func (f Fingerprint) Short() uint64 { return binary.BigEndian.Uint64(f[:]) }

// Scope is a caller's identity. Nothing made in one scope is used in another.
type Scope Fingerprint

// NewScope derives a scope from a caller's credentials and whatever else tells it apart.
func NewScope(parts ...string) Scope { return Scope(Fingerprint{}.Extend(parts...)) }

// LabelSize is how many of a scope's bytes its label shows.
const LabelSize = 6

// String labels the scope without revealing it.
func (s Scope) String() string { return hex.EncodeToString(s[:LabelSize]) }

// Scope is the caller's.
func (h *History) Scope() Scope { return h.scope }

// Root is the fingerprint of the scope and the model. The model is in no other,
// as a body may name it after its messages.
func (h *History) Root() *Fingerprint { return &h.root }

// Prefix is the fingerprint of the first n messages.
func (h *History) Prefix(n int) *Fingerprint {
	if n == 0 {
		return (*Fingerprint)(&h.scope)
	}
	return &h.messages[n-1].print
}

// Opening is a name for the conversation, derived from its first message.
func (h *History) Opening() string { return hex.EncodeToString(h.Prefix(min(h.Len(), 1))[:LabelSize]) }
