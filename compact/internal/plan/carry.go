package plan

import (
	"cmp"
	"slices"
	"strings"

	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/notes"
	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
	"abridge/tokens"
)

// Carried is what stays whole of the messages before a cut.
type Carried struct {
	Messages []int
	Trims    []checkpoint.Trim // of those messages
	// Instructions are the client's blocks from the user's messages.
	Instructions []history.Standing
	// Weight is that of all of it.
	Weight int
}

// carriedWeight is the room that is kept for what outlasts a cut.
func (p Planner) carriedWeight(cut int) int {
	return max(min(p.History.StandingWeight(cut), p.WeightOf(tuning.Standing*p.free())), p.required, p.History.BriefedWeight(cut))
}

// weightOf is that of all whose need is at least so great.
func weightOf(all []history.Standing, need history.Need) (weight int) {
	for _, s := range all {
		if s.Need <= need {
			weight += s.Weight
		}
	}
	return weight
}

// carry takes all that is required, and of the rest what fits in weight: by need, and the newest first.
func carry(all []history.Standing, weight int) (c Carried) {
	order := make([]*history.Standing, len(all))
	for i := range all {
		order[len(all)-1-i] = &all[i]
	}
	slices.SortStableFunc(order, func(a, b *history.Standing) int { return cmp.Compare(a.Need, b.Need) })
	for _, s := range order {
		if left := weight - c.Weight; s.Weight > left && s.Need == history.InstructionFile && s.Text != "" && left > notes.Least {
			s.Text = text.Clip(s.Text, left-1)
			s.Weight = tokens.Estimate(s.Text) + 1
		} else if s.Weight > left && s.Need != history.Required {
			*s = history.Standing{}
		}
		c.Weight += s.Weight
	}

	for _, s := range all {
		if s.Text != "" {
			c.Instructions = append(c.Instructions, s)
			continue
		}
		for i := s.From; i < s.To; i++ {
			if slices.Contains(c.Messages, i) {
				continue
			}
			if c.Messages = append(c.Messages, i); slices.Contains(s.Bulky, i) {
				c.Trims = append(c.Trims, checkpoint.Trim{Message: i, Weight: history.BesideRequired})
			}
		}
	}
	return c
}

const instructionsHeading = "The client added these to the removed turns, oldest first. A later one may replace an earlier.\n"

// instructionsBeside joins the blocks, but for those of messages that are shown whole.
func (c Carried) instructionsBeside(whole []int) string {
	var blocks []string
	for _, s := range c.Instructions {
		if !slices.Contains(whole, s.From) {
			blocks = append(blocks, s.Text)
		}
	}
	if blocks == nil {
		return ""
	}
	return instructionsHeading + strings.Join(blocks, "\n")
}
