package transcript

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// omission is a kind of thing that is left out: a noun, and what follows it.
type omission struct{ noun, rest string }

var (
	emptyConversations = omission{"conversation", " with nothing to answer"}
	otherBranches      = omission{"message", " not on the current branch"}
	subagentMessages   = omission{"message", " of subagents"}
	ownCompactions     = omission{"compaction", " by the agent itself (the whole history is replayed)"}
	strayResults       = omission{"tool result", " without a call"}
	reminders          = omission{"attachment", " that the agent added"}
	thoughts           = omission{"block", " of reasoning"}
	damagedLines       = omission{"damaged line", ""}
)

// notes keeps what the user should know of a file that was read.
type notes struct {
	omissions []omission // in the order met
	counts    map[omission]int
	remarks   []string
}

func (n *notes) leaveOut(what omission, count int) {
	if count == 0 {
		return
	}
	if n.counts == nil {
		n.counts = map[omission]int{}
	}
	if n.counts[what] == 0 {
		n.omissions = append(n.omissions, what)
	}
	n.counts[what] += count
}

func (n *notes) remark(sentence string) {
	if !slices.Contains(n.remarks, sentence) {
		n.remarks = append(n.remarks, sentence)
	}
}

func (n *notes) sentences() []string {
	var counted []string
	for _, what := range n.omissions {
		counted = append(counted, english.Plural(n.counts[what], what.noun, "")+what.rest)
	}
	if counted == nil {
		return n.remarks
	}
	return append([]string{"Left out: " + strings.Join(counted, "; ") + "."}, n.remarks...)
}
