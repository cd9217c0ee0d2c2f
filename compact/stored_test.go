package compact_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
)

// fixture is what version 1 of the format stored for a request, and the text in
// it. Users' stores hold such records, so the files must never be written again:
// a new format gets a new folder.
type fixture struct {
	Checkpoint, Draft                 storedRecord
	Account, Summary, System, Carried string
}

type storedRecord struct{ Key, Value []byte }

func readFixture(t *testing.T) (f fixture) {
	require.NoError(t, json.Unmarshal(readFile(t, "format1/records.json"), &f))
	return f
}

// fixtureChat returns the fixture's request on a new Engine whose store has these
// records, with room to spare and no way to write a summary.
func fixtureChat(t *testing.T, records ...storedRecord) *chat {
	c, _ := storedChat(t, "format1", records)
	c.Window.Total, c.Policy.RecallTokens = 100_000, 0
	c.withModel().fail()
	return c
}

func TestAVersion1CheckpointStillOpens(t *testing.T) {
	recorded := readFixture(t)
	c := fixtureChat(t, recorded.Checkpoint)
	c.Policy.SummaryRole = compact.RoleSystem
	f := c.send()
	require.Equal(t, "reused", f.Compaction)
	require.Len(t, f.messages, 4)
	assert.Equal(t, textOf(c.messages[0])+"\n\n"+recorded.Summary+"\n\n"+recorded.System, textOf(f.messages[0]))
	assert.Equal(t, recorded.Carried+"\n\nAdd up last year's crates.", textOf(f.messages[1]))
	assert.Contains(t, f.text("tool"), "left out")
}

func TestAVersion1DraftStillOpens(t *testing.T) {
	recorded := readFixture(t)
	c := fixtureChat(t, recorded.Draft)
	c.Policy.KeepRecent = 3
	outcome, err := c.compact()
	require.NoError(t, err)
	assert.Equal(t, recorded.Account, outcome.Summary)
}

func TestADamagedOrNewerRecordIsIgnored(t *testing.T) {
	recorded := readFixture(t)
	whole := recorded.Checkpoint.Value
	for name, value := range map[string][]byte{
		"cut short": whole[:len(whole)-1],
		"another's": recorded.Draft.Value,
		"newer":     slices.Concat([]byte{2}, whole[1:]),
	} {
		c := fixtureChat(t, storedRecord{recorded.Checkpoint.Key, value})
		assert.Equal(t, c.body(), c.send().body, name)
	}
}

// storedChat returns a fixture's request, on a new Engine whose store has these records.
func storedChat(t *testing.T, folder string, records []storedRecord) (*chat, *store) {
	s := newStore()
	for _, r := range records {
		s.Records[compact.Key(r.Key)] = r.Value
	}
	c := newChat(t).restart(s).add(forwardedAs(string(readFile(t, folder+"/request.json"))).messages...)
	c.system = nil
	return c, s
}

func readFile(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

// rosterChat returns a chat that was compacted for a window of 1,000 tokens under the ID
// "chat", on a new Engine whose store has what was written then. Those files too must never change.
func rosterChat(t *testing.T) (*chat, *store) {
	var records map[string]storedRecord
	require.NoError(t, json.Unmarshal(readFile(t, "format1-roster/records.json"), &records))
	return storedChat(t, "format1-roster", slices.Collect(maps.Values(records)))
}

// version2Chat is the same for a chat with a thinned step, a recall and voided thinking, in a window of 2,000 tokens.
func version2Chat(t *testing.T) (*chat, *store) {
	var records []storedRecord
	require.NoError(t, json.Unmarshal(readFile(t, "format2/records.json"), &records))
	c, s := storedChat(t, "format2", records)
	c.Window.Total = 2000
	c.withModel().fail()
	return c, s
}

func TestAVersion2CheckpointAndOverlayStillOpen(t *testing.T) {
	c, _ := version2Chat(t)
	c.Window.Total = 2500
	f := c.add(assistant("Ibsen."), user("Thanks.")).send()
	assert.True(t, f.beginsWith(forwardedAs(string(readFile(t, "format2/forwarded.json")))))
	assert.Contains(t, f.text("user"), "Assistant: The vault was repaired by Ibsen.")
}

func TestAVersion2LikenessStillOpens(t *testing.T) {
	c, _ := version2Chat(t)
	c.fields, c.messages[1] = `"model":"other",`, user("Tidy the shed.")
	c.messages[6] = result("call4", "[cleared]")
	assert.Contains(t, c.send().summary, "Account number 1: ")
}

// A replica that knows only version 1 writes over what it cannot open, but only under the kinds that it knows.
func TestVersion2RecordsAreOutOfAnOlderReplicasWay(t *testing.T) {
	s := newSharedStore()
	c := newChat(t).restart(s).grow(window)
	c.withModel()
	c.quiz(0)
	versions := map[byte]byte{}
	for key, value := range s.Records {
		versions[key[len(key)-1]] = value[0]
	}
	assert.Equal(t, map[byte]byte{'k': 2, 'm': 1, 'r': 1, 'o': 2, 's': 2}, versions)
}

func TestAVersion1RosterStillNamesWhatToForget(t *testing.T) {
	c, s := rosterChat(t)
	require.Len(t, s.Records, 3)
	deleted, err := c.engine.Forget(ctx, c.scope, "chat", nil)
	require.NoError(t, err)
	assert.Equal(t, 2, deleted)
	assert.Empty(t, s.Records)
}

func TestAVersion1CheckpointStillKnowsItsWindow(t *testing.T) {
	for total, want := range map[int]string{1000: "reused", 1499: "reused", 1500: "none"} {
		c, _ := rosterChat(t)
		c.Window.Total = total
		f := c.send()
		assert.Equal(t, want, f.Compaction, total)
		assert.Equal(t, want == "reused", strings.Contains(f.body, "Account number 1: "), total)
	}
}

func TestTwoStoresOfOneChatHaveNoBytesInCommon(t *testing.T) {
	seen := map[string]bool{}
	for range 2 {
		s := newSharedStore()
		compacted(t, s)
		require.NotEmpty(t, s.Records)
		for key, value := range s.Records {
			for i := range len(value) - 8 {
				run := string(value[i : i+8])
				require.False(t, seen[run], "a record of kind %c is not encrypted", key.Kind())
				seen[run] = true
			}
		}
	}
}
