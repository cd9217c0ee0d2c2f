package tokens

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxModels = 1024
	// minSample keeps out requests that are mostly a chat template's own text.
	minSample = 100
	// Each sample leaves the earlier ones this share of their say.
	sampleDecay = 0.8
)

// Calibration learns, for each model, how many of its tokens a unit of weight
// makes. It is safe for concurrent use.
type Calibration struct {
	models *lru.Cache[string, *samples]
}

type samples struct {
	sync.Mutex
	weight, tokens float64
}

// NewCalibration returns a Calibration that knows no model yet.
func NewCalibration() *Calibration {
	models, _ := lru.New[string, *samples](maxModels) // fails only for a size below one
	return &Calibration{models}
}

// Density returns the model's tokens per unit of weight, if any were counted.
func (c *Calibration) Density(model string) (float64, bool) {
	s, ok := c.models.Get(model)
	if !ok {
		return 1, false
	}
	s.Lock()
	defer s.Unlock()
	return density(s.tokens, s.weight), true
}

// Add takes in a reading, unless it says little about the model's tokenizer.
func (c *Calibration) Add(model string, r Reading) {
	if !r.calibrates(minSample) {
		return
	}
	s, ok := c.models.Get(model)
	if !ok {
		c.models.Add(model, &samples{weight: float64(r.Weight), tokens: float64(r.Tokens)})
		return
	}
	s.Lock()
	defer s.Unlock()
	s.weight = s.weight*sampleDecay + float64(r.Weight)
	s.tokens = s.tokens*sampleDecay + float64(r.Tokens)
}

func density(tokens, weight float64) float64 { return min(max(tokens/weight, 0.25), 4) }
