package eval

import (
	"math"
	"math/rand/v2"
	"slices"
)

// scores are one task's, by view.
type scores [views]float64

// series has the scores of each conversation's tasks.
type series [][]scores

func (s *series) add(conversation []scores) {
	if len(conversation) > 0 {
		*s = append(*s, conversation)
	}
}

func (s series) size() (tasks int) {
	for _, conversation := range s {
		tasks += len(conversation)
	}
	return tasks
}

// means is that of each view, over the tasks that pick chooses: first among conversations, then within each.
func (s series) means(pick func(i, of int) int) (means scores) {
	tasks := 0
	for i := range s {
		conversation := s[pick(i, len(s))]
		for j := range conversation {
			for view, score := range conversation[pick(j, len(conversation))] {
				means[view] += score
			}
		}
		tasks += len(conversation)
	}
	for view := range means {
		means[view] /= float64(tasks)
	}
	return means
}

// Estimate is a figure with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

const resamples = 2000

// bootstrap holds the means of a series, and those of series drawn from it. Tasks of one
// conversation are alike, so conversations are drawn too. A task's views are always drawn together.
type bootstrap struct {
	observed scores
	drawn    [resamples]scores
}

func (s series) bootstrap() *bootstrap {
	random := rand.New(rand.NewPCG(1, 1))
	b := &bootstrap{observed: s.means(func(i, _ int) int { return i })}
	for i := range b.drawn {
		b.drawn[i] = s.means(func(_, of int) int { return random.IntN(of) })
	}
	return b
}

func (b *bootstrap) estimate(figure func(means scores) float64) Estimate {
	var drawn [resamples]float64
	for i, means := range b.drawn {
		drawn[i] = figure(means)
	}
	slices.Sort(drawn[:])
	const tail = resamples / 40
	return Estimate{figure(b.observed), drawn[tail], drawn[resamples-1-tail]}
}

// gapClosed is how far Abridge gets from Newest to Whole, or nil if those two cannot be told apart.
func (b *bootstrap) gapClosed() *Estimate {
	gap := b.estimate(func(means scores) float64 { return means[Whole] - means[Newest] })
	if gap.Low <= 0 && gap.High >= 0 {
		return nil
	}
	return new(b.estimate(func(means scores) float64 {
		const least = 1e-9 // a few of the draws may have no gap
		return (means[Abridge] - means[Newest]) / math.Copysign(max(math.Abs(means[Whole]-means[Newest]), least), gap.Value)
	}))
}
