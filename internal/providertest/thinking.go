package providertest

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Thought is what a Provider that Thinks thinks before each reply.
const Thought = "I should look at what has been settled so far, and then take the next step."

// ErrStaleThinking is the Fault of a request whose history is not the one that its thinking was made under.
var ErrStaleThinking = refusef("messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.")

// sign binds thinking to its own text, to the call's first n blocks, and to the thinking before it.
func (c *Call) sign(thinking string, n int, previous string) string {
	return digest(thinking) + digest(c.prefix(n).spoken) + digest(previous)
}

// lastSignature is that of the newest thinking in the call.
func (c *Call) lastSignature() string {
	for _, b := range slices.Backward(c.blocks) {
		if b.thinks {
			return gjson.Get(b.json, "signature").Str
		}
	}
	return ""
}

// checkThinking wants each thinking block unchanged, under the history that it was made
// under, and in an unbroken run. With drop_block, the stale blocks are dropped instead.
func (c *Call) checkThinking(settings gjson.Result) error {
	behavior := settings.Get("block_binding.prefix_mismatch_behavior")
	if behavior.Exists() && (settings.Get("type").Str != "adaptive" || !strings.Contains(strings.Join(c.HTTP.Header.Values("Anthropic-Beta"), ","), "thinking-binding-controls-2026-08-01")) {
		return refusef("thinking.block_binding: Extra inputs are not permitted")
	}
	previous := ""
	for i, b := range c.blocks {
		if !b.thinks || !c.provider.options.Thinks {
			continue
		}
		thinking, signature := gjson.Get(b.json, "thinking").Str, gjson.Get(b.json, "signature").Str
		want := c.sign(thinking, i, previous)
		if previous == "" { // the oldest blocks may have gone
			want = strings.TrimSuffix(want, digest(previous))
		}
		switch {
		case !strings.HasPrefix(signature, digest(thinking)):
			return refusef("`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.")
		case strings.HasPrefix(signature, want):
		case behavior.Str == "drop_block":
			c.blocks[i].weight = 0
		default:
			return ErrStaleThinking
		}
		previous = signature
	}
	return nil
}
