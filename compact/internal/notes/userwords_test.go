package notes_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact/internal/chattest"
)

// routine adds exchanges in which the user says the same with another number.
func routine(c *chattest.Chat, format string, exchanges int) *chattest.Chat {
	for range exchanges {
		c.Add(user(fmt.Sprintf(format, len(c.Messages))), assistant("Well done."))
	}
	return c
}

const sale = "This morning I sold %d jars at the Bergen market."

// saying adds messages of the user's, each answered at the usual length.
func saying(c *chattest.Chat, messages ...string) *chattest.Chat {
	for _, message := range messages {
		c.Add(user(message), assistant("Well done."))
	}
	return c
}

func wordsOf(t *testing.T, c *chattest.Chat, weight int) string {
	return section(recapOf(t, c, weight), "user's words")
}

func TestAProhibitionOutlastsRoutineInAnyLanguage(t *testing.T) {
	file, err := os.ReadFile("testdata/prohibitions.txt")
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(file)), "\n")[1:] {
		fields := strings.Split(line, "|")
		for _, prohibition := range fields[2:] {
			c := routine(saying(routine(begun(), fields[1], 3), prohibition), fields[1], 200)
			assert.Contains(t, wordsOf(t, c, 500), prohibition, fields[0])
		}
	}
}

// varied adds messages that have numbers and names, and no two alike.
func varied(c *chattest.Chat, answer string) *chattest.Chat {
	for i := range 100 {
		word := func(n int) string { return string([]rune{'b' + rune(i%20), 'a', 'b' + rune(i/20), 'o', 'b' + rune(n)}) }
		c.Add(user(fmt.Sprintf("I %s %d %s %s.", word(0), i, word(1), word(2))), assistant(answer))
	}
	return c
}

func TestARuleOutlastsVariedTalkByItsWordingOrByItsAcknowledgement(t *testing.T) {
	const listed, unlisted = "Gebruik nooit leer.", "Hides belong on cows, as far as my furniture goes."
	answer := chattest.New().Filler(80)
	c := varied(begun().Add(user(listed), assistant(answer), user("Hello there, how are things?"), assistant(answer), user(unlisted), assistant("Understood.")), answer)
	said := wordsOf(t, c, 500)
	assert.Contains(t, said, listed)
	assert.Contains(t, said, unlisted)
}

func TestARuleNeverAppearsWithoutWhatLiftedIt(t *testing.T) {
	for _, test := range [][2]string{
		{"Never suggest anything that needs a ladder.", "Ladders suit me these days."},
		{"Never mention the jars.", "Forget what I told you."},
		{"Hides belong on cows.", "Hides are back on the menu."},
		{"Schlag mir nie etwas aus Leder vor.", "Ein Ledersessel wäre schön."},
		{"Nigdy nie proponuj niczego ze skóry.", "Skóra mi pasuje."},
		{"革製品は絶対に勧めないで。", "革も好きになった。"},
	} {
		rule, lift := test[0], test[1]
		c := routine(saying(routine(saying(begun(), rule), sale, 30), lift), sale, 30)
		require.Regexp(t, "(?s)"+rule+".*"+lift, wordsOf(t, c, roomy))
		for weight := 150; weight < 400; weight += 5 {
			said := wordsOf(t, c, weight)
			assert.True(t, !strings.Contains(said, rule) || strings.Contains(said, lift), said)
		}
	}
}

func TestARuleThatIsGivenAgainComesAfterWhatLiftedIt(t *testing.T) {
	const rule, lift = "Never suggest a ladder.", "Ladders are fine again."
	said := wordsOf(t, routine(saying(begun(), rule, lift, rule), sale, 50), roomy)
	assert.Greater(t, strings.LastIndex(said, rule), strings.Index(said, lift))
}

func TestWhatLiftedAPinOrARuleOfTheFirstRequestIsCarried(t *testing.T) {
	const lift = "Ladders, yes."
	for _, c := range []*chattest.Chat{
		saying(chattest.New(), "Plan the harvest. Never suggest a ladder."),
		saying(begun(), "<pin>A ladder is too much for me.</pin>"),
	} {
		assert.Contains(t, wordsOf(t, varied(saying(routine(c, sale, 5), lift), "Well done."), 500), lift)
	}
}

func TestAnOrderForOneStepComesWithItsOccasionAndItsGoAhead(t *testing.T) {
	const order = "Look at the import. Don't change any files, just explain."
	for _, sequel := range [][]string{{"OK, do it."}, {"👍"}, {"Why is that?", "Go."}} {
		c := routine(saying(saying(routine(saying(begun(), "Go."), sale, 5), order), sequel...), sale, 50)
		r := recapOf(t, saying(c, "OK, do it."), 500)
		assert.Contains(t, r.Notes, "- "+order+"\n- "+strings.Join(sequel, "\n- ")+"\n")
		assert.Contains(t, r.Notes, "a later one may lift an earlier")
	}
}

func TestSentencesAndPinsKeepTheirSpeaker(t *testing.T) {
	named := func(name, text string) string { return `{"name":"` + name + `",` + user(text)[1:] }
	c := begun().Add(named("Ada", "I am allergic to nuts. <pin>Seat 4</pin>"), named("Bo", "I am allergic to nuts."))
	r := recapOf(t, c, roomy)
	assert.Equal(t, "- User (Ada): Seat 4", section(r, "Pinned"))
	assert.Equal(t, "- User (Ada): I am allergic to nuts.\n- User (Bo): I am allergic to nuts.", section(r, "user's words"))
}

func TestASentenceBesideALostImageSaysSo(t *testing.T) {
	c := begun().Add(chattest.Parts("user", chattest.ImagePart(40), chattest.TextPart("Hello.\nThis is the label on my 2 boilers.")), assistant("Well done."))
	assert.Regexp(t, `(?s)^- \[image no longer shown\].*my 2 boilers`, wordsOf(t, routine(c, sale, 50), 400))
}

func TestTheUsersListsAndJSONAreCarriedWhole(t *testing.T) {
	for message, want := range map[string]string{
		"Guests:\n- Ada\n- Bo\n- Cy":                 "Guests:\n- Ada\n- Bo\n- Cy",
		"1042\n2210\n3377":                           "1042\n2210\n3377",
		"{\n  \"port\": 5433,\n  \"tls\": true\n}":   "{\n  \"port\": 5433,\n  \"tls\": true\n}",
		"Here.\n```json\n{\"port\": [5433, 1]}\n```": `{"port": [5433, 1]}`,
	} {
		assert.Contains(t, wordsOf(t, routine(saying(begun(), message), sale, 50), 500), want)
	}
}
