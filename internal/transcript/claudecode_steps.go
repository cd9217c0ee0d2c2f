package transcript

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// claudeCodeSteps joins Claude Code's lines, each of which has one block, into the messages that it sent.
type claudeCodeSteps struct {
	model   string
	steps   []*claudeCodeStep
	byReply map[string]*claudeCodeStep // by the ID of the model's message
	results map[string]string          // by call ID; empty until one comes
}

// claudeCodeStep is a reply, and what was said before the next. Its blocks are JSON.
type claudeCodeStep struct{ reply, callIDs, said []string }

func (s *claudeCodeSteps) add(r *reader, line gjson.Result) {
	if s.steps == nil {
		s.steps, s.byReply, s.results = []*claudeCodeStep{{}}, map[string]*claudeCodeStep{}, map[string]string{}
	}
	switch message := line.Get("message"); {
	case line.Get("isApiErrorMessage").Bool(): // shown, and never sent
	case line.Get("isCompactSummary").Bool() && len(s.steps) > 1: // at the start, it is all that the file has of what came before
		r.leaveOut(ownCompactions, 1)
	case message.Get("role").Str == "assistant":
		s.addReply(message)
	case message.Get("role").Str == "user":
		s.addSaid(r, message.Get("content"))
	case line.Get("attachment.type").Str == "queued_command": // typed while the model worked
		s.addSaid(r, line.Get("attachment.prompt"))
	case has(line, "attachment"):
		r.leaveOut(reminders, 1)
	}
}

func (s *claudeCodeSteps) addReply(message gjson.Result) {
	if model := message.Get("model").Str; model != "<synthetic>" {
		s.model = cmp.Or(model, s.model)
	}
	id := message.Get("id").Str
	step := s.byReply[id]
	if step == nil {
		step = &claudeCodeStep{}
		s.steps = append(s.steps, step)
	}
	if id != "" {
		s.byReply[id] = step
	}
	for _, block := range blocksOf(message.Get("content")) {
		if block.Get("type").Str == "tool_use" {
			call := block.Get("id").Str
			if _, again := s.results[call]; again {
				continue
			}
			s.results[call], step.callIDs = "", append(step.callIDs, call)
		}
		step.reply = append(step.reply, block.Get("@ugly").Raw) // indenting a call would add to its tokens
	}
}

func (s *claudeCodeSteps) addSaid(r *reader, content gjson.Result) {
	step := s.steps[len(s.steps)-1]
	for _, block := range blocksOf(content) {
		call := block.Get("tool_use_id").Str
		switch _, called := s.results[call]; {
		case block.Get("type").Str != "tool_result":
			step.said = append(step.said, block.Raw)
		case called:
			s.results[call] = block.Raw
		default:
			r.leaveOut(strayResults, 1)
		}
	}
}

func blocksOf(content gjson.Result) []gjson.Result {
	if content.Str != "" {
		return []gjson.Result{gjson.Parse(objectOf(`"type":"text"`, member("text", content.Raw)))}
	}
	return elements(content)
}

// messages puts each result right after its call. Only the log's last calls may go unanswered.
func (s *claudeCodeSteps) messages() (all []string) {
	for i, step := range s.steps {
		var blocks []string
		goesOn := i+1 < len(s.steps) || len(step.said) > 0
		for _, call := range step.callIDs {
			goesOn = goesOn || s.results[call] != ""
			blocks = append(blocks, cmp.Or(s.results[call], objectOf(`"type":"tool_result"`, textMember("tool_use_id", call), textMember("content", noResult))))
		}
		if len(step.reply) > 0 {
			all = append(all, objectOf(`"role":"assistant"`, member("content", arrayOf(step.reply...))))
		}
		if blocks = append(blocks, step.said...); goesOn && len(blocks) > 0 {
			all = append(all, objectOf(`"role":"user"`, member("content", arrayOf(blocks...))))
		}
	}
	return all
}
