package lexicon

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRulesAreToldFromOtherSentences(t *testing.T) {
	for sentence, want := range map[string]Kinds{
		"Never touch the billing tables.":        Lasting,
		"That is fine, but please don’t deploy.": Order,
		"One more thing: always run the linter.": Lasting,
		"We write dates in full from now on.":    Lasting,
		"- Do not push":                          Order,
		"Could you stop using emojis?":           Order,
		"The totals must match the ledger.":      Hint,
		"请用中文回答所有问题。":                            Order,
		"NON cancellare l'archivio.":             Order | Hint,
		"Never touch the billing tables, is it?": 0,
		"It must have been the billing tables.":  0,
		"Don't worry, but never push.":           Lasting,
		"No problem, Dave.":                      0,
		"I never liked the billing tables.":      0,
		"It is in config.use and nowhere else.":  0,
		"It was a non issue for the mai tai.":    0,
		"这个特别好看。":                                0,
	} {
		assert.Equal(t, want, Read(sentence)&MaybeRule, sentence)
	}
}

func TestARefusalIsKnownByItsOpening(t *testing.T) {
	for answer, want := range map[string]bool{
		"I’m sorry, that is not possible.": true, "Lo siento, no es posible.": true, "抱歉，我做不到。": true,
		"The user wrote: I'm sorry, it broke.": false,
	} {
		assert.Equal(t, want, Read(answer).Has(Refusal), answer)
	}
}

func TestEveryEntryIsFoundInItself(t *testing.T) {
	for line := range strings.Lines(source) {
		name, entries, ok := strings.Cut(strings.TrimSpace(line), ": ")
		if !ok || line[0] == '#' {
			continue
		}
		for entry := range strings.SplitSeq(entries, ", ") {
			if kind := kindNames[name]; kind >= courtesy {
				assert.Equal(t, []string{strings.ToLower(entry)}, strings.Fields(entry))
			} else if words := strings.Trim(entry, "^|*"); !Read(words).Has(kind) {
				assert.True(t, Read(words+". é é é é").Has(kind), "%s: %s", name, entry)
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const sentence = "I am trying to move the orchard's records to a new database, but the import stops at row 4,000."
	b.SetBytes(int64(len(sentence)))
	for b.Loop() {
		Read(sentence)
	}
}
