package tokens

// Usage is a provider's count for one reply, or a sum of them.
type Usage struct {
	// Prompt includes the tokens that were read from the cache, Cached, and those Written to it at a price.
	Prompt, Cached, Written int
	Completion              int
	// ReportsCache is set if the provider said how much was cached, even if that was nothing.
	ReportsCache bool
}

// Plus is the usage of both together.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		Prompt: u.Prompt + other.Prompt, Cached: u.Cached + other.Cached, Written: u.Written + other.Written,
		Completion: u.Completion + other.Completion, ReportsCache: u.ReportsCache || other.ReportsCache,
	}
}
