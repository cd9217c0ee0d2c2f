package store

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"abridge/compact"
	"abridge/internal/config"
)

// folderStore keeps each record in a file, GROUP/KEY, that appears whole or not at all.
// It takes no lock, so any number of processes can share it.
type folderStore struct {
	path    string
	ttl     time.Duration
	maxSize int64

	unswept  atomic.Int64 // bytes written since the last sweep
	closing  sync.Mutex   // orders the start of a sweep and Close
	life     context.Context
	end      context.CancelFunc
	sweeping sync.WaitGroup
}

// OpenShared is Open for processes that come and go side by side. In place of a file,
// which only one can hold, it uses a folder beside that: NAME-run for NAME.db.
func OpenShared(cfg config.Store, log *zap.Logger) (Store, error) {
	if cfg.Validate() != nil || cfg.Scheme() != "file" {
		return Open(cfg, log)
	}
	path, err := filePath(cfg.URL)
	if err != nil {
		return nil, err
	}
	s := &folderStore{path: strings.TrimSuffix(path, ".db") + "-run", ttl: cfg.TTL, maxSize: int64(cfg.MaxSize)}
	if err := os.MkdirAll(s.path, 0o700); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.startSweep()
	return s, nil
}

func (s *folderStore) folderOf(key compact.Key) string {
	return filepath.Join(s.path, hex.EncodeToString(key[:compact.GroupSize]))
}

func (s *folderStore) fileOf(key compact.Key) string {
	return filepath.Join(s.folderOf(key), hex.EncodeToString(key[:]))
}

func (s *folderStore) Get(_ context.Context, keys []compact.Key) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for start, run := range runs(keys) {
		// Nearly all keys miss, and one listing shows which.
		entries, err := os.ReadDir(s.folderOf(run[0]))
		if err = unlessMissing(err); err != nil {
			return nil, err
		}
		for i, key := range run {
			if _, found := slices.BinarySearchFunc(entries, hex.EncodeToString(key[:]), byName); found {
				if values[start+i], err = s.read(key); err != nil {
					return nil, err
				}
			}
		}
	}
	return values, nil
}

func byName(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) }

// read returns nil for a record that is missing, expired, or torn by a power cut.
func (s *folderStore) read(key compact.Key) ([]byte, error) {
	content, err := os.ReadFile(s.fileOf(key))
	if r := record(content); err == nil && r.intact() && !r.expired(s.ttl) {
		return r[valueAt:], nil
	}
	return nil, unlessMissing(err)
}

// Add may let two writers through if they both find an expired record.
func (s *folderStore) Add(_ context.Context, key compact.Key, value []byte, ttl time.Duration) (existing []byte, err error) {
	err = s.write(key, value, ttl, func(draft, file string) error {
		if os.Link(draft, file) == nil {
			return nil
		}
		if existing, err = s.read(key); existing != nil || err != nil {
			return err
		}
		return os.Rename(draft, file) // also for a file system without links
	})
	return existing, err
}

func (s *folderStore) Set(_ context.Context, key compact.Key, value []byte, ttl time.Duration) error {
	return s.write(key, value, ttl, os.Rename)
}

// write makes a draft of a record's file, for publish to put in its place.
func (s *folderStore) write(key compact.Key, value []byte, ttl time.Duration, publish func(draft, file string) error) error {
	if err := os.MkdirAll(s.folderOf(key), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(s.folderOf(key), "draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // it is gone if it was renamed, and is otherwise swept
	size, err := draft.Write(newRecord(key, value, ttl))
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	if s.unswept.Add(onDisk(int64(size))) > s.maxSize/spareShare {
		defer s.startSweep()
	}
	return publish(draft.Name(), s.fileOf(key))
}

func (s *folderStore) Delete(_ context.Context, key compact.Key) error {
	return unlessMissing(os.Remove(s.fileOf(key)))
}

func (*folderStore) Shared() bool { return true }

func (s *folderStore) Close() error {
	s.closing.Lock()
	defer s.closing.Unlock()
	s.end()
	s.sweeping.Wait()
	return nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
