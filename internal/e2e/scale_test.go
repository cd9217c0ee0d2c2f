package e2e

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	pt "abridge/internal/providertest"
)

func TestOpenStreamsAreSmall(t *testing.T) {
	const streams = 5000
	binary := buildForSoak(t)
	for name, h := range map[string]history{"small requests": {2, 2}, "500 KB in 100 messages": {100, 90}, "500 KB in 2,000 messages": {2000, 4}} {
		t.Run(name, func(t *testing.T) {
			finish := make(chan struct{})
			upstream := pt.Start(t, pt.Options{Raw: func(w http.ResponseWriter, r *http.Request) {
				if _, err := io.Copy(io.Discard, r.Body); err != nil || r.Method != http.MethodPost {
					http.NotFound(w, r)
					return
				}
				pt.Send(w, firstWord)
				select {
				case <-finish:
					pt.Send(w, "[DONE]")
				case <-r.Context().Done():
				}
			}})
			proxy := Start(t, binary, upstream.BaseURL, modelWindow(1_000_000))
			body := pt.Request{Model: "m", Messages: h.write(1), Stream: true}.JSON()
			liveAtRest := proxy.LiveHeap()
			atRest, _ := proxy.Resident()

			replies := make([]*bufio.Reader, streams)
			inParallel(t, 0, streams, func(i int) error {
				reply, err := open(proxy.chatURL(), body, "X-Conversation-Id", strconv.Itoa(i))
				if err != nil {
					return err
				}
				t.Cleanup(func() { reply.Body.Close() })
				replies[i] = bufio.NewReader(reply.Body)
				_, err = replies[i].Peek(len(firstWord))
				return err
			})
			resident, _ := proxy.Resident()
			live, each := (proxy.LiveHeap()-liveAtRest)/streams, (resident-atRest)/streams
			t.Logf("%d streams, requests of %.1f KB: %.0f KB live and %.0f KB resident each", streams, float64(len(body))/kb, live/kb, each/kb)
			assert.Less(t, live, 100.0*kb)
			// After long requests, what is resident is as much their garbage as the streams.
			if len(body) < 10*kb {
				assert.Less(t, each, 100.0*kb)
			}

			close(finish)
			for _, reply := range replies {
				whole, err := io.ReadAll(reply)
				require.NoError(t, err)
				require.Equal(t, "data: "+firstWord+"\n\ndata: [DONE]\n\n", string(whole))
			}
		})
	}
}

func TestManyConversationsTakeBoundedMemory(t *testing.T) {
	const quarter = 25_000
	const bound = 360 * mb // the caches and the dashboard, which this test fills only in part
	binary := buildForSoak(t)
	proxy := Start(t, binary, pt.Start(t, pt.Options{}).BaseURL, modelWindow(1000))
	heaps := []float64{proxy.LiveHeap()}
	for i := range 4 {
		began := time.Now()
		inParallel(t, i*quarter, (i+1)*quarter, func(seed int) error {
			_, err := post(proxy.chatURL(), pt.Request{Model: "m", Messages: pt.Dialogue(seed, 10)}.JSON())
			return err
		})
		took := time.Since(began)
		heaps = append(heaps, proxy.LiveHeap())
		_, peak := proxy.Resident()
		t.Logf("%d conversations, %.0f s: %.0f MB of live heap, at most %.0f MB resident", (i+1)*quarter, took.Seconds(), heaps[i+1]/mb, peak/mb)
	}
	compacted, _ := proxy.compactions()
	assert.Equal(t, 4*quarter, compacted)
	assert.Less(t, heaps[4]-heaps[0], float64(bound))
	assert.Less(t, heaps[4]-heaps[3], (heaps[1]-heaps[0])/5, "the last quarter adds little, as the caches are full")
}

func TestCostFollowsTheInput(t *testing.T) {
	binary := buildForSoak(t)
	for name, sizes := range map[string][2]history{
		"5 MB":            {{500, 19}, {500, 190}},
		"10,000 messages": {{1000, 2}, {10_000, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			tenth, whole := sizes[0].cost(t, binary), sizes[1].cost(t, binary)
			// Ten times the input may cost twice its share. Quadratic work would cost ten times it.
			assert.Less(t, whole.cpu, 20*tenth.cpu)
			assert.Less(t, whole.allocated, 20*tenth.allocated)
			assert.Less(t, whole.peak, 20*tenth.peak)
		})
	}
}

type history struct{ messages, sentencesEach int }

// write makes up the history, and a user's new message after it.
func (h history) write(seed int) []pt.Message {
	messages := make([]pt.Message, h.messages+1)
	for i := range messages {
		messages[i] = pt.Message{Role: []string{"user", "assistant"}[i%2], Content: pt.Text(seed*len(messages)+i, h.sentencesEach)}
	}
	return messages
}

type cost struct{ cpu, allocated, peak float64 }

// cost is what a new proxy spends on a conversation that it has never seen, and must compact at once.
func (h history) cost(t *testing.T, binary string) cost {
	const samples = 10
	proxy := Start(t, binary, pt.Start(t, pt.Options{}).BaseURL, modelWindow(32_000))
	spent := func() cost {
		_, peak := proxy.Resident()
		return cost{proxy.Metric("process_cpu_seconds_total"), proxy.Metric("go_memstats_alloc_bytes_total"), peak}
	}
	before, size := spent(), 0
	for sample := range samples {
		body := pt.Request{Model: "m", Messages: h.write(sample)}.JSON()
		_, err := post(proxy.chatURL(), body)
		require.NoError(t, err)
		size = len(body)
	}
	after := spent()
	compacted, _ := proxy.compactions()
	require.Equal(t, samples, compacted)
	c := cost{(after.cpu - before.cpu) / samples, (after.allocated - before.allocated) / samples, after.peak - before.peak}
	t.Logf("%d messages in %d KB: %.0f ms of CPU and %.1f MB allocated for each; %.0f MB more resident after %d",
		h.messages, size/kb, 1000*c.cpu, c.allocated/mb, c.peak/mb, samples)
	return c
}

// inParallel calls work for each number in [from, to), sixteen at a time, until one fails.
func inParallel(t *testing.T, from, to int, work func(int) error) {
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(16)
	for i := from; i < to && ctx.Err() == nil; i++ {
		group.Go(func() error { return work(i) })
	}
	require.NoError(t, group.Wait())
}
