package transcript

import (
	"strings"

	"github.com/tidwall/gjson"
)

func isTrajectory(record gjson.Result) bool {
	return strings.HasPrefix(record.Get("trajectory_format").Str, "mini-swe-agent")
}

// addTrajectory reads a .traj.json of mini-swe-agent, without what that keeps for itself: each message's extra, and its exit.
func (r *reader) addTrajectory(record gjson.Result) error {
	var messages []gjson.Result
	for _, m := range elements(record.Get("messages")) {
		switch {
		case m.Get("object").Str == "response": // a whole reply of the Responses API
			messages = append(messages, elements(m.Get("output"))...)
		case m.Get("role").Str != "exit":
			sent := gjson.Parse(objectOf(membersBut(m, "extra")...))
			sent.Index = m.Index
			messages = append(messages, sent)
		}
	}
	model := first(record, "model", "info.config.model.model_name").Str
	c := &Conversation{
		Line: r.line(record.Index), Model: model, Title: record.Get("instance_id").Str, Format: formatOf(record, messages),
		Fields: objectOf(append(membersBut(record, "messages", "info", "model"), textMember("model", model))...),
	}
	if err := r.fill(c, messages); err != nil {
		return err
	}
	r.keepUnlessEmpty(c)
	return nil
}
