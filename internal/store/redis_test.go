package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"abridge/compact"
	"abridge/internal/redistest"
)

// spread returns keys of many groups, which reach every node of a cluster.
func spread() (keys []compact.Key) {
	for i := range 60 {
		keys = append(keys, key(i%20, i))
	}
	return keys
}

func waitUntilUp(t *testing.T, s Store) {
	t.Helper()
	require.Eventually(t, func() bool { return s.Set(t.Context(), key(0, 0), value(0, 30), 0) == nil }, patience, tick)
}

func waitUntilTripped(t *testing.T, s Store) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := s.Get(t.Context(), spread())
		return errors.Is(err, errUnavailable)
	}, patience, tick)
}

func stopProbes(s Store) {
	s.(*redisStore).breaker.stop()
	<-s.(*redisStore).breaker.stopped
}

// watchProbes gives s a breaker that reports to log, and returns a wait for the end of a probe.
func watchProbes(t *testing.T, s Store, log *zap.Logger) (awaitProbe func()) {
	stopProbes(s)
	r, ended := s.(*redisStore), make(chan struct{})
	ask := r.breaker.probe
	r.breaker = startBreaker(func(ctx context.Context) error {
		err := ask(ctx)
		select {
		case ended <- struct{}{}:
		default:
		}
		return err
	}, log)
	t.Cleanup(func() { stopProbes(s) })
	return func() {
		select {
		case <-ended:
		case <-time.After(patience):
			t.Fatal("Redis is not being probed")
		}
	}
}

func TestRedisOutageFailsCallsAtOnceUntilItEnds(t *testing.T) {
	for name, setUp := range map[string]func(*testing.T) (url string, begin, end func()){
		"down": func(t *testing.T) (string, func(), func()) {
			server := redistest.Start(t, "requirepass hunter2")
			return "valkey://:hunter2@" + server.Addr, server.Stop, server.Start
		},
		"hung": func(t *testing.T) (string, func(), func()) {
			server := redistest.Start(t)
			return server.URL, server.Pause, server.Resume
		},
		"slow": func(t *testing.T) (string, func(), func()) {
			l := startLink(t, redistest.Start(t))
			return l.url, func() { l.hold(math.MaxInt64, 100*time.Millisecond) }, func() { l.hold(0, 0) }
		},
		"one cluster node hung": func(t *testing.T) (string, func(), func()) {
			url, nodes := startCluster(t)
			return url, nodes[1].Pause, nodes[1].Resume
		},
	} {
		t.Run(name, func(t *testing.T) {
			url, begin, end := setUp(t)
			core, logs := observer.New(zap.DebugLevel)
			s := open(t, settings(url))
			awaitProbe := watchProbes(t, s, zap.New(core))
			waitUntilUp(t, s)
			begin()
			waitUntilTripped(t, s)
			require.Error(t, Ping(t.Context(), settings(url)))
			for range 2 { // a probe has been judged once the next one ends
				awaitProbe()
				require.ErrorIs(t, s.Delete(t.Context(), key(0, 0)), errUnavailable)
			}
			end()
			waitUntilUp(t, s)
			stopProbes(s)
			require.Equal(t, 2, logs.Len())
			assert.Contains(t, logs.All()[0].Message, "unavailable")
			assert.Contains(t, logs.All()[1].Message, "back")
			assert.NotContains(t, fmt.Sprint(logs.All()[0].ContextMap()), "hunter2")
		})
	}
}

func TestRedisMayStartAfterTheStore(t *testing.T) {
	server := redistest.Start(t)
	url, _ := startSentinel(t, server)
	server.Stop()
	stores := []Store{open(t, settings(server.URL)), open(t, settings(url))}
	for _, s := range stores {
		waitUntilTripped(t, s)
	}
	server.Start()
	for _, s := range stores {
		waitUntilUp(t, s)
	}
}

