package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
	"abridge/internal/redistest"
)

const (
	conversations = 500
	turnsPerPhase = 2
	soakWindow    = 2000
	hangTime      = 2 * time.Second
	// cachedPerConversation is more than the caches hold for one of these conversations.
	cachedPerConversation = 128 * kb
)

type health int

const (
	well health = iota
	failing
	hanging
)

// phase is what is wrong while each conversation takes its next few turns.
type phase struct {
	upstream, summarizer, redis health
	// kill is a replica that dies midway and is started again. Replica 0 is spared, to show its memory.
	kill int
}

var phases = []phase{
	{}, {upstream: failing}, {upstream: hanging}, {kill: 1}, {redis: failing}, {}, {redis: hanging}, {kill: 2},
	{summarizer: failing}, {}, {summarizer: hanging}, {upstream: failing, summarizer: hanging, redis: hanging, kill: 1}, {},
}

func TestSoak(t *testing.T) {
	s := newSoak(t)
	spared := s.replicas[0].Load()
	heaps, goroutines := []float64{spared.LiveHeap()}, spared.Metric("go_goroutines")

	// New conversations add to the caches. The third round repeats the second, and adds
	// only for cuts that fall elsewhere this time. A leak would add the same each round.
	for round, firstSeed := range []int{0, conversations, conversations} {
		began := time.Now()
		s.round(firstSeed)
		took := time.Since(began)

		client.CloseIdleConnections()
		s.awaitIdle(spared, goroutines)
		heaps = append(heaps, spared.LiveHeap())
		resident, _ := spared.Resident()
		t.Logf("round %d, %.0f s: replica 0 has %.1f MB of live heap (%.1f before), %.0f MB resident",
			round+1, took.Seconds(), heaps[round+1]/mb, heaps[round]/mb, resident/mb)
	}
	assert.Less(t, heaps[2]-heaps[1], float64(conversations*cachedPerConversation), "growth from new conversations")
	assert.Less(t, heaps[3]-heaps[2], (heaps[2]-heaps[1])*3/4, "growth from the same conversations again")

	t.Logf("%d chats: %d failed by the upstream, %d lost with their replica; %d carried a model's summary",
		s.chats.Load(), s.failedUpstream.Load(), s.failedReplica.Load(), s.summarized.Load())
	all, fallbacks := spared.compactions()
	t.Logf("replica 0: %d compactions, %d of them by excerpts", all, fallbacks)
	assert.Positive(t, s.failedUpstream.Load())
	assert.Positive(t, s.failedReplica.Load())
	assert.Positive(t, s.summarized.Load())
	assert.Positive(t, fallbacks)
}

type soak struct {
	t        *testing.T
	redis    *redistest.Server
	upstream *pt.Provider
	start    func() *Proxy
	// A replica is nil from just before it is killed, as a load balancer would soon have it.
	replicas [3]atomic.Pointer[Proxy]
	phase    atomic.Pointer[phase]
	spoiled  sync.Map // the IDs of requests that the upstream failed

	chats, failedUpstream, failedReplica, summarized atomic.Int64
}

func newSoak(t *testing.T) *soak {
	binary := buildForSoak(t)
	s := &soak{t: t, redis: redistest.Start(t)}
	s.upstream = pt.Start(t, pt.Options{Intercept: s.answer})
	s.start = func() *Proxy {
		return Start(t, binary, s.upstream.BaseURL, "ABRIDGE_STORE_URL="+s.redis.URL, modelWindow(soakWindow),
			"ABRIDGE_SUMMARY_WAIT=500ms", "ABRIDGE_SUMMARY_TIMEOUT=1s")
	}
	for i := range s.replicas {
		s.replicas[i].Store(s.start())
	}
	return s
}

func modelWindow(tokens int) string {
	return fmt.Sprintf("ABRIDGE_MODELS=[{name: m, window: %d}]", tokens)
}

func (s *soak) round(firstSeed int) {
	for step, p := range phases {
		s.phase.Store(&p)
		restoreRedis := s.setRedis(p.redis)
		var talking sync.WaitGroup
		underWay := make(chan struct{}, conversations)
		for seed := firstSeed; seed < firstSeed+conversations; seed++ {
			talking.Go(func() {
				for turn := range turnsPerPhase {
					if s.chat(seed, step*turnsPerPhase+turn); turn == 0 {
						underWay <- struct{}{}
					}
				}
			})
		}
		if p.kill > 0 {
			for range conversations / 2 {
				<-underWay
			}
			s.replicas[p.kill].Swap(nil).Kill()
			s.replicas[p.kill].Store(s.start())
		}
		talking.Wait()
		restoreRedis()
		require.False(s.t, s.t.Failed(), "in phase %d, %+v", step, p)
	}
}

