package history

import (
	"slices"
	"strings"
)

// briefing is a user's message that a client writes itself, to set the scene for every turn.
type briefing struct {
	opening string
	need    Need
}

// examplesEnd follows an exchange that aider has made up, to show the form of an answer.
const examplesEnd = "I switched to a new code base. Please don't consider the above files"

// briefings are aider's. A model that lacks the files that it is to edit would write them anew.
var briefings = []briefing{
	{"I have *added these files to the chat*", Required},
	{"These files have been *added these files to the chat*", Required},
	{"Here are some READ ONLY files, provided for your reference.", Required},
	{"Here are summaries of some files present in my git repository.", InstructionFile},
	{"I am working with you on code in a git repository.\nHere are summaries", InstructionFile},
	{"Don't try and edit any existing code without asking me to add the files to the chat!", InstructionFile},
	{"I am not sharing any files that you can edit yet.", Remark},
	{"I am not sharing the full contents of any files with you yet.", Remark},
	{examplesEnd, Remark},
}

func briefingIn(words string) (briefing, bool) {
	at := slices.IndexFunc(briefings, func(b briefing) bool { return strings.HasPrefix(words, b.opening) })
	return briefings[max(at, 0)], at >= 0
}

func isBriefing(words string) bool {
	_, found := briefingIn(words)
	return found
}

// longestExamples is the most messages that come before examplesEnd.
const longestExamples = 8

// isExample reports whether message i is made up, so that nobody said it.
func (h *History) isExample(i int) bool {
	for later := i + 1; later < min(h.Len(), longestExamples+1); later++ {
		if h.messages[later].hasBlocks && strings.HasPrefix(h.Content(later).Text, examplesEnd) {
			return true
		}
	}
	return false
}

// BriefedWeight is that of the briefings before a cut that must stay, however little room there is.
func (h *History) BriefedWeight(cut int) (weight int) {
	for _, s := range h.flagged() {
		if s.briefs && s.Need == Required && s.outlasts(cut, h.Opener(cut)) {
			weight += s.Weight
		}
	}
	return weight
}