func TestRedisOneBadCallCostsNoOther(t *testing.T) {
	server := redistest.Start(t)
	l := startLink(t, server)
	s := open(t, settings(l.url))
	waitUntilUp(t, s)
	// With no probe to judge the server, only a call itself could shut others out.
	stopProbes(s)
	stillShares := func() {
		t.Helper()
		require.NotNil(t, get(t, s, key(0, 0)))
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Get(cancelled, spread())
	require.ErrorIs(t, err, context.Canceled)
	stillShares()

	l.hold(1, 2*callTimeout)
	_, err = s.Get(t.Context(), spread())
	require.Error(t, err)
	stillShares()

	l.hold(1, callTimeout)
	_, err = s.Get(t.Context(), keysOf(0, 20_000))
	require.NoError(t, err, "a large read has more time")

	require.NoError(t, admin(t, server).ConfigSet(t.Context(), "maxmemory", "1").Err())
	require.ErrorContains(t, s.Set(t.Context(), key(0, 1), value(1, 30), 0), "OOM")
	stillShares()
	assert.NoError(t, probe(t.Context(), s.(*redisStore).client), "a server that refuses writes is not down")
}

func TestRedisRefusesAWrongPasswordOrCertificate(t *testing.T) {
	url := startTLS(t)
	untrusted, _, _ := strings.Cut(url, "?")
	for url, want := range map[string]string{strings.Replace(url, "hunter2", "hunter3", 1): "WRONGPASS", untrusted: "certificate"} {
		err := Ping(t.Context(), settings(url))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter")
		s, logs := openObserved(t, settings(url))
		waitUntilTripped(t, s)
		require.NoError(t, s.Close())
		require.Equal(t, 1, logs.Len())
		assert.NotContains(t, fmt.Sprint(logs.All()[0].ContextMap()), "hunter")
	}
}

func TestRedisCallsAreOneRoundTrip(t *testing.T) {
	server := redistest.Start(t)
	l := startLink(t, server)
	s := open(t, settings(l.url))
	waitUntilUp(t, s)
	stopProbes(s) // so that none is counted
	assert.Nil(t, get(t, s, key(1, 1)), "a probe that was cut off took its connection along, and a new one begins with a greeting")

	l.hold(0, 0)
	_, err := s.Get(t.Context(), append(spread(), keysOf(0, 1000)...))
	require.NoError(t, err)
	_, err = s.Add(t.Context(), key(1, 1), value(1, 30), 0)
	require.NoError(t, err)
	assert.EqualValues(t, -2, l.delays.Load(), "one reply for each call")
	assert.Contains(t, admin(t, server).Keys(t.Context(), "*").Val(), "abridge:{9e3779b1}9e3779b97f4a7c15000000000000000000000000")
}

func TestClusterSendsEachGroupStraightToItsNode(t *testing.T) {
	url, nodes := startCluster(t)
	s := open(t, settings(url))
	var want [][]byte
	for i, k := range spread() {
		want = append(want, value(i, 30))
		_, err := s.Add(t.Context(), k, want[i], 0)
		require.NoError(t, err)
	}
	got, err := s.Get(t.Context(), spread())
	require.NoError(t, err)
	assert.Equal(t, want, got)
	for _, node := range nodes {
		client := admin(t, node)
		assert.Positive(t, client.DBSize(t.Context()).Val())
		assert.NotContains(t, client.Info(t.Context(), "errorstats").Val(), "MOVED")
	}
}

func TestSentinelFailoverIsFollowed(t *testing.T) {
	master := redistest.Start(t, "repl-diskless-sync-delay 0")
	replica := redistest.Start(t, "replicaof "+strings.Replace(master.Addr, ":", " ", 1))
	require.NoError(t, open(t, settings(master.URL)).Set(t.Context(), key(1, 1), value(1, 30), 0))
	client := admin(t, replica)
	require.Eventually(t, func() bool { return client.DBSize(t.Context()).Val() == 1 }, patience, tick)
	url, watcher := startSentinel(t, master)
	sentinel := admin(t, watcher)
	require.Eventually(t, func() bool {
		return strings.Contains(sentinel.Info(t.Context(), "sentinel").Val(), "slaves=1")
	}, patience, tick)
	s := open(t, settings(url))
	waitUntilUp(t, s)

	master.Stop()
	waitUntilTripped(t, s)
	waitUntilUp(t, s)
	assert.Equal(t, value(1, 30), get(t, s, key(1, 1)))
}
