package record

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
)

// version is the first byte of a stored record of this kind. After it come a nonce and the
// record's JSON under AES-256-GCM. A field may be added if a record is sound both without
// it and where it is ignored. Any other change needs a new kind, with a new version: an
// older replica goes on using the kinds that it knows, and writes over what it cannot open there.
func (k Kind) version() byte {
	if k == Checkpoint || k == Overlay || k == Likeness {
		return 2
	}
	return 1
}

func seal[V any](at Address, value V) []byte {
	plain, _ := json.Marshal(value) // records hold only text and finite numbers
	return at.cipher().Seal([]byte{at.Key.Kind().version()}, nil, plain, at.Key[:])
}

// open returns a record's value and about its size. One that does not open is as good as none.
func open[V any](at Address, sealed []byte) (value V, size int, ok bool) {
	if len(sealed) == 0 || sealed[0] != at.Key.Kind().version() {
		return value, 0, false
	}
	plain, err := at.cipher().Open(nil, nil, sealed[1:], at.Key[:])
	ok = err == nil && json.Unmarshal(plain, &value) == nil
	return value, len(plain), ok
}

func (at Address) cipher() cipher.AEAD {
	// Neither fails for a key of 32 bytes.
	secret := at.print.Extend("secret", string(at.root[:]))
	block, _ := aes.NewCipher(secret[:])
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}
