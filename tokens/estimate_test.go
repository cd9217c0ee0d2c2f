package tokens

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tiktoken-go/tokenizer/codec"
)

const proseSample = `The ferry was late again, so we waited in the small cafe by the harbour. ` +
	`Nobody seemed to mind. My sister ordered coffee and asked whether the road to the north was open. ` +
	`The owner thought that it was, but he wouldn't promise anything. It had rained for most of the week. ` +
	`We decided to stay another night. Could you find us a room near the station? ` +
	`Something quiet would be best, and we don't need breakfast. Thanks for all your help with this trip.`

const codeSample = `// Next returns the oldest job that is ready, or false if there is none.
func (q *Queue) Next(now time.Time) (Job, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, job := range q.pending {
		if job.NotBefore.After(now) {
			continue
		}
		q.pending = append(q.pending[:i], q.pending[i+1:]...)
		return job, true
	}
	return Job{}, false
}
`

// seededText joins a hundred pieces made from one fixed seed.
func seededText(piece func(r *rand.Rand) string) string {
	r := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for range 100 {
		text.WriteString(piece(r))
	}
	return text.String()
}

func seededBytes(r *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}

var estimateSamples = map[string]string{
	"prose": proseSample,
	"code":  codeSample,
	"markdown": "## Getting started\n\n1. **Install** the package with `make install`.\n2. Read the [guide](docs/guide.md).\n\n" +
		"| Option | Default | Meaning |\n|---|---|---|\n| `retries` | 3 | How often to try again |\n\n> Back up your data first.\n",
	"diff": "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -41,7 +41,8 @@ class Cart:\n     def total(self):\n" +
		"-        return sum(item.price for item in self.items)\n+        prices = [item.price * item.count for item in self.items]\n" +
		"+        return round(sum(prices), 2)\n",
	"paths": "/usr/local/share/fonts/README.txt\n/home/build/project/src/components/SearchBox.tsx\n" +
		"/var/lib/service/cache/index.db\n./internal/storage/file_test.go\nC:\\Users\\Public\\Documents\\report.docx\n",
	"tool schema": `{"type":"function","function":{"name":"find_train","description":"Find trains between two stations.",` +
		`"parameters":{"type":"object","properties":{"from":{"type":"string"},"to":{"type":"string"},` +
		`"seats":{"type":"integer","minimum":1},"class":{"enum":["first","second"]}},"required":["from","to"]}}}`,
	"log": seededText(func(r *rand.Rand) string {
		return fmt.Sprintf("2025-03-09T10:%02d:%02dZ INFO request finished status=200 bytes=%d\n", r.IntN(60), r.IntN(60), r.IntN(1e5))
	}),
	"json": seededText(func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id":%d,"active":%t,"tags":["new","sale"],"price":%.2f},`, r.IntN(1e6), r.IntN(2) == 0, r.Float64()*100)
	}),
	"numbers": seededText(func(r *rand.Rand) string { return fmt.Sprintf("%d, %g\n", r.IntN(1e4), r.NormFloat64()) }),
	"hex":     seededText(func(r *rand.Rand) string { return fmt.Sprintf("%x\n", seededBytes(r, 20)) }),
	"uuid": seededText(func(r *rand.Rand) string {
		b := seededBytes(r, 16)
		return fmt.Sprintf("%x-%x-%x-%x-%x\n", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}),
	"base64":     seededText(func(r *rand.Rand) string { return base64.StdEncoding.EncodeToString(seededBytes(r, 12)) }),
	"emoji":      "Shipped 🚀🎉 thanks 🙏 all green ✅✅ lunch? 🍕🌮 😂😂 see you 👋😊 ❤️",
	"chinese":    "渡轮又晚点了，我们只好在港口旁边的小咖啡馆里等。姐姐点了一杯咖啡，问老板去北边的路通不通。因为下了一个星期的雨，我们决定再住一晚。",
	"japanese":   "フェリーがまた遅れたので、港のそばの小さな喫茶店で待ちました。一週間ずっと雨だったため、もう一晩泊まることにしました。",
	"korean":     "배가 또 늦어서 우리는 항구 옆의 작은 카페에서 기다렸습니다. 일주일 내내 비가 왔기 때문에 하룻밤 더 머물기로 했습니다.",
	"russian":    "Паром снова опоздал, и мы ждали в маленьком кафе у порта. Всю неделю шёл дождь, поэтому мы решили остаться ещё на одну ночь.",
	"arabic":     "تأخرت السفينة مرة أخرى، فانتظرنا في مقهى صغير قرب الميناء. استمر المطر طوال الأسبوع، لذلك قررنا البقاء ليلة أخرى.",
	"hebrew":     "המעבורת שוב איחרה, אז חיכינו בבית קפה קטן ליד הנמל. ירד גשם כל השבוע, ולכן החלטנו להישאר עוד לילה.",
	"hindi":      "नाव फिर देर से आई, इसलिए हमने बंदरगाह के पास एक छोटी दुकान में इंतज़ार किया। पूरे हफ़्ते बारिश हुई, तो हमने एक रात और रुकने का फ़ैसला किया।",
	"thai":       "เรือมาช้าอีกแล้ว เราจึงรออยู่ในร้านกาแฟเล็กๆ ใกล้ท่าเรือ ฝนตกทั้งสัปดาห์ เราเลยตัดสินใจพักต่ออีกหนึ่งคืน",
	"greek":      "Το πλοίο άργησε πάλι, οπότε περιμέναμε σε ένα μικρό καφενείο στο λιμάνι. Έβρεχε όλη την εβδομάδα και αποφασίσαμε να μείνουμε άλλη μία νύχτα.",
	"french":     "Le bateau était encore en retard, alors nous avons attendu dans un petit café près du port. Après une semaine de pluie, nous avons décidé de rester.",
	"polish":     "Prom znów się spóźnił, więc czekaliśmy w małej kawiarni przy porcie. Padało przez cały tydzień, dlatego zostaliśmy na jeszcze jedną noc.",
	"spaces":     strings.Repeat(" ", 2000),
	"newlines":   strings.Repeat("\n", 1000),
	"dashes":     strings.Repeat("-", 1000),
	"one letter": strings.Repeat("a", 1000),
	"zeros":      strings.Repeat("0", 1000),
}

