package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/bbolt"

	"abridge/compact"
)

// layoutVersion numbers this arrangement of buckets:
//
//	meta   "layout" -> the version, in decimal
//	index  key -> sequence number
//	log    sequence number -> record
//
// The log is in order of writing, so the oldest records are at its front,
// and a miss reads only the small index.
const layoutVersion = 1

var (
	metaBucket  = []byte("meta")
	indexBucket = []byte("index")
	logBucket   = []byte("log")
	buckets     = [][]byte{metaBucket, indexBucket, logBucket}
	layoutKey   = []byte("layout")
)

var (
	errChecksum = damaged("a record fails its checksum")
	errIndex    = damaged("its index does not match its records")
)

func isEmpty(tx *bbolt.Tx) bool {
	first, _ := tx.Cursor().First()
	return first == nil
}

func checkLayout(tx *bbolt.Tx) error {
	if isEmpty(tx) {
		return nil
	}
	var version int
	if meta := tx.Bucket(metaBucket); meta != nil {
		version, _ = strconv.Atoi(string(meta.Get(layoutKey)))
	}
	if version > layoutVersion {
		return fmt.Errorf("it has layout version %d and this abridge reads version %d; upgrade abridge or set store.url to another file", version, layoutVersion)
	}
	var ours, others int
	_ = tx.ForEach(func(name []byte, b *bbolt.Bucket) error { // fails only if this function does
		switch {
		case b == nil:
		case slices.ContainsFunc(buckets, func(our []byte) bool { return bytes.Equal(our, name) }):
			ours++
		default:
			others++
		}
		return nil
	})
	switch {
	case version == layoutVersion && ours == len(buckets):
		return nil
	case version == layoutVersion, // a bucket is gone
		tx.Bucket(indexBucket) != nil && tx.Bucket(logBucket) != nil && ours+others == len(buckets), // the version is gone
		others == 0 && <-tx.Check() != nil: // the list of buckets is cut or overwritten
		return damaged("part of its layout is missing")
	}
	return errForeign
}

func countKeys(cursor *bbolt.Cursor) (n int) {
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		n++
	}
	return n
}

func createLayout(tx *bbolt.Tx) error {
	for _, name := range buckets {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(layoutKey, []byte(strconv.Itoa(layoutVersion)))
}

// record is a CRC-32 of the rest, the time of writing and the ttl in nanoseconds
// (zero for the store's), the key and the value. Numbers are big-endian.
type record []byte

const (
	writtenAt = 4
	ttlAt     = writtenAt + 8
	keyAt     = ttlAt + 8
	valueAt   = keyAt + len(compact.Key{})
)

func newRecord(key compact.Key, value []byte, ttl time.Duration) record {
	r := make(record, valueAt+len(value))
	binary.BigEndian.PutUint64(r[writtenAt:], uint64(time.Now().UnixNano()))
	binary.BigEndian.PutUint64(r[ttlAt:], uint64(ttl))
	copy(r[keyAt:], key[:])
	copy(r[valueAt:], value)
	binary.BigEndian.PutUint32(r, crc32.ChecksumIEEE(r[writtenAt:]))
	return r
}

func (r record) key() []byte { return r[keyAt:valueAt] }

func (r record) intact() bool {
	return len(r) >= valueAt && binary.BigEndian.Uint32(r) == crc32.ChecksumIEEE(r[writtenAt:])
}

// table is the records as one transaction sees them.
type table struct {
	index, log *bbolt.Bucket
	ttl        time.Duration
}

func newTable(tx *bbolt.Tx, ttl time.Duration) table {
	t := table{tx.Bucket(indexBucket), tx.Bucket(logBucket), ttl}
	t.log.FillPercent = 1 // it only grows at its end
	return t
}

func (t table) expired(r record) bool { return r.expired(t.ttl) }

// expired takes the store's ttl for a record that has none of its own.
func (r record) expired(ttl time.Duration) bool {
	written := time.Unix(0, int64(binary.BigEndian.Uint64(r[writtenAt:])))
	return time.Since(written) >= cmp.Or(time.Duration(binary.BigEndian.Uint64(r[ttlAt:])), ttl)
}

// value copies out the live value that an index entry points to. seq may be nil.
func (t table) value(key, seq []byte) ([]byte, error) {
	if seq == nil {
		return nil, nil
	}
	r := record(t.log.Get(seq))
	if !r.intact() || !bytes.Equal(r.key(), key) {
		return nil, errChecksum
	}
	if t.expired(r) {
		return nil, nil
	}
	return bytes.Clone(r[valueAt:]), nil
}

func (t table) get(keys []compact.Key) (values [][]byte, err error) {
	values = make([][]byte, len(keys))
	cursor := t.index.Cursor()
	seqs := map[compact.Key][]byte{}
	for start, run := range runs(keys) {
		// A group mostly holds far fewer keys than are asked for, so list it instead of seeking each.
		clear(seqs)
		prefix := run[0][:compact.GroupSize]
		for k, seq := cursor.Seek(prefix); bytes.HasPrefix(k, prefix) && len(seqs) <= len(run); k, seq = cursor.Next() {
			seqs[compact.Key(k)] = seq
		}
		for i := range run {
			seq := seqs[run[i]]
			if len(seqs) > len(run) { // the list is partial
				seq = t.index.Get(run[i][:])
			}
			if values[start+i], err = t.value(run[i][:], seq); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// check proves that each record is intact, and that the index points to each and to nothing else.
func (t table) check() error {
	count := 0
	cursor := t.log.Cursor()
	for seq, r := cursor.First(); seq != nil; seq, r = cursor.Next() {
		if !record(r).intact() {
			return errChecksum
		}
		if !bytes.Equal(seq, t.index.Get(record(r).key())) {
			return errIndex
		}
		count++
	}
	if count != countKeys(t.index.Cursor()) {
		return errIndex
	}
	return nil
}

func (t table) put(r record) error {
	if err := t.delete(r.key()); err != nil {
		return err
	}
	n, err := t.log.NextSequence()
	if err != nil {
		return err
	}
	seq := binary.BigEndian.AppendUint64(nil, n)
	if err := t.log.Put(seq, r); err != nil {
		return err
	}
	return t.index.Put(r.key(), seq)
}

func (t table) delete(key []byte) error {
	seq := t.index.Get(key)
	if seq == nil {
		return nil
	}
	if err := t.log.Delete(seq); err != nil {
		return err
	}
	return t.index.Delete(key)
}

var errNothingToDrop = errors.New("nothing to drop")

// dropOldest removes records from the front until their cost reaches budget.
func (t table) dropOldest(budget int, onlyExpired bool) error {
	var seqs, keys [][]byte
	cursor := t.log.Cursor()
	for seq, r := cursor.First(); seq != nil && budget > 0; seq, r = cursor.Next() {
		if !record(r).intact() {
			return errChecksum
		}
		if onlyExpired && !t.expired(r) {
			break
		}
		seqs, keys = append(seqs, seq), append(keys, record(r).key())
		budget -= cost(r)
	}
	if len(seqs) == 0 {
		return errNothingToDrop
	}
	for i, seq := range seqs {
		if err := cmp.Or(t.log.Delete(seq), t.index.Delete(keys[i])); err != nil {
			return err
		}
	}
	return nil
}

// cost is about the free space that writing or dropping r takes: itself and a copy of an index page.
func cost(r record) int { return len(r) + 4096 }
