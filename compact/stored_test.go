package compact_test

import (
	"encoding/json"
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
	data, err := os.ReadFile("testdata/format1/records.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &f))
	return f
}

// fixtureChat returns the fixture's request on a new Engine whose store has these
// records, with room to spare and no way to write a summary.
func fixtureChat(t *testing.T, records ...storedRecord) *chat {
	request, err := os.ReadFile("testdata/format1/request.json")
	require.NoError(t, err)
	s := newStore()
	for _, r := range records {
		s.Records[compact.Key(r.Key)] = r.Value
	}
	c := newChat(t).restart(s).add(forwardedAs(string(request)).messages...)
	c.system, c.Window.Total, c.Policy.RecallTokens = nil, 100_000, 0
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

// rosterChat returns a chat that was compacted for a window of 1,000 tokens under the ID
// "chat", on a new Engine whose store has what was written then. Those files too must never change.
func rosterChat(t *testing.T) (*chat, *store) {
	request, err := os.ReadFile("testdata/format1-roster/request.json")
	require.NoError(t, err)
	data, err := os.ReadFile("testdata/format1-roster/records.json")
	require.NoError(t, err)
	var records map[string]storedRecord
	require.NoError(t, json.Unmarshal(data, &records))
	s := newStore()
	for _, r := range records {
		s.Records[compact.Key(r.Key)] = r.Value
	}
	c := newChat(t).restart(s).add(forwardedAs(string(request)).messages...)
	c.system = nil
	return c, s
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
