package notes

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
	"abridge/tokens"
)

// userWords is what the user wrote in the messages that are left out.
type userWords struct {
	first     string   // the first request, unless it is still shown
	pins      []string // defused
	sentences []userSentence
}

type userSentence struct {
	text    string
	message int
	place   int // among all the sentences
	// rule is 2 for what is plainly a standing instruction, 1 for what may be one.
	rule  int
	worth float64
	taken bool
}

// maxSentencesPerMessage keeps a pasted document from passing as the user's own words.
// Its first and last sentences are the likeliest to be theirs.
const maxSentencesPerMessage = 24

// collectUserWords reads the messages before cut, but for those that the model is still shown whole.
func collectUserWords(h *history.History, cut int, shown func(message int) bool) *userWords {
	words := &userWords{}
	seen, begun := map[string]bool{}, false
	for i := range cut {
		if h.Speaker(i) != wire.User {
			continue
		}
		said := h.Spoken(i)
		isFirst := !begun && said != ""
		if begun = begun || isFirst; shown(i) {
			continue
		}
		if isFirst {
			words.first = said
		}
		said = words.takePins(said)
		all := slices.Collect(text.Prose(said))
		for n, sentence := range all {
			rule := ruleStrength(sentence)
			if !seen[sentence] && (rule > 0 || min(n, len(all)-1-n) < maxSentencesPerMessage/2) {
				seen[sentence] = true
				recency := float64(i+1) / float64(cut)
				worth := float64(rule) + specificity(sentence) + tuning.Recency*recency
				words.sentences = append(words.sentences, userSentence{text: sentence, message: i, place: len(words.sentences), rule: rule, worth: worth})
			}
		}
	}
	slices.SortStableFunc(words.sentences, func(a, b userSentence) int { return cmp.Or(b.rule-a.rule, cmp.Compare(b.worth, a.worth)) })
	return words
}

// takePins collects what was said between <pin> and </pin>, and returns the rest.
func (w *userWords) takePins(said string) string {
	var rest []string
	for {
		before, after, _ := strings.Cut(said, "<pin>")
		pin, after, closed := strings.Cut(after, "</pin>")
		if !closed {
			return strings.Join(append(rest, said), "\n")
		}
		if pin = strings.TrimSpace(pin); pin != "" {
			w.pins = append(w.pins, "- "+text.Defuse(pin))
		}
		rest, said = append(rest, before), after
	}
}

// take lists the worthiest sentences that fit in weight and that are neither
// taken nor in shown: only those that read like instructions, or any.
func (w *userWords) take(weight int, rulesOnly bool, shown string) string {
	var chosen []userSentence
	for i := range w.sentences {
		s := &w.sentences[i]
		if weight < text.MinMeaningful || rulesOnly && s.rule == 0 {
			break
		}
		cost := tokens.Estimate(s.text) + 2
		if s.taken || cost > weight || s.rule == 0 && cost < text.MinMeaningful+2 || strings.Contains(shown, text.Defuse(s.text)) {
			continue
		}
		s.taken, weight, chosen = true, weight-cost, append(chosen, *s)
	}
	slices.SortFunc(chosen, func(a, b userSentence) int { return a.place - b.place })
	var list strings.Builder
	for i, s := range chosen {
		if i > 0 && chosen[i-1].message == s.message && chosen[i-1].place+1 == s.place {
			list.WriteString(" " + s.text)
		} else {
			list.WriteString("\n- " + s.text)
		}
	}
	return text.Defuse(strings.TrimPrefix(list.String(), "\n"))
}

// specificity favours statements about oneself with numbers and names in them,
// over questions and small talk.
func specificity(sentence string) (score float64) {
	if strings.HasSuffix(sentence, "?") || strings.HasSuffix(sentence, "？") {
		score += tuning.IsQuestion
	}
	if strings.ContainsFunc(sentence, unicode.IsDigit) {
		score += tuning.HasNumber
	}
	names, personal := 0.0, 0.0
	for i, word := range strings.Fields(sentence) {
		switch word {
		case "I", "I'm", "I've", "my", "My", "we", "We", "our", "Our":
			personal = tuning.AboutSelf
		default:
			if i > 0 && word[0] >= 'A' && word[0] <= 'Z' {
				names += tuning.ProperName
			}
		}
	}
	return score + personal + min(names, tuning.ProperNames)
}
