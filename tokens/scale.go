package tokens

// Size is a request's weight: its tokens by Estimate, before any calibration.
type Size struct {
	Weight int `json:"weight"`
	// Unsure is the part of Weight that a provider may count quite differently,
	// such as images and reasoning.
	Unsure int `json:"unsure,omitempty"`
	// Fleeting is the part of Weight that the next request may not repeat.
	Fleeting int `json:"fleeting,omitempty"`
}

// sure is the weight that every provider counts.
func (s Size) sure() int { return s.Weight - s.Unsure }

// Reading is a provider's count, tied to the size of the request it measured.
type Reading struct {
	Size
	Tokens int `json:"tokens"`
	// Stall is the level at which usage first failed to follow a growing request,
	// and Peak the highest count since. Both are zero while it follows.
	Stall int `json:"stall,omitempty"`
	Peak  int `json:"peak,omitempty"`
	// Base and BaseTokens are the request that growth is measured from, and its
	// count. They stay behind while small steps add up.
	Base       Size `json:"base,omitzero"`
	BaseTokens int  `json:"base_tokens,omitempty"`
	// Latest is the weight of the last request, even if its count was not believed.
	Latest int `json:"latest,omitempty"`
	// Doubted is set when the count after this one was too high to believe.
	Doubted bool `json:"doubted,omitempty"`
}

func (r Reading) calibrates(minWeight int) bool {
	return r.Weight >= minWeight && r.Unsure <= r.Weight/10 && r.Stall == 0
}

// Scale turns weight into one model's tokens, within one conversation.
type Scale struct {
	Density float64 // tokens per unit of weight
	Last    Reading // zero before the first count
}

// ownDensityFrom is the weight at which a conversation's own text tells more
// than the model's other conversations do.
const ownDensityFrom = 1000

// NewScale returns the scale for a model's density and a conversation's last reading.
func NewScale(modelDensity float64, last Reading) Scale {
	if last.calibrates(ownDensityFrom) {
		return Scale{density(float64(last.Tokens), float64(last.Weight)), last}
	}
	return Scale{modelDensity, last}
}

// Tokens estimates a request: the last count plus what is new, or for a lighter
// request, its share of the last count.
func (s Scale) Tokens(weight int) int {
	if weight < s.Last.Weight {
		return weight * s.Last.Tokens / s.Last.Weight
	}
	return s.Last.Tokens + int(float64(weight-s.Last.Weight)*s.Density+0.5)
}

// Weight is the weight of new text that makes this many tokens.
func (s Scale) Weight(tokens int) int { return int(float64(tokens) / s.Density) }
