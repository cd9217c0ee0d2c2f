package plan

import (
	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/notes"
	"abridge/compact/internal/text"
	"abridge/compact/internal/thin"
	"abridge/compact/internal/tuning"
	"abridge/tokens"
)

// Checkpoint carries out a plan. The task and an agent's working state get their room first, then the recap, then old steps.
func (p Planner) Checkpoint(plan Plan) *checkpoint.Checkpoint {
	h, room := p.History, plan.RecapWeight+plan.Spare
	ofFree := func(share float64) int { return p.WeightOf(share * p.free()) }
	inPlace := thin.New(h, plan.Cut, plan.Carried.Messages, p.Scale, p.WeightOf(1))
	firstServed := min(max(min(int(tuning.InPlace*float64(plan.RecapWeight)), plan.RecapWeight-notes.Least), 0)+plan.Spare, ofFree(tuning.Task))
	inPlace.KeepTask(firstServed)
	inPlace.KeepState(firstServed - inPlace.Weight())
	agent := inPlace.IsAgent()
	if agent {
		inPlace.KeepRequests(min(firstServed-inPlace.Weight(), ofFree(tuning.Requests)))
	}

	changed := inPlace.Changed()
	write := func() (thin.Written, notes.Recap) {
		written := inPlace.Write()
		beside := notes.Beside{Shows: inPlace.Shows, Agent: agent, Text: written.Text, Steps: written.Steps, Changed: changed}
		return written, notes.Write(h, plan.Cut, plan.Summary, min(plan.RecapWeight, room-inPlace.Weight()), beside)
	}
	written, recap := write()
	if agent { // the recap is written again, so that it lists only names that are still not shown
		used := inPlace.Weight() + recap.Weight
		wanted := max(p.WeightOf(p.Target+tuning.OldSteps-p.Share(plan.Kept+used)), ofFree(tuning.LeastOldSteps))
		inPlace.Fill(min(wanted, room-used), room-used)
		written, recap = write()
	}

	if instructions := plan.Carried.instructionsBeside(written.Whole); instructions != "" {
		recap.Notes, recap.Weight = text.Join("\n\n", recap.Notes, instructions), recap.Weight+tokens.Estimate(instructions)+1
	}
	return &checkpoint.Checkpoint{
		Span: plan.Span, Cut: plan.Cut, Trims: plan.Trims, Carried: written.Whole, Thinned: written.Thinned, Summary: plan.Summary,
		SummaryText: recap.Summary, Notes: recap.Notes, System: recap.System, Weight: recap.Weight + written.Weight,
		Usable: int(p.free() * float64(p.Window())), Density: p.Scale.Density,
	}
}
