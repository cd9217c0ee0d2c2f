package recall_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/internal/chattest"
	"abridge/compact/internal/recall"
)

func TestAQuestionFindsInflectedWordsAndCompounds(t *testing.T) {
	for question, detail := range map[string]string{
		"Wo ist mein Fahrrad?":  "Das Damenfahrrad steht im Keller.",
		"Wie heißt die Straße?": "Sie wohnt in der Hauptstrasse.",
		"Anahtar nerede?":       "Anahtarları çekmeceye koydum.",
		"Gdzie paszport?":       "Nie mam paszportu przy sobie.",
		"Missä avaimet ovat?":   "Jätin avaimeni keittiöön.",
		"أين مكتبة؟":            "ذهبت إلى المَكْتَبَةِ أمس.",
		"איפה מפתח?":            "המפתחות במגירה.",
		"किताब कहाँ है?":        "किताबें अलमारी में हैं।",
		"Το διαβατήριο;":        "Ο αριθμός του διαβατηρίου χάθηκε.",
		"กุญแจสำรองอยู่ที่ไหนนะ": "กุญแจสำรองอยู่ในลิ้นชัก",
	} {
		assert.Contains(t, recalled(t, amidTalk(chattest.Assistant(detail)), question), detail, question)
	}
}

func TestEnglishIsMatchedByStemsAlone(t *testing.T) {
	c := amidTalk(chattest.Assistant("The locksmith is at the café."))
	assert.Empty(t, recalled(t, c, "Blacksmith?"))
	assert.Empty(t, recalled(t, c.Add(chattest.User("Schön.")), "Who is the blacksmith?"))
}

func TestQuestionsAreKnownWithoutALatinMark(t *testing.T) {
	for message, want := range map[string]bool{
		"Το βρήκες;": true, "กุญแจอยู่ที่ไหน": true, "wo ist der schlüssel": true, "Tell me more": true,
		"x = α + β;": false, "กุญแจอยู่ในลิ้นชัก": false, "It broke, which is sad.": false,
	} {
		assert.Equal(t, want, recall.Asks(message), message)
	}
}

func TestTheUsersQuestionIsFoundInsideRetrievedText(t *testing.T) {
	x := indexOf(t, amidTalk(chattest.Assistant(vault)))
	for _, context := range []string{chattest.New().Filler(150) + " Is it so?", chattest.New().Filler(3000)} {
		for _, template := range []string{
			"### Task:\nAnswer from the context. Is it unclear? Say so.\n<context>\n<source id=\"1\">CONTEXT</source>\n</context>\n\n<user_query>\nQUERY\n</user_query>",
			"### Task:\nAnswer from the context.\n\n<context>\n<source id=\"1\">CONTEXT</source>\n</context>\nQUERY",
			"Attached document(s):\n```md\n# \"notes.txt\"\nCONTEXT\n```\n\nQUERY",
			"Context:\n[CONTEXT 0]:\nCONTEXT\n[END CONTEXT 0]\n\nQUERY",
			"Answer from these pieces.\n\nCONTEXT\n\nQuestion: QUERY\nHelpful Answer:",
			"CONTEXT\n\n### Frage\nQUERY",
			"QUERY\n\n<documents>\nCONTEXT\n</documents>",
			"QUERY\n\nCONTEXT\nThat is all.",
			"CONTEXT\n\nQUERY",
		} {
			message := strings.NewReplacer("[CONTEXT 0]", "[CONTEXT 0]", "END CONTEXT", "END CONTEXT", "CONTEXT", context, "QUERY", "Who was the locksmith?").Replace(template)
			found := search(x, message, room, noneShown).Text
			assert.Contains(t, found, vault, template)
			assert.NotContains(t, found, "on day 1.", template)
		}
	}
}

func TestARecalledRuleComesWithWhatLiftedIt(t *testing.T) {
	const rule = "Never suggest anything that needs digging."
	for _, lift := range []string{"Digging suits me.", "I take that back."} {
		x := indexOf(t, amidTalk(chattest.User(rule)).Add(chattest.User(lift)).Talk(5))
		found := x.Search("What do you suggest?", room, noneShown, slices.Values([]int32(nil)))
		require.Contains(t, x.Quote(found.Passages), rule)
		for weight := range found.Weight + 1 {
			if shorter := found.Within(weight); shorter.Weight > 0 {
				quoted := x.Quote(shorter.Passages)
				assert.True(t, !strings.Contains(quoted, rule) || strings.Contains(quoted, lift), quoted)
			}
		}
	}
}

func TestAPassageKeepsItsSpeakerAndIsFoundByTheName(t *testing.T) {
	c := amidTalk(`{"role":"user","name":"Oskar","content":"I will bring plates."}`)
	assert.Contains(t, recalled(t, c, "What about Oskar?"), "\nUser (Oskar): I will bring plates.")
}

func TestAPassageBesideALostImageSaysSo(t *testing.T) {
	c := chattest.New()
	c.Add(chattest.Parts("user", chattest.TextPart(vault+" "+c.Filler(3000)), chattest.ImagePart(40)))
	assert.Regexp(t, `(?s)Ibsen.* … .*\[image no longer shown\]`, recalled(t, c, "Which locksmith?"))
}

func TestGramsAddAtMostHalfToAnIndex(t *testing.T) {
	size := func(sign string) int {
		var text strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&text, "%s verylongword%c%c%c ", sign, 'a'+i%26, 'a'+i/26%26, 'a'+i/676)
		}
		return indexOf(t, chattest.New(chattest.User(text.String()))).Bytes()
	}
	english, german := size("the"), size("der")
	assert.Greater(t, german, english*11/10)
	assert.Less(t, german, english*16/10) // "der" is a term, and "the" is none
}

func BenchmarkExtend(b *testing.B) {
	h := chattest.New().Talk(2000).Parse(b)
	for b.Loop() {
		new(recall.Index).Extend(h, 0, h.Len(), false)
	}
}

func BenchmarkSearch(b *testing.B) {
	h := chattest.New().Talk(1000).Add(chattest.Assistant(vault)).Talk(1000).Parse(b)
	x := new(recall.Index).Extend(h, 0, h.Len(), false)
	for b.Loop() {
		x.Search("Which locksmith had the kettle?", room, noneShown, slices.Values([]int32(nil)))
	}
}
