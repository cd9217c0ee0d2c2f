package compact

import (
	"time"

	"github.com/minio/highwayhash"
)

const (
	firstBackoff, longestBackoff = 5 * time.Second, 10 * time.Minute
	// maxRewrites is how many different histories may have one message summarized
	// within rewriteTTL. Edits and sub-agents cause a few; a client that slides its
	// own window, or changes an early message each turn, causes one each turn.
	maxRewrites = 3
	rewriteTTL  = time.Hour
	// The last sampledTurns stand for all that a summary reads.
	sampledTurns = 64
)

// restraint bounds what is spent on summaries that fail or are never used.
type restraint struct {
	backoffs *cache[backoff]
	rewrites *cache[rewrite]
}

type backoff struct {
	until   time.Time
	last    time.Duration
	aborted bool // by a user, so the summarizer may be well
}

// rewrite counts the histories in which a message has been summarized.
type rewrite struct {
	count int
	// The last of them, up to that message.
	length int
	print  fingerprint
}

func newRestraint() restraint {
	return restraint{newCache[backoff](4 << 20), newCache[rewrite](8 << 20)}
}

// conversationKey is the same throughout a conversation, and soon differs
// between two that open alike.
func conversationKey(h *History) Key { return h.key(kindLease, min(len(h.turns), 3)) }

// backingOff reports whether to do without a summary for now. An abort holds back
// only drafts, and nothing holds back a summary on request.
func (r restraint) backingOff(h *History, trigger string) bool {
	b, _ := r.backoffs.get(conversationKey(h))
	return time.Now().Before(b.until) && (trigger == triggerWarn || trigger == triggerDanger && !b.aborted)
}

func (r restraint) noteFailure(h *History, aborted bool) {
	b, _ := r.backoffs.get(conversationKey(h))
	b.last = min(max(2*b.last, firstBackoff), longestBackoff)
	b.until, b.aborted = time.Now().Add(b.last), aborted
	r.backoffs.put(conversationKey(h), b, 0, 0)
}

func (r restraint) noteSuccess(h *History) { r.backoffs.remove(conversationKey(h)) }

// churning notes that the turns in [from, to) are about to be summarized, and
// reports whether most of them have been, under too many other histories.
func (r restraint) churning(h *History, from, to int, secret *[32]byte) bool {
	worn, all := 0, 0
	for i := max(from, to-sampledTurns, 1); i < to; i++ {
		// With its neighbour, so that a stock reply is not taken for the same message.
		sum := highwayhash.Sum(bytesOf(h.raw(i-1, i+1)), secret[:])
		key := h.scope.key(string(sum[:]))
		seen, _ := r.rewrites.get(key)
		if seen.length == 0 || seen.length > len(h.turns) || *h.print(seen.length) != seen.print {
			seen = rewrite{seen.count + 1, i + 1, h.turns[i].print}
			r.rewrites.put(key, seen, 0, rewriteTTL)
		}
		if all += h.weight(i, i+1); seen.count > maxRewrites {
			worn += h.weight(i, i+1)
		}
	}
	return worn > all/2
}
