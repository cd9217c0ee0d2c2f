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

// minWindow is below any window that a server truncates to. Usage that stays
// under it is a placeholder, or counts only the uncached part.
const minWindow = 1000

// Judge weighs the count reported for a request against the conversation's last
// one, and returns the reading to go on from.
//
// One count that fails to grow has many causes, such as a router's change of
// tokenizer. Only a second at the same level is taken for truncation.
func (s Scale) Judge(size Size, reported int) (Reading, Verdict) {
	last, expected := s.Last, s.Tokens(size.Weight)
	peak := max(last.Peak, last.Tokens)
	growth := expected - last.Tokens
	// Estimates of text that came or went may be a fifth off.
	noise := 24 + int(s.Density*float64(last.Unsure+size.Unsure+last.Fleeting/5))
	lagging := growth > 0 && expected-reported > growth/2
	stalled := lagging && expected-reported > growth/2+noise

	tooLow := reported < minWindow && (reported < (size.Weight-size.Unsure)/3 || stalled) ||
		stalled && reported < peak*2/5
	surprising := reported > 2*expected+200+20*max(0, size.Unsure-last.Unsure)
	if last.Tokens == 0 {
		surprising = surprising && reported > 3*expected
	}
	absurd := reported > 6*size.Weight+20*size.Unsure+2000
	switch {
	case reported <= 0 || tooLow || absurd:
		return last, Implausible
	case surprising && !last.Doubted:
		last.Doubted = true
		return last, Implausible
	case lagging && !stalled && last.Tokens >= minWindow && size.Unsure == 0 && reported >= last.Tokens-noise:
		return last, Counted // small steps add up against the same reading
	}

	next := Reading{Size: size, Tokens: reported}
	disproved := reported > last.Stall*11/10 || reported > expected+max(growth, 0)+noise || growth < -noise-last.Fleeting
	switch {
	case last.Stall > 0 && !disproved:
		next.Stall, next.Peak = last.Stall, max(peak, reported)
		if stalled && reported <= peak+growth/10 {
			return next, Truncated
		}
	case stalled:
		next.Stall, next.Peak = max(last.Tokens, reported), max(last.Tokens, reported)
	}
	return next, Counted
}