func TestEstimate_IsNearTheTokenizerForEachKindOfText(t *testing.T) {
	o200k := codec.NewO200kBase()
	for kind, text := range estimateSamples {
		t.Run(kind, func(t *testing.T) {
			want, err := o200k.Count(text)
			require.NoError(t, err)
			assert.InEpsilon(t, want, Estimate(text), 0.25)
		})
	}
}

func TestEstimate_ShortTextsSumWithoutBias(t *testing.T) {
	o200k := codec.NewO200kBase()
	var got, want int
	for sentence := range strings.SplitSeq(proseSample, ". ") {
		n, err := o200k.Count(sentence)
		require.NoError(t, err)
		want += n
		got += Estimate(sentence)
	}
	assert.InEpsilon(t, want, got, 0.05)
}

func TestEstimate_OnlyEmptyTextIsFree(t *testing.T) {
	assert.Zero(t, Estimate(""))
	for b := range 256 {
		assert.Positive(t, Estimate(string([]byte{byte(b)})), "byte %#x", b)
	}
}

func TestEstimate_IsRoughlyAdditiveOnAnyBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		text := []rune(string(seededBytes(r, r.IntN(40))) + codeSample[r.IntN(len(codeSample)):] + string(r.Int32N(0x110000)))
		cut := r.IntN(len(text))
		left, right := string(text[:cut])+string(seededBytes(r, r.IntN(3))), string(text[cut:])
		require.GreaterOrEqual(t, Estimate(left), 0)
		require.InDelta(t, Estimate(left+right), Estimate(left)+Estimate(right), 4, "%q + %q", left, right)
	}
}

func TestEstimate_DoesNotAllocate(t *testing.T) {
	text := codeSample + estimateSamples["chinese"] + "\xff"
	assert.Zero(t, testing.AllocsPerRun(10, func() { Estimate(text) }))
}

func BenchmarkEstimate(b *testing.B) {
	for _, kind := range []string{"prose", "code", "hex", "chinese"} {
		text := estimateSamples[kind]
		b.Run(kind, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Estimate(text)
			}
		})
	}
}
