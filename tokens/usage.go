package tokens

// Usage is a provider's count for one reply. Prompt includes Cached.
type Usage struct {
	Prompt, Cached, Completion int
}
