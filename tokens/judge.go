package tokens

// Verdict is what a reported count turned out to mean.
type Verdict int

const (
	// Counted means that the count is the request's size, as far as can be told.
	Counted Verdict = iota
	// Implausible means that the count cannot be this request's.
	Implausible
	// Truncated means that the provider silently cuts prompts at Reading.Peak.
	Truncated
)

const (
	// minWindow is below any window that a server truncates to. Usage that stalls
	// under it is a placeholder, or counts only the uncached part.
	minWindow = 1000
	// leastDensity is below that of any tokenizer. Growth is judged by it, as a
	// learned density may itself come from wrong counts.
	leastDensity = 0.35
	// minGrowth outweighs what chat templates differ by.
	minGrowth = 400
)

// Judge weighs the count reported for a request against the conversation's
// earlier ones, and returns the reading to go on from.
//
// One count that fails to grow has many causes, such as a router's change of
// tokenizer, after which usage grows again. Truncation is when it stays at
// the very same count, or is still behind after the request has grown by a tenth.
func (s Scale) Judge(size Size, reported int) (Reading, Verdict) {
	last := s.Last
	growth := size.sure() - last.Base.sure()
	shortfall := int(leastDensity*float64(growth)) - (reported - last.BaseTokens)
	// Estimates of text that came or went may be a fifth off.
	noise := 24 + int(s.Density*float64(last.Base.Unsure+last.Base.Fleeting/5))
	stalled := growth >= 0 && shortfall > noise

	last.Latest = size.Weight
	if s.tooLow(size, reported, stalled) || reported > 6*size.Weight+20*size.Unsure+2000 {
		return last, Implausible
	}
	if s.surprising(size, reported) && !last.Doubted {
		last.Doubted = true
		return last, Implausible
	}

	next := Reading{Size: size, Tokens: reported, Base: size, BaseTokens: reported, Latest: size.Weight}
	switch {
	case growth < 0:
	case last.Stall > 0 && (stalled || reported <= last.Stall*11/10):
		next.Stall, next.Peak = last.Stall, max(last.Peak, reported)
		next.Base, next.BaseTokens = last.Base, last.BaseTokens
		pinned := reported == last.Tokens && reported == next.Peak && size.sure() > last.sure()+noise
		if stalled && (pinned || growth >= max(next.Peak/10, minGrowth)) && reported >= next.Peak*2/3 {
			return next, Truncated
		}
	case stalled:
		next.Stall = max(last.BaseTokens, reported)
		next.Peak = next.Stall
	case shortfall > 0:
		next.Base, next.BaseTokens = last.Base, last.BaseTokens
	}
	return next, Counted
}

// tooLow reports whether a count is a placeholder, or that of the new messages
// alone, as from a server that leaves out what it has cached.
func (s Scale) tooLow(size Size, reported int, stalled bool) bool {
	if reported < minWindow {
		return reported <= 0 || stalled || reported < size.sure()/3
	}
	added := max(s.Density, 1) * float64(size.Weight-s.Last.Latest)
	return stalled && s.Last.Latest > 0 && reported < int(added*1.25)+200
}

// surprising reports whether a count looks like the sum of several calls.
func (s Scale) surprising(size Size, reported int) bool {
	expected := s.Tokens(size.Weight)
	if s.Last.Tokens == 0 && reported <= 3*expected {
		return false
	}
	return reported > 2*expected+200+20*max(0, size.Unsure-s.Last.Unsure)
}
