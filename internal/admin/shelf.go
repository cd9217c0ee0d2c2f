package admin

import (
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"abridge/compact"
	"abridge/internal/events"
)

const maxShelfBytes = 32 << 20

// shelfBytes is read at the first request, by when the proxy has set the process's memory limit.
var shelfBytes = sync.OnceValue(func() int { return int(min(maxShelfBytes, debug.SetMemoryLimit(-1)/20)) })

// shelf has the latest changed request of each conversation, for as many as fit. It is safe for concurrent use.
type shelf struct {
	mu       sync.Mutex
	requests *simplelru.LRU[key, *shelved]
	bytes    int
	// reading lets one request be compared at a time, as that takes several times its memory.
	reading sync.Mutex
}

type shelved struct {
	*events.Forwarded
	users atomic.Int32 // the shelf, and a reader
}

func (s *shelved) release() {
	if s.users.Add(-1) == 0 {
		s.Release()
	}
}

// requestView is a forwarded request beside its history.
type requestView struct {
	Time  int64              `json:"time"` // as in turn
	Parts []compact.Compared `json:"parts"`
}

func newShelf() *shelf {
	s := &shelf{}
	s.requests, _ = simplelru.NewLRU(math.MaxInt, func(_ key, old *shelved) { // fails only for a size below one
		s.bytes -= old.Bytes
		old.release()
	})
	return s
}

func (s *shelf) put(k key, request *events.Forwarded) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.requests.Remove(k)
	if request.Bytes > shelfBytes() {
		request.Release()
		return
	}
	entry := &shelved{Forwarded: request}
	entry.users.Store(1)
	s.requests.Add(k, entry)
	for s.bytes += request.Bytes; s.bytes > shelfBytes(); {
		s.requests.RemoveOldest()
	}
}

func (s *shelf) remove(k key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests.Remove(k)
}

// read reports whether there is a request to show. The view is valid only during show.
func (s *shelf) read(k key, show func(requestView)) bool {
	s.reading.Lock()
	defer s.reading.Unlock()

	s.mu.Lock()
	entry, found := s.requests.Peek(k)
	if found {
		entry.users.Add(1)
		defer entry.release()
	}
	s.mu.Unlock()
	if found {
		show(requestView{entry.Time.Unix(), entry.Compare()})
	}
	return found
}
