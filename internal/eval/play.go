package eval

import (
	"context"
	"encoding/json"
	"slices"
	"sort"

	"github.com/tidwall/gjson"

	"abridge/compact"
	"abridge/compact/wire"
	"abridge/internal/replay"
)

// maxQuestions of a conversation are asked, which bounds the time.
const maxQuestions = 100

// played is what came of one conversation.
type played struct {
	result replay.Result
	// recall has an entry for each question, and blockMisses one for each reply that repeats a block.
	recall, blockMisses []scores
	newestCost          float64
	failedSummaries     int
	tasks               []*task
}

// playing is a conversation on its way through the engine.
type playing struct {
	*replay.Player
	played   played
	settings Settings
	history  *compact.History
	// lead counts the system messages at the start, which history does not number.
	lead    int
	sampled sample[*task]
	finder  finder
	// The last request in the view Newest: where it began, and its tokens.
	newestFrom, newestTokens int
}

func play(ctx context.Context, s Settings, saved *replay.Conversation) (*played, error) {
	probes, err := probesIn(saved.Fields, len(saved.Messages))
	if err != nil {
		return nil, err
	}
	p := &playing{Player: replay.NewPlayer(s.Policy, promptOnly(saved)), settings: s}
	defer p.Close()
	if p.Summarizer, p.Continuer = s.Summarizer, s.Continuer; len(s.Scorers) > 0 {
		p.sampled.most = s.Samples
	}
	if p.history, err = p.Parse(p.Messages); err != nil {
		return nil, err
	}
	p.lead = len(p.Messages) - p.history.Len()
	p.shorten(len(probes) > 0)

	meter := replay.NewMeter(p.Player, s.PricesSummaries)
	if err = p.Play(ctx, func(step replay.Step) bool { meter.Measure(step); p.reply(step, len(probes) == 0); return true }); err != nil {
		return nil, err
	}
	messages := p.Messages
	probes = slices.DeleteFunc(probes, func(q probe) bool { return slices.Max(q.evidence) >= len(messages) })
	for _, q := range spread(probes, maxQuestions) {
		asking := append(slices.Clip(messages), userMessage(q.Question))
		if err = p.Branch(ctx, asking, func(step replay.Step) { p.answer(step, q) }); err != nil {
			return nil, err
		}
	}
	p.played.result, p.played.tasks, p.played.failedSummaries = meter.Result(), p.sampled.all(), p.FailedSummaries()
	return &p.played, nil
}

// promptOnly leaves out the fields that are no part of the prompt: a data set's own, and those that steer a reply.
func promptOnly(saved *replay.Conversation) *replay.Conversation {
	c, inner := *saved, *saved.Conversation
	fields := `{"model":` + string(gjson.AppendJSONString(nil, c.Model))
	if tools := gjson.Get(c.Fields, "tools"); tools.IsArray() {
		fields += `,"tools":` + tools.Raw
	}
	inner.Fields, c.Conversation = fields+"}", &inner
	return &c
}

// shorten applies Settings.History, and for questions ends the conversation with a reply that awaits no result.
func (p *playing) shorten(forQuestions bool) {
	h, end := p.history, p.history.Len()
	if most := p.settings.History; most > 0 {
		end = sort.Search(end, func(last int) bool { return p.tokens(0, last+1) > most })
	}
	for forQuestions && end > 0 && (h.Role(end-1) != wire.Assistant || h.AwaitsResult(end)) {
		end--
	}
	p.Messages = p.Messages[:p.lead+end]
}

// tokens estimates a request with the messages in [from, to).
func (p *playing) tokens(from, to int) int {
	return p.history.Fixed() + p.history.Size(from, to).Weight
}

// reply measures a recorded turn, and may make a task of it if it draws on what some view has dropped.
func (p *playing) reply(step replay.Step, isTask bool) {
	end := step.Asked - p.lead
	from := p.oldestThatFits(step, end)
	tokens, cached := p.tokens(from, end), p.newestTokens
	if from != p.newestFrom {
		cached = p.history.Fixed()
	}
	p.played.newestCost += p.Tariff.Cost(tokens, cached)
	p.newestFrom, p.newestTokens = from, tokens
	if from == 0 || step.Asked == len(p.Messages) {
		return
	}

	action := actionOf(p.history.Message(end))
	p.finder.advance(p.Messages[:step.Asked])
	if repeated := p.finder.repeated(action.texts); len(repeated) > 0 {
		var misses scores
		for view, messages := range p.views(step, from, end, nil) {
			misses[view] = 1 - shareFound(&p.finder, repeated, messages, (*reading).hasBlock)
		}
		p.played.blockMisses = append(p.played.blockMisses, misses)
	}
	if !isTask {
		return
	}
	recent := slices.Concat(p.Messages[:p.lead], p.Messages[p.lead+oldestInAll(step, from, end):step.Asked])
	if p.finder.drawsOnThePast(action.written, recent) {
		p.sampled.offer(func() *task { return p.newTask(Goal{Expected: action.written}, p.views(step, from, end, nil)) })
	}
}

// answer measures a question, unless every view has its evidence among the recent messages.
func (p *playing) answer(step replay.Step, q probe) {
	end := len(p.Messages) - p.lead
	from := p.oldestThatFits(step, end)
	if from == 0 || slices.Min(q.evidence)-p.lead >= oldestInAll(step, from, end) {
		return
	}
	p.finder.advance(p.Messages)
	var sentences []string
	for _, at := range q.evidence {
		if key := keySentence(p.finder.reading(p.Messages[at]).text, q.Goal); key != "" {
			sentences = append(sentences, key)
		}
	}
	if len(sentences) == 0 {
		return
	}
	all := p.views(step, from, end, []string{userMessage(q.Question)})
	var recall scores
	for view, messages := range all {
		recall[view] = shareFound(&p.finder, sentences, messages, (*reading).hasSentence)
	}
	p.played.recall = append(p.played.recall, recall)
	p.sampled.offer(func() *task { return p.newTask(q.Goal, all) })
}

func (p *playing) newTask(goal Goal, all [views][]string) *task {
	t := &task{Conversation: p.Number, Goal: goal}
	for view := range views {
		t.Views[view] = attempt{View: view.String(), Request: json.RawMessage(p.Request(all[view]))}
	}
	return t
}
