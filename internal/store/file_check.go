package store

import (
	"context"
	"encoding/binary"
	"math"
	"os"
	"slices"

	"go.etcd.io/bbolt"
)

// bbolt trusts its pages: a loop among them overflows the stack and a wild length
// exhausts memory, and Go recovers from neither. Its own Tx.Check has the same
// weakness, so this file reads the pages directly.
//
// A page starts with its id (8 bytes), kind (2), element count (2) and the number
// of further pages that it spans (4). Elements of 16 bytes follow.
const (
	headerSize  = 16
	elementSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10

	metaRoot     = 32 // offsets in a meta page
	metaFreelist = 48
	bucketHeader = 16
)

var native = binary.NativeEndian

type page []byte

func (p page) kind() uint16 { return native.Uint16(p[8:]) }
func (p page) count() int   { return int(native.Uint16(p[10:])) }

// element returns a branch element's child id or a leaf element's value,
// and panics if the element points outside p.
func (p page) element(i int) []byte {
	e := p[headerSize+i*elementSize : len(p) : len(p)]
	field := func(n int) uint64 { return uint64(native.Uint32(e[4*n:])) }
	if p.kind() == branchPage {
		_ = e[field(0)+field(1)-1]
		return e[8:16]
	}
	return e[field(1)+field(2):][:field(3)]
}

// pageCheck proves that each page is whole and has one owner. Run it under guard.
// It reads with system calls, since mapped pages would count as the process's memory.
type pageCheck struct {
	path     string
	pageSize int
	owned    []bool
	unread   []uint64 // leaves
	buf      []byte
}

// checkBranches checks all but the leaves, which makes reading safe.
func checkBranches(tx *bbolt.Tx) (*pageCheck, error) {
	c := &pageCheck{path: tx.DB().Path(), pageSize: tx.DB().Info().PageSize}
	return c, c.withFile(func(f *os.File) error {
		if _, err := f.ReadAt(make([]byte, 1), tx.Size()-1); err != nil {
			return damaged("cut short")
		}
		c.owned = make([]bool, tx.Size()/int64(c.pageSize))
		c.owned[0], c.owned[1] = true, true
		meta := make([]byte, metaFreelist+8)
		if _, err := f.ReadAt(meta, int64(tx.ID()%2*c.pageSize)); err != nil {
			return err
		}
		if err := c.freelist(f, native.Uint64(meta[metaFreelist:])); err != nil {
			return err
		}
		return c.buckets(f, native.Uint64(meta[metaRoot:]))
	})
}

// leaves finishes the check, which makes writing safe. It reads nearly the whole file.
func (c *pageCheck) leaves(ctx context.Context) error {
	slices.Sort(c.unread)
	return c.withFile(func(f *os.File) error {
		for _, id := range c.unread {
			if _, err := c.read(f, id, leafPage); err != nil {
				return err
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		return nil
	})
}

func (c *pageCheck) withFile(fn func(*os.File) error) error {
	f, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return fn(f)
}

func (c *pageCheck) freelist(f *os.File, id uint64) error {
	p, err := c.read(f, id, freelistPage)
	if err != nil {
		return err
	}
	count, ids := uint64(p.count()), p[headerSize:]
	if count == math.MaxUint16 { // the real count comes first
		count, ids = native.Uint64(ids), ids[8:]
	}
	for i := range count {
		if err := c.own(native.Uint64(ids[8*i:])); err != nil {
			return err
		}
	}
	return nil
}

func (c *pageCheck) buckets(f *os.File, root uint64) error {
	p, err := c.read(f, root, leafPage)
	if err != nil {
		return err
	}
	p = slices.Clone(p)
	for i := range p.count() {
		bucket := p.element(i)
		if id := native.Uint64(bucket); id != 0 {
			err = c.tree(f, id)
		} else {
			err = page(bucket[bucketHeader:]).check(root, leafPage) // a small bucket lies inline
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tree descends a level at a time. All leaves are on the last level.
func (c *pageCheck) tree(f *os.File, root uint64) error {
	for level := []uint64{root}; ; {
		first := make(page, headerSize)
		if _, err := f.ReadAt(first, int64(level[0])*int64(c.pageSize)); err == nil && first.kind() == leafPage {
			c.unread = append(c.unread, level...)
			return nil
		}
		var next []uint64
		for _, id := range level {
			p, err := c.read(f, id, branchPage)
			if err != nil {
				return err
			}
			for i := range p.count() {
				child := native.Uint64(p.element(i))
				if child >= uint64(len(c.owned)) || c.owned[child] {
					return damaged("page %d", id)
				}
				next = append(next, child)
			}
		}
		level = next
	}
}

// read returns a checked page, which is valid until the next read.
func (c *pageCheck) read(f *os.File, id uint64, kind uint16) (page, error) {
	c.buf = c.buf[:0]
	for span := uint64(1); span > 0; {
		start := len(c.buf)
		next := id + uint64(start/c.pageSize)
		for i := range span {
			if err := c.own(next + i); err != nil {
				return nil, err
			}
		}
		size := int(span) * c.pageSize
		c.buf = slices.Grow(c.buf, size)[:start+size]
		if _, err := f.ReadAt(c.buf[start:], int64(next)*int64(c.pageSize)); err != nil {
			return nil, err
		}
		if native.Uint64(c.buf) != id {
			return nil, damaged("page %d", id)
		}
		span = 1 + uint64(native.Uint32(c.buf[12:])) - uint64(len(c.buf)/c.pageSize)
	}
	return c.buf, page(c.buf).check(id, kind)
}

func (c *pageCheck) own(id uint64) error {
	if id >= uint64(len(c.owned)) || c.owned[id] {
		return damaged("page %d", id)
	}
	c.owned[id] = true
	return nil
}

func (p page) check(id uint64, kind uint16) error {
	if p.kind() != kind {
		return damaged("page %d", id)
	}
	if kind != freelistPage {
		for i := range p.count() {
			p.element(i)
		}
	}
	return nil
}
