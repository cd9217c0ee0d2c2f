package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
	"go.uber.org/zap"

	"abridge/compact"
	"abridge/internal/config"
)

const (
	// diskWait is how long a caller waits for a write. One that is queued still lands later.
	diskWait = 2 * time.Second
	// A file with more leaves than this has them checked after Open has returned.
	maxLeavesAtOpen = 2048
)

var errSlowDisk = errors.New("the disk is not keeping up")

type fileStore struct {
	db      *bbolt.DB
	path    string
	ttl     time.Duration
	maxSize int
	log     *zap.Logger

	writes  chan *write
	stopped chan struct{} // the writer has returned

	// life ends at Close or at the first sign of damage. Its cause is what calls then return.
	life     context.Context
	end      context.CancelCauseFunc
	failOnce sync.Once
	// A panic can leave bbolt's locks held, so nothing may wait for bbolt after one.
	panicked chan struct{}
	hasPanic atomic.Bool
}

func openFile(cfg config.Store, log *zap.Logger) (Store, error) {
	path, err := filePath(cfg.URL)
	if err != nil {
		return nil, err
	}
	s := &fileStore{
		path: path, ttl: cfg.TTL, maxSize: int(cfg.MaxSize), log: log,
		writes: make(chan *write, 256), stopped: make(chan struct{}), panicked: make(chan struct{}),
	}
	unfinished, err := s.open()
	if err != nil {
		return nil, fileError(path, err)
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	go s.runWriter(unfinished)
	return s, nil
}

// open returns the part of the check that has yet to run before the first write, if any.
func (s *fileStore) open() (unfinished *pageCheck, err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	err = inspect(s.path, func(check *pageCheck) error {
		if len(check.unread) <= maxLeavesAtOpen {
			return check.leaves(context.Background())
		}
		unfinished = check
		return nil
	})
	if err != nil {
		return nil, err
	}
	if s.db, err = openBolt(s.path, false); err != nil {
		return nil, err
	}
	s.db.AllocSize = s.maxSize / 64
	var empty bool
	if err = s.db.View(func(tx *bbolt.Tx) error { empty = isEmpty(tx); return nil }); empty {
		err = s.db.Update(createLayout)
	}
	if err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return unfinished, nil
}

// try runs fn unless the store has ended, and ends the store if fn meets damage.
func (s *fileStore) try(fn func() error) error {
	if err := context.Cause(s.life); err != nil {
		return err
	}
	err := guard(fn)
	if err == nil {
		return nil
	}
	err = fileError(s.path, err)
	if errors.Is(err, errDamaged) {
		s.fail(err)
	}
	if errors.Is(err, errPanic) && !s.hasPanic.Swap(true) {
		close(s.panicked)
	}
	return err
}

// fail ends the store, with one log line.
func (s *fileStore) fail(err error) {
	s.failOnce.Do(func() {
		if s.life.Err() == nil {
			s.log.Error("store stopped; chats go on from memory", zap.Error(err))
		}
		s.end(err)
	})
}

func (s *fileStore) Get(_ context.Context, keys []compact.Key) ([][]byte, error) {
	var values [][]byte
	done := make(chan error, 1)
	go func() {
		done <- s.try(func() error {
			return s.db.View(func(tx *bbolt.Tx) (err error) {
				values, err = newTable(tx, s.ttl).get(keys)
				return err
			})
		})
	}()
	select {
	case err := <-done:
		return values, err
	case <-s.panicked:
		return nil, context.Cause(s.life)
	}
}

func (s *fileStore) Add(ctx context.Context, key compact.Key, value []byte, ttl time.Duration) ([]byte, error) {
	r := newRecord(key, value, ttl)
	var existing []byte
	err := s.submit(ctx, r, func(t table) (err error) {
		if existing, err = t.value(r.key(), t.index.Get(r.key())); existing != nil || err != nil {
			return err
		}
		return t.put(r)
	})
	if err != nil {
		return nil, err
	}
	return existing, nil
}

func (s *fileStore) Set(ctx context.Context, key compact.Key, value []byte, ttl time.Duration) error {
	r := newRecord(key, value, ttl)
	return s.submit(ctx, r, func(t table) error { return t.put(r) })
}

func (s *fileStore) Delete(ctx context.Context, key compact.Key) error {
	return s.submit(ctx, nil, func(t table) error { return t.delete(key[:]) })
}

// submit has the writer run apply, which adds at most r, and waits until that is on disk.
func (s *fileStore) submit(ctx context.Context, r record, apply func(table) error) error {
	if len(r) > s.maxSize/4 {
		return fmt.Errorf("a record of %d bytes is over a quarter of store.max_size", len(r))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, diskWait, errSlowDisk)
	defer cancel()
	w := &write{apply: apply, cost: cost(r), done: make(chan error, 1)}
	for queue := s.writes; ; {
		select {
		case queue <- w:
			queue = nil
		case err := <-w.done:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.life.Done():
			return context.Cause(s.life)
		}
	}
}

func (*fileStore) Shared() bool { return false }

// Close leaves a file on which bbolt panicked open until the process exits.
func (s *fileStore) Close() error {
	s.end(errClosed)
	select {
	case <-s.stopped:
	case <-s.panicked:
	}
	if s.hasPanic.Load() {
		return nil
	}
	return s.db.Close()
}
