package store

import (
	"cmp"
	"context"
	"time"

	"github.com/maypok86/otter/v2"

	"abridge/compact"
	"abridge/internal/config"
)

// entryOverhead is about what the cache spends on a record beside its value.
const entryOverhead = 160

type memoryStore struct {
	cache *otter.Cache[compact.Key, memoryRecord]
}

type memoryRecord struct {
	value []byte
	ttl   time.Duration
}

func openMemory(cfg config.Store) Store {
	return memoryStore{otter.Must(&otter.Options[compact.Key, memoryRecord]{
		MaximumWeight: uint64(cfg.MaxSize),
		Weigher: func(_ compact.Key, r memoryRecord) uint32 {
			return uint32(cap(r.value) + entryOverhead)
		},
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[compact.Key, memoryRecord]) time.Duration {
			return cmp.Or(e.Value.ttl, cfg.TTL)
		}),
	})}
}

func (s memoryStore) Get(_ context.Context, keys []compact.Key) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for i, key := range keys {
		record, _ := s.cache.GetIfPresent(key)
		values[i] = record.value
	}
	return values, nil
}

func (s memoryStore) Add(_ context.Context, key compact.Key, value []byte, ttl time.Duration) ([]byte, error) {
	if existing, added := s.cache.SetIfAbsent(key, memoryRecord{value, ttl}); !added {
		return existing.value, nil
	}
	return nil, nil
}

func (s memoryStore) Set(_ context.Context, key compact.Key, value []byte, ttl time.Duration) error {
	s.cache.Set(key, memoryRecord{value, ttl})
	return nil
}

func (s memoryStore) Delete(_ context.Context, key compact.Key) error {
	s.cache.Invalidate(key)
	return nil
}

func (memoryStore) Shared() bool { return false }

func (s memoryStore) Close() error {
	s.cache.StopAllGoroutines()
	return nil
}
