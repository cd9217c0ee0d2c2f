package notes

import (
	"hash/maphash"
	"strings"
	"unicode"

	"abridge/compact/internal/history"
	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/text"
	"abridge/compact/internal/tuning"
	"abridge/compact/wire"
)

// rate sets the worth of the sentences of the messages before cut, and which of them may be rules.
func rate(sentences []userSentence, h *history.History, cut int) {
	novel, usual, usualReply := novelties(sentences), 0.0, usualReply(h, cut)
	for _, n := range novel {
		usual += n.routine / float64(len(novel))
	}
	crowding := min(max(0, 2*usual/tuning.Crowding-1), 1)
	for i := range sentences {
		s := &sentences[i]
		s.worth = specificity(s.Text) + tuning.Recency*float64(s.Message+1)/float64(cut)
		s.worth += tuning.IsRoutine*novel[i].routine*crowding + min(tuning.RareWord*float64(novel[i].rareWords), tuning.RareWords)
		switch {
		case s.Wording.Has(lexicon.Rule):
			s.worth += tuning.IsRule
		case s.Wording.Has(lexicon.Hint):
			s.worth += tuning.MayBeRule
		}
		if s.isData {
			s.worth += tuning.IsData
		}
		if lexicon.IsQuestion(s.Text) {
			continue
		}
		// Two signs of a rule that need no list of words.
		if isAcknowledged(h, s.Message, usualReply) {
			s.worth, s.Wording = s.worth+tuning.IsAcknowledged, s.Wording|lexicon.Hint
		}
		if standsOut := novel[i].routine == 0 && usual > tuning.Crowding; standsOut {
			s.Wording |= lexicon.Hint
		}
	}
}

// usualReply is the mean weight of the assistant's messages before cut.
func usualReply(h *history.History, cut int) int {
	weight, replies := 0, 0
	for i := range cut {
		if h.Role(i) == wire.Assistant {
			weight, replies = weight+h.Size(i, i+1).Weight-history.MessageWeight, replies+1
		}
	}
	return weight / max(replies, 1)
}

// shortMessage is the weight of two or three sentences.
const shortMessage = 60

// isAcknowledged reports whether message i is short, and its whole answer under a quarter of the usual one: "Understood."
func isAcknowledged(h *history.History, i, usualReply int) bool {
	const paragraph = 40 // where all replies are short, a shorter one says nothing
	return usualReply >= paragraph && i+2 < h.Len() && h.Role(i+1) == wire.Assistant && h.Role(i+2) == wire.User &&
		h.Size(i, i+1).Weight <= shortMessage && h.Size(i+1, i+2).Weight-history.MessageWeight <= min(usualReply/4, shortMessage)
}

// novelty is how a sentence differs from the user's others.
type novelty struct {
	// routine is 1 for one that is put together from the others, as one from a form or a habit is, and 0 for one in words of its own.
	routine   float64
	rareWords int
}

// novelties counts a sentence that is repeated exactly only once.
func novelties(sentences []userSentence) []novelty {
	const rare = 3                       // a rule and what lifts it share some words
	type use struct{ word, pair uint64 } // the pair is with the word before
	var uses []use
	ends, counts, seed := make([]int, len(sentences)), map[uint64]int32{}, maphash.MakeSeed()
	for i, s := range sentences {
		previous := uint64(1)
		eachPiece(strings.ToLower(s.Text), func(piece string) {
			word := maphash.String(seed, piece)
			u := use{word, 31*previous + word}
			if uses, previous = append(uses, u), word; !s.repeated {
				counts[u.word]++
				counts[u.pair]++
			}
		})
		ends[i] = len(uses)
	}
	all, start := make([]novelty, len(sentences)), 0
	for i, end := range ends {
		rarePairs := 0.0
		for _, u := range uses[start:end] {
			if counts[u.pair] <= rare {
				rarePairs++
			}
			if counts[u.word] <= rare {
				all[i].rareWords++
			}
		}
		all[i].routine, start = max(0, 1-rarePairs/float64(max(end-start, 1))/tuning.Novel), end
	}
	return all
}

// eachPiece visits the runs of letters in a sentence, and in a script without spaces each character.
func eachPiece(sentence string, visit func(string)) {
	start, alone := -1, false
	for i, r := range sentence {
		isLetter := unicode.IsLetter(r) || r > unicode.MaxASCII && unicode.IsMark(r)
		if start >= 0 && (alone || !isLetter || text.IsUnspaced(r)) {
			visit(sentence[start:i])
			start = -1
		}
		if start < 0 && isLetter {
			start, alone = i, text.IsUnspaced(r)
		}
	}
	if start >= 0 {
		visit(sentence[start:])
	}
}

// specificity favours statements about oneself with numbers and names in them,
// over questions and small talk.
func specificity(sentence string) (score float64) {
	if lexicon.IsQuestion(sentence) {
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
