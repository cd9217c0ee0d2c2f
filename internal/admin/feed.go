package admin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"abridge/compact"
)

const (
	maxSubscribers = 64
	maxBacklog     = 1024 // events that a subscriber may fall behind by
)

// feed serves compaction events as server-sent events.
type feed struct {
	heartbeat time.Duration

	mu          sync.Mutex
	subscribers map[chan []byte]struct{}
}

func newFeed() *feed {
	return &feed{heartbeat: 15 * time.Second, subscribers: map[chan []byte]struct{}{}}
}

// publish never waits. A subscriber whose backlog is full has its stream
// ended, so that it cannot miss events unawares.
func (f *feed) publish(e *compact.Event) {
	data, _ := json.Marshal(e) // Fails only for a year beyond 9999.
	frame := fmt.Appendf(nil, "event: %s\ndata: %s\n\n", e.Kind, data)

	f.mu.Lock()
	defer f.mu.Unlock()
	for frames := range f.subscribers {
		select {
		case frames <- frame:
		default:
			delete(f.subscribers, frames)
			close(frames)
		}
	}
}

// subscribe returns nil if there are too many subscribers.
func (f *feed) subscribe() chan []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.subscribers) == maxSubscribers {
		return nil
	}
	frames := make(chan []byte, maxBacklog)
	f.subscribers[frames] = struct{}{}
	return frames
}

func (f *feed) unsubscribe(frames chan []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.subscribers, frames)
}

// ServeHTTP streams events until the subscriber leaves or falls behind.
func (f *feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	if r.Method == http.MethodHead {
		return
	}
	frames := f.subscribe()
	if frames == nil {
		http.Error(w, fmt.Sprintf("abridge: /events already has %d subscribers", maxSubscribers), http.StatusServiceUnavailable)
		return
	}
	defer f.unsubscribe(frames)
	heartbeat := time.NewTicker(f.heartbeat)
	defer heartbeat.Stop()

	frame, open := []byte(": connected\n\n"), true
	for open && send(w, frame) == nil {
		select {
		case frame, open = <-frames:
		case <-heartbeat.C:
			frame = []byte(": heartbeat\n\n")
		case <-r.Context().Done():
			return
		}
	}
}

func send(w http.ResponseWriter, frame []byte) error {
	controller := http.NewResponseController(w)
	if err := controller.SetWriteDeadline(time.Now().Add(ioTimeout)); err != nil {
		return err
	}
	if _, err := w.Write(frame); err != nil {
		return err
	}
	return controller.Flush()
}
