package tokens

// Cache is what a conversation's replies have shown of the provider's prompt
// cache. The zero value has shown nothing. Its JSON is stored.
type Cache struct {
	// Repeated is the tokens that requests had in common with the one before, and
	// Hit those of them that were read from the cache. Older requests count for less.
	Repeated int `json:"repeated,omitempty"`
	Hit      int `json:"hit,omitempty"`
	// Writes is set once the provider has reported tokens as written to its cache.
	Writes bool `json:"writes,omitempty"`
}

// leastCached is the shortest prefix that nearly every provider caches.
const leastCached = 2048

// After returns c with the usage of a request that repeated so many tokens of the one before.
func (c Cache) After(repeated int, u Usage) Cache {
	c.Writes = c.Writes || u.Written > 0
	if repeated = min(repeated, u.Prompt); u.ReportsCache && repeated >= leastCached {
		c.Repeated, c.Hit = c.Repeated*3/4+repeated, c.Hit*3/4+min(u.Cached, repeated)
	}
	return c
}

// Known reports whether the provider has said anything of its cache.
func (c Cache) Known() bool { return c.Repeated > 0 }

// Predict is the usage of a prompt that repeats so many tokens of the one before. An unknown cache saves nothing.
func (c Cache) Predict(prompt, repeated int) Usage {
	u := Usage{Prompt: prompt}
	if c.Known() {
		u.Cached = int(float64(min(repeated, prompt)) * float64(c.Hit) / float64(c.Repeated))
	}
	if c.Writes {
		u.Written = prompt - u.Cached
	}
	return u
}
