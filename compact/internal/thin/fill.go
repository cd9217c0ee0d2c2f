package thin

import (
	"math"
	"slices"
	"sort"
	"strings"

	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
	"abridge/tokens"
)

// A block of a result ends at the first blank line after shortBlock lines, or else after longBlock.
const shortBlock, longBlock = 16, 32

func blocksOf(output string) (blocks []text.Span) {
	var block text.Span
	lines := 0
	for line := range strings.Lines(output) {
		block.End, lines = block.End+len(line), lines+1
		if lines == longBlock || lines > shortBlock && plainLine(line) == "" || block.End == len(output) {
			blocks, block.Start, lines = append(blocks, block), block.End, 0
		}
	}
	return blocks
}

// plainLine is a line without its indentation, and without the number that a viewer has given it.
func plainLine(line string) string {
	line = strings.TrimSpace(line)
	if rest := strings.TrimLeft(line, "0123456789"); rest != line {
		return strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(rest), ":|→"))
	}
	return line
}

// shortLine is the length in bytes below which a line is quickly written again.
const shortLine = 16

// lineWorths has, for each line that is not shown, how likely it is to be needed again.
type lineWorths struct {
	numbers map[string]int32
	worth   []float64
}

// add returns the numbers of a text's lines, each of which is worth at least so much.
func (w *lineWorths) add(words string, worth float64) (lines []int32) {
	for line := range strings.Lines(words) {
		if line = plainLine(line); len(line) < shortLine {
			continue
		}
		n, known := w.numbers[line]
		if !known {
			n = int32(len(w.worth))
			w.numbers[line], w.worth = n, append(w.worth, 0)
		}
		w.worth[n], lines = max(w.worth[n], worth), append(lines, n)
	}
	return lines
}

func (w *lineWorths) sum(lines []int32) (sum float64) {
	for _, n := range lines {
		sum += w.worth[n]
	}
	return sum
}

func (w *lineWorths) show(lines []int32) {
	for _, n := range lines {
		w.worth[n] = 0
	}
}

// candidate is a step's calls, or with a span, a block of one of its results too.
type candidate struct {
	step, result int
	span         text.Span
	weight       int // of the block
	lines        []int32
	taken        bool
}

// filling is the state of one Fill.
type filling struct {
	*Selection
	lineWorths
	// For each step within reach: its bare weight, the lines of its calls, and its candidates.
	bare       map[int]int
	callLines  map[int][]int32
	candidates map[int][]*candidate
	queue      queue
}

// Fill keeps the calls and the blocks of results that are worth most for their weight, to about weight and no
// more than most. An agent copies from what it wrote more than from what it read, and from a short result more than from a long one.
func (s *Selection) Fill(weight, most int) {
	slack := most - weight
	f := filling{Selection: s, lineWorths: lineWorths{numbers: map[string]int32{}}, bare: map[int]int{}, callLines: map[int][]int32{}, candidates: map[int][]*candidate{}}
	first := f.gather()
	for n := first; n < s.dropped; n++ {
		f.enqueue(n)
	}
	for len(f.queue) > 0 && weight > noteWeight {
		best := f.queue.Pop()
		switch rate, cost := f.rate(best.candidate); {
		case best.taken || rate == 0 || cost > weight+min(cost/2, slack): // a long call cannot be taken in part
		case rate < best.rate: // some of its lines have been shown since
			f.queue.Push(offer{best.candidate, rate})
		default:
			f.take(best.candidate, cost, &weight)
		}
	}
}

// gather weighs the lines of the steps within reach, and returns the first of those.
func (f *filling) gather() (first int) {
	h := f.history
	var shown []int32
	rewritten := map[string]bool{}
	for first = len(f.steps); first > 0; first-- {
		n, st := first-1, &f.steps[first-1]
		age := float64(h.Size(st.to, h.Len()).Weight) / float64(f.window)
		if age > tuning.StepReach {
			break
		}
		fresh := 1 / (1 + tuning.StepAge*age)
		for _, c := range st.calls {
			file := c.overwrites()
			if rewritten[file] { // an old version would pass for the current one
				continue
			}
			rewritten[file] = file != ""
			f.callLines[n] = append(f.callLines[n], f.add(strings.Join(c.texts, "\n"), c.lineWorth()*fresh)...)
		}
		kept, isKept := f.kept[n]
		isShown := n >= f.dropped || f.whole[st.from]
		if isShown || isKept {
			shown = append(shown, f.callLines[n]...)
		}
		f.candidates[n] = []*candidate{{step: n, result: -1, taken: isKept}}
		for i, r := range st.results {
			worth := fresh / math.Sqrt(1+float64(tokens.Estimate(r.text))/tuning.LongResult)
			for _, block := range blocksOf(r.text) {
				words := r.text[block.Start:block.End]
				c := &candidate{step: n, result: i, span: block, weight: tokens.Estimate(words) + noteWeight/2, lines: f.add(words, worth)}
				if c.taken = isShown || isKept && covers(kept[i], block); c.taken {
					shown = append(shown, c.lines...)
				}
				f.candidates[n] = append(f.candidates[n], c)
			}
		}
		if !isShown && !isKept {
			f.bare[n] = f.bareWeight(n)
		}
	}
	f.show(shown)
	return first
}

// lineWorth is least for a call of one line that changes nothing, which says little without its result.
func (c *call) lineWorth() float64 {
	if len(c.changed) > 0 || slices.ContainsFunc(c.texts, func(s string) bool { return strings.Contains(s, "\n") }) {
		return tuning.OwnLine
	}
	return tuning.LookLine
}

func covers(spans []text.Span, block text.Span) bool {
	for _, s := range spans {
		if s.Start <= block.Start && s.End >= block.End {
			return true
		}
	}
	return false
}

// enqueue offers all of a step's candidates at their rate now.
func (f *filling) enqueue(n int) {
	if _, isKept := f.kept[n]; !isKept && (!f.mayKeep(n) || f.steps[n].first((*call).isPlan).tool != "") { // an old plan would mislead
		return
	}
	for _, c := range f.candidates[n] {
		if rate, _ := f.rate(c); rate > 0 && !c.taken {
			f.queue.Push(offer{c, rate})
		}
	}
}

// rate is a candidate's worth for each unit of its cost. A block brings its call along.
func (f *filling) rate(c *candidate) (rate float64, cost int) {
	worth, cost := f.sum(c.lines), c.weight
	if _, isKept := f.kept[c.step]; !isKept {
		worth, cost = worth+f.sum(f.callLines[c.step]), cost+f.bare[c.step]
	}
	return worth / float64(max(cost, 1)), cost
}

func (f *filling) take(c *candidate, cost int, left *int) {
	*left, f.weight = *left-cost, f.weight+cost
	f.show(c.lines)
	c.taken = true
	if _, isKept := f.kept[c.step]; !isKept {
		f.kept[c.step] = make([][]text.Span, len(f.steps[c.step].results))
		f.show(f.callLines[c.step])
		f.enqueue(c.step) // its other blocks are now cheaper
	}
	if c.result >= 0 {
		f.kept[c.step][c.result] = append(f.kept[c.step][c.result], c.span)
	}
}

// offer is a candidate with its rate when that was last reckoned.
type offer struct {
	*candidate
	rate float64
}

// queue is in order of rate, the best last.
type queue []offer

func (q *queue) Push(o offer) {
	at := sort.Search(len(*q), func(i int) bool { return (*q)[i].rate > o.rate })
	*q = slices.Insert(*q, at, o)
}

func (q *queue) Pop() offer {
	best := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return best
}
