package store

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"abridge/compact"
	"abridge/internal/config"
	"abridge/internal/redistest"
)

const (
	patience = 30 * time.Second
	tick     = 5 * time.Millisecond
)

func TestMain(m *testing.M) {
	if url := os.Getenv(childURL); url != "" {
		writeUntilKilled(url)
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // or with -race each inspector waits a second
	// After failed dials go-redis sleeps for a second before it sees that it was closed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

// backends each start what they need and return their URL.
var backends = []struct {
	name   string
	start  func(testing.TB) string
	shared bool
}{
	{"memory", func(testing.TB) string { return "memory://" }, false},
	{"file", func(t testing.TB) string { return "file://" + t.TempDir() }, false},
	{"folder", func(t testing.TB) string { return "file://" + t.TempDir() + "/" + sharedFile }, true},
	{"redis", func(t testing.TB) string { return redistest.Start(t).URL }, true},
	{"tls", startTLS, true},
	{"cluster", func(t testing.TB) string { url, _ := startCluster(t); return url }, true},
	{"sentinel", func(t testing.TB) string { url, _ := startSentinel(t, redistest.Start(t)); return url }, true},
}

func settings(url string) config.Store {
	return config.Store{URL: url, TTL: time.Hour, MaxSize: 256 << 20}
}

func open(t testing.TB, cfg config.Store) Store {
	t.Helper()
	return openLogged(t, cfg, zap.NewNop())
}

func openObserved(t testing.TB, cfg config.Store) (Store, *observer.ObservedLogs) {
	t.Helper()
	core, logs := observer.New(zap.DebugLevel)
	return openLogged(t, cfg, zap.New(core)), logs
}

func openLogged(t testing.TB, cfg config.Store, log *zap.Logger) Store {
	t.Helper()
	opener := Open
	if strings.HasSuffix(cfg.URL, sharedFile) {
		opener = OpenShared
	}
	s, err := opener(cfg, log)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// key is the nth of a group. Like real keys, neighbours are far apart.
func key(group, n int) (k compact.Key) {
	binary.BigEndian.PutUint32(k[:], uint32(group)*2654435761)
	binary.BigEndian.PutUint64(k[compact.GroupSize:], uint64(n)*0x9e3779b97f4a7c15)
	return k
}

func keysOf(group, count int) []compact.Key {
	keys := make([]compact.Key, count)
	for i := range keys {
		keys[i] = key(group, i)
	}
	return keys
}

func value(seed, size int) []byte {
	v := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(v)
	return v
}

func get(t testing.TB, s Store, k compact.Key) []byte {
	t.Helper()
	values, err := s.Get(t.Context(), []compact.Key{k})
	require.NoError(t, err)
	return values[0]
}

func waitUntilGone(t *testing.T, s Store, k compact.Key) {
	t.Helper()
	require.Eventually(t, func() bool {
		values, err := s.Get(t.Context(), []compact.Key{k})
		return err == nil && values[0] == nil
	}, patience, tick)
}

func TestStores(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend.name, func(t *testing.T) {
			cfg := settings(backend.start(t))
			for name, test := range map[string]func(*testing.T, Store){
				"behaves like a map":          behavesLikeAMap,
				"finds a few among many keys": findsAFewAmongMany,
				"one of many adds wins":       oneAddWins,
				"a lease can be taken again":  leaseCanBeTakenAgain,
				"a write renews the ttl":      writeRenewsTTL,
			} {
				t.Run(name, func(t *testing.T) { test(t, open(t, cfg)) })
			}
			t.Run("a zero ttl is the store's", func(t *testing.T) {
				brief := cfg
				brief.TTL = 50 * time.Millisecond
				s := open(t, brief)
				require.NoError(t, s.Set(t.Context(), key(104, 0), value(0, 30), time.Hour))
				require.NoError(t, s.Set(t.Context(), key(104, 1), value(1, 30), 0))
				_, err := s.Add(t.Context(), key(104, 2), value(2, 30), 0)
				require.NoError(t, err)
				waitUntilGone(t, s, key(104, 1))
				waitUntilGone(t, s, key(104, 2))
				assert.NotNil(t, get(t, s, key(104, 0)))
			})
			t.Run("passes Ping while open", func(t *testing.T) {
				assert.Equal(t, backend.shared, open(t, cfg).Shared())
				assert.NoError(t, Ping(t.Context(), cfg))
			})
		})
	}
}

func behavesLikeAMap(t *testing.T, s Store) {
	rng := rand.New(rand.NewPCG(1, 2))
	model := map[compact.Key][]byte{}
	anyKey := func() compact.Key { return key(rng.IntN(5), rng.IntN(8)) }
	for i := range 300 {
		k, v := anyKey(), value(i, []int{30, 30, 200, 5000, 5000, 300_000}[rng.IntN(6)])
		switch rng.IntN(4) {
		case 0:
			require.NoError(t, s.Set(t.Context(), k, v, 0))
			model[k] = v
		case 1:
			existing, err := s.Add(t.Context(), k, v, 0)
			require.NoError(t, err)
			require.Equal(t, model[k], existing)
			if existing == nil {
				model[k] = v
			}
		case 2:
			require.NoError(t, s.Delete(t.Context(), k))
			delete(model, k)
		case 3:
			keys := make([]compact.Key, rng.IntN(12))
			for j := range keys {
				keys[j] = anyKey()
			}
			values, err := s.Get(t.Context(), keys)
			require.NoError(t, err)
			require.Len(t, values, len(keys))
			for j, k := range keys {
				require.Equal(t, model[k], values[j])
			}
		}
	}
}

func findsAFewAmongMany(t *testing.T, s Store) {
	keys := append(keysOf(100, 20_000), key(105, 0))
	want := make([][]byte, len(keys))
	for _, i := range []int{0, 777, 19_999, 20_000} {
		want[i] = value(i, 100)
		require.NoError(t, s.Set(t.Context(), keys[i], want[i], 0))
	}
	got, err := s.Get(t.Context(), keys)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func oneAddWins(t *testing.T, s Store) {
	existing := make([][]byte, 16)
	var wg sync.WaitGroup
	for i := range existing {
		wg.Go(func() {
			var err error
			existing[i], err = s.Add(t.Context(), key(101, 0), value(i, 30), 0)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	stored := get(t, s, key(101, 0))
	require.NotNil(t, stored)
	for i := range existing {
		if bytes.Equal(stored, value(i, 30)) {
			assert.Nil(t, existing[i])
		} else {
			assert.Equal(t, stored, existing[i])
		}
	}
}

func leaseCanBeTakenAgain(t *testing.T, s Store) {
	_, err := s.Add(t.Context(), key(102, 0), value(1, 30), 50*time.Millisecond)
	require.NoError(t, err)
	// Neither these failed adds nor their longer ttl may extend the lease.
	require.Eventually(t, func() bool {
		existing, err := s.Add(t.Context(), key(102, 0), value(2, 30), time.Hour)
		return err == nil && existing == nil
	}, patience, tick)
	assert.Equal(t, value(2, 30), get(t, s, key(102, 0)))
}

func writeRenewsTTL(t *testing.T, s Store) {
	const brief = 50 * time.Millisecond
	require.NoError(t, s.Set(t.Context(), key(103, 0), value(0, 30), brief))
	require.NoError(t, s.Set(t.Context(), key(103, 0), value(0, 30), 0))
	require.NoError(t, s.Set(t.Context(), key(103, 1), value(1, 30), brief))
	waitUntilGone(t, s, key(103, 1))
	assert.NotNil(t, get(t, s, key(103, 0)))
}

func TestMemoryStaysWithinMaxSize(t *testing.T) {
	s := open(t, config.Store{URL: "memory://", TTL: time.Hour, MaxSize: 1 << 20})
	keys := keysOf(0, 1000)
	for i, k := range keys {
		require.NoError(t, s.Set(t.Context(), k, value(i, 10_000), 0))
	}
	values, err := s.Get(t.Context(), keys)
	require.NoError(t, err)
	held := len(bytes.Join(values, nil))
	assert.LessOrEqual(t, held, 1<<20)
	assert.Greater(t, held, 1<<19)
}

func TestBadSettingsNameTheCauseButNoPassword(t *testing.T) {
	for cfg, want := range map[config.Store]string{
		{URL: "memory://", MaxSize: 1 << 20}:                  "store.ttl",
		{URL: "memory://", TTL: time.Hour, MaxSize: 100}:      "store.max_size",
		settings("postgres://u:hunter2@127.0.0.1"):            `"postgres://127.0.0.1" must start with`,
		settings("memory"):                                    `"memory" must start with`,
		settings("redis://"):                                  "not a valid Redis URL",
		settings("redis://u:hunter2%@127.0.0.1"):              "percent-encode",
		settings("redis://u:1/hunter2@127.0.0.1"):             "percent-encode",
		settings("redis://u:1?hunter2@127.0.0.1"):             "percent-encode",
		settings("redis://u:1#hunter2@127.0.0.1"):             "percent-encode",
		settings("redis+cluster://:hunter2@127.0.0.1/3"):      "database number",
		settings("redis+sentinel://:hunter2@127.0.0.1"):       "master_name",
		settings("redis://:hunter2@127.0.0.1?ca_file=x"):      "needs TLS",
		settings("rediss://:hunter2@127.0.0.1?ca_file=none"):  "read ca_file",
		settings("valkeys://127.0.0.1?ca_file=store_test.go"): "no PEM certificate",
	} {
		_, openErr := Open(cfg, zap.NewNop())
		for _, err := range []error{openErr, Ping(t.Context(), cfg)} {
			require.ErrorContains(t, err, want, cfg.URL)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