func (s *soak) setRedis(h health) (restore func()) {
	switch h {
	case failing:
		s.redis.Stop()
		return s.redis.Start
	case hanging:
		s.redis.Pause()
		return s.redis.Resume
	}
	return func() {}
}

// chat sends one turn to any replica, in the conversation's format. All conversations share a key and an
// opening, so that only the rest of their histories keeps them apart.
func (s *soak) chat(seed, turn int) {
	dialogue := pt.Dialogue(seed, 1+turn+seed%12) // staggered, so that some compact in every phase
	messages := slices.Insert(dialogue, 1, pt.User("Good morning."), pt.Assistant("Good morning. What is there to do?"))
	request, format := pt.Request{Model: "m", Messages: messages, Stream: seed%2 == 0}, pt.Formats[seed/12%len(pt.Formats)]
	slot := &s.replicas[rand.New(rand.NewPCG(uint64(seed), uint64(turn))).IntN(len(s.replicas))]
	replica := slot.Load()
	if replica == nil {
		slot, replica = &s.replicas[0], s.replicas[0].Load()
	}

	id := strconv.FormatInt(s.chats.Add(1), 10)
	reply, err := post(replica.BaseURL+format.Path(), request.In(format), append(format.Headers("shared"), "X-Conversation-Id", pt.Mark(seed), "X-Request-Id", id)...)
	_, spoiled := s.spoiled.LoadAndDelete(id)
	switch {
	case spoiled:
		s.failedUpstream.Add(1)
		assert.Error(s.t, err, "a failed reply looks whole")
	case err != nil && slot.Load() != replica:
		s.failedReplica.Add(1)
	case assert.NoError(s.t, err):
		assert.Equal(s.t, []string{pt.Mark(seed)}, marksIn(reply))
		assert.Equal(s.t, request.Stream, strings.HasSuffix(reply, "\n\n"))
		_, err = format.ReadReply(reply)
		assert.NoError(s.t, err)
	}
}

// answer is the upstream and the summarizer. Both repeat the marks that they are sent.
func (s *soak) answer(w http.ResponseWriter, c *pt.Call) bool {
	if !c.IsChat() && !c.IsSummary() {
		return false
	}
	marks, now := marksIn(string(c.Body)), s.phase.Load()
	assert.Subset(s.t, []string{c.HTTP.Header.Get("X-Conversation-Id")}, marks, "text has crossed conversations")
	assert.NoError(s.t, c.Fault)
	assert.LessOrEqual(s.t, c.Tokens, soakWindow)
	echo := "Marks: " + strings.Join(marks, " ")

	if c.IsSummary() {
		switch now.summarizer {
		case failing:
			c.Refuse(w, http.StatusInternalServerError, "the summarizer is down")
		case hanging:
			<-c.HTTP.Context().Done()
		default:
			c.Reply(w, pt.Summary+" "+echo)
		}
		return true
	}

	if strings.Contains(string(c.Body), pt.Summary) {
		s.summarized.Add(1)
	}
	id := c.HTTP.Header.Get("X-Request-Id")
	switch n, _ := strconv.Atoi(id); {
	case now.upstream == failing && n%2 == 0:
		s.spoiled.Store(id, true)
		spoil(w, c, n/2%3)
		return true
	case now.upstream == hanging && n%8 == 0:
		time.Sleep(hangTime)
	}
	c.Reply(w, echo)
	return true
}

// spoil fails a chat with an error, by hanging up, or midway through a stream.
func spoil(w http.ResponseWriter, c *pt.Call, way int) {
	if way == 0 {
		c.Refuse(w, http.StatusServiceUnavailable, "the upstream is down")
		return
	}
	if way == 1 && c.Stream {
		pt.Send(w, firstWords[c.Format])
	}
	panic(http.ErrAbortHandler)
}

const firstWord = `{"choices":[{"index":0,"delta":{"content":"Well"}}]}`

var firstWords = map[pt.Format]string{
	pt.Chat:      firstWord,
	pt.Responses: `{"type":"response.output_text.delta","delta":"Well"}`,
	pt.Messages:  `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Well"}}`,
}

var mark = regexp.MustCompile(`depot\d+x`)

func marksIn(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(mark.FindAllString(text, -1))))
}

// awaitIdle waits until the proxy is back to about as many goroutines as it had at rest.
func (s *soak) awaitIdle(p *Proxy, atRest float64) {
	deadline := time.Now().Add(time.Minute)
	for range time.Tick(100 * time.Millisecond) {
		s.upstream.CloseClientConnections()
		left := p.Metric("go_goroutines")
		if left <= atRest+10 {
			return
		}
		require.True(s.t, time.Now().Before(deadline), "%.0f goroutines are left, from %.0f", left, atRest)
	}
}
