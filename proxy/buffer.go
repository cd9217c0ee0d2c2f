package proxy

import (
	"errors"
	"io"
	"math/bits"
	"sync"
)

// Buffers of up to 2^largestPooled bytes are reused, by power of two: clearing
// fresh memory for a long chat costs as much as relaying it.
const smallestPooled, largestPooled = 12, 23

var pools [largestPooled + 1]sync.Pool

type buffer struct{ bytes []byte }

// takeBuffer returns an empty buffer with room for size bytes.
func takeBuffer(size int) *buffer {
	class := max(bits.Len(uint(max(size, 1)-1)), smallestPooled)
	if class > largestPooled {
		return &buffer{make([]byte, 0, size)}
	}
	if b, ok := pools[class].Get().(*buffer); ok {
		return b
	}
	return &buffer{make([]byte, 0, 1<<class)}
}

// free ends all use of the buffer's bytes.
func (b *buffer) free() {
	if class := bits.Len(uint(cap(b.bytes) - 1)); class <= largestPooled {
		b.bytes = b.bytes[:0]
		pools[class].Put(b)
	}
}

// grow makes room for size bytes in all.
func (b *buffer) grow(size int) {
	if size > cap(b.bytes) {
		other := takeBuffer(size)
		b.bytes, other.bytes = append(other.bytes, b.bytes...), b.bytes
		other.free()
	}
}

// readOnce appends what one Read gives, after making room if there is none.
func (b *buffer) readOnce(from io.Reader) error {
	if len(b.bytes) == cap(b.bytes) {
		b.grow(2 * cap(b.bytes))
	}
	n, err := from.Read(b.bytes[len(b.bytes):cap(b.bytes)])
	b.bytes = b.bytes[:len(b.bytes)+n]
	return err
}

// readUpTo reads until the end, or until the buffer holds more than limit, and reports which.
func (b *buffer) readUpTo(from io.Reader, limit int) (whole bool, err error) {
	for len(b.bytes) <= limit {
		if err := b.readOnce(from); errors.Is(err, io.EOF) {
			return len(b.bytes) <= limit, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}
