package thin

import (
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/wire"
)

// step is a reply of the assistant's that has something run, with what came back.
type step struct {
	// The reply is the messages in [from, answers), and the rest up to to answer it.
	from, answers, to int
	calls             []call
	results           []result
	// inText is set for an agent that writes its commands as text, and gets their output as a user's message.
	inText bool
	// tied is set if the step cannot stand on its own in a thinner form: a result is late, or the server ran a call.
	tied bool
}

type call struct {
	tool, arguments string
	// texts are the strings among the arguments, or all of them if they are no JSON.
	texts []string
	// changed are the files that the call sets out to change.
	changed []string
}

func newCall(tool, arguments string, texts []string) call {
	c := call{tool: tool, arguments: arguments, texts: texts}
	c.changed = c.findChanged()
	return c
}

// result is the text of one part of a message.
type result struct {
	message, part int
	text          string
}

// stepsOf lists all the steps of h.
func stepsOf(h *history.History) (steps []step) {
	for i := 0; i < h.Len(); {
		s := step{from: i, answers: i}
		for s.answers < h.Len() && h.Role(s.answers) == wire.Assistant && (s.answers == i || !h.CanCut(s.answers)) {
			s.answers++
		}
		for s.to = s.answers; s.to < h.Len() && h.Role(s.to) == wire.Tool; {
			s.to++
		}
		switch {
		case s.answers == i:
		case s.to > s.answers:
			steps = append(steps, s.withCalls(h))
		case s.to < h.Len() && h.IsOutput(s.to) && h.Content(s.to).Said != "":
			steps = append(steps, s.withCommand(h))
		}
		i = max(s.to, i+1)
	}
	return steps
}

func (s step) withCalls(h *history.History) step {
	open := 0
	for i := s.from; i < s.to; i++ {
		m := h.Message(i)
		open, s.tied = open+m.Opened(), s.tied || m.Joins
		for n, p := range m.Parts {
			switch p.Kind {
			case wire.Call:
				s.calls = append(s.calls, newCall(p.Tool, p.Text, slices.Collect(p.Arguments())))
				s.tied = s.tied || p.Value == wire.Span{}
			case wire.Result:
				s.results = append(s.results, result{i, n, p.Text})
			case wire.Opaque:
				s.tied = s.tied || p.Text != wire.Reference
			}
		}
	}
	s.tied = s.tied || len(s.calls) == 0 || h.Format().Layout().Itemized && (open != 0 || h.AwaitsResult(s.from))
	return s
}

func (s step) withCommand(h *history.History) step {
	command := commandIn(h.Content(s.answers - 1).Said)
	tool, _, _ := strings.Cut(strings.TrimPrefix(command, "<"), ">")
	if !strings.HasPrefix(command, "<") {
		tool = "shell"
	}
	s.inText, s.to = true, s.to+1
	s.calls, s.results = []call{newCall(tool, command, []string{command})}, []result{{s.answers, 0, h.Content(s.answers).Said}}
	return s
}

// commandIn returns what an assistant's text ends with to have it run: a code block, an element or its last paragraph.
func commandIn(said string) string {
	if first := strings.Index(said, "```"); first >= 0 && strings.HasSuffix(said, "```") {
		if blocks := strings.Count(said, "```bash\n"); blocks > 0 {
			first = strings.LastIndex(said, "```bash\n")
		}
		return said[first:]
	}
	if closing := strings.LastIndex(said, "</"); closing >= 0 && strings.HasSuffix(said, ">") {
		if opening := strings.LastIndex(said[:closing], "<"+said[closing+2:len(said)-1]); opening >= 0 {
			return said[opening:]
		}
	}
	if end := strings.LastIndex(said, "\n\n"); end >= 0 {
		return said[end+2:]
	}
	return said
}
