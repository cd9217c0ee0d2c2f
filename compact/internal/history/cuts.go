package history

import (
	"iter"

	"abridge/compact/wire"
	"abridge/tokens"
)

// Newest is the number of the last message, trailing system reminders aside.
func (h *History) Newest() int {
	i := h.Len() - 1
	for i > 0 && h.Role(i) == wire.System {
		i--
	}
	return i
}

// Settled is how many messages the conversation's next request will begin with
// too: all before the newest, which clients rewrite, but at least one.
func (h *History) Settled() int { return max(h.Newest(), min(h.Len(), 1)) }

// LastUser is the number of the last user message up to message i, or -1.
func (h *History) LastUser(i int) int { return int(h.through(i+1).user) - 1 }

// CanCut reports whether the kept messages may start at i: at a user's message,
// or inside a tool loop at an assistant's. No tool result loses its call so.
func (h *History) CanCut(i int) bool {
	if i <= 0 || i >= h.Len() || h.messages[i].joins {
		return false
	}
	return h.Role(i) == wire.User || h.Role(i) == wire.Assistant && h.Role(i-1) != wire.User
}

// AwaitsResult reports whether a call before message i has yet to get its last result there.
func (h *History) AwaitsResult(i int) bool { return h.through(i).open > 0 }

// CutAtOrBefore is the last cut that keeps message i.
func (h *History) CutAtOrBefore(i int) int {
	for i > 0 && !h.CanCut(i) {
		i--
	}
	return max(i, 0)
}

// LastCut is the last cut that keeps the newest user or tool message.
func (h *History) LastCut() int {
	i := h.Len() - 1
	for i > 0 && h.Role(i) != wire.User && h.Role(i) != wire.Tool {
		i--
	}
	return h.CutAtOrBefore(i)
}

// UnseenCut is the last cut that keeps all that has come since the assistant
// last spoke, such as a result and a reminder after it, or a document and a question on it.
func (h *History) UnseenCut() int {
	i := h.LastCut()
	for i > 0 && h.Role(i) != wire.Assistant && h.Role(i-1) != wire.Assistant {
		i--
	}
	return h.CutAtOrBefore(i)
}

// Opener is the user message that comes first in a request with this cut, or -1.
// For a cut inside a tool loop it is the one that began the loop.
func (h *History) Opener(cut int) int {
	if cut == 0 {
		return -1
	}
	return h.LastUser(cut)
}

// Kept yields the numbers of the messages that a cut keeps, its opener included.
func (h *History) Kept(cut int) iter.Seq[int] {
	return func(yield func(int) bool) {
		first := cut
		if opener := h.Opener(cut); opener >= 0 {
			first = opener
		}
		for i := first; i < h.Len() && yield(i); {
			i = max(i+1, cut)
		}
	}
}

// SizeFrom is the size of a request with this cut, and nothing in place of the rest.
func (h *History) SizeFrom(cut int) tokens.Size {
	size := h.Size(cut, h.Len())
	size.Weight += h.fixed
	if opener := h.Opener(cut); opener >= 0 && opener < cut {
		size = size.Plus(h.Size(opener, opener+1))
	}
	return size
}

// CountFrom is how many messages a request with this cut has, system messages included.
func (h *History) CountFrom(cut int) int {
	if cut == 0 {
		return len(h.system) + h.Len()
	}
	count := 1 + h.Len() - cut
	if h.Opener(cut) != cut {
		count++
	}
	return count
}

// Trimmable is the part of message i that shortening it replaces. An assistant's reasoning must return as it was.
func (h *History) Trimmable(i int) tokens.Size {
	size := h.Size(i, i+1)
	size.Weight -= MessageWeight
	if h.Role(i) == wire.Assistant {
		return tokens.Size{Weight: size.Sure()}
	}
	return size
}
