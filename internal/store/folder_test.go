package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

// sharedFile is the name for which the tests' open uses OpenShared.
const sharedFile = "shared.db"

func TestAFolderIsSharedBesideAFileThatIsHeld(t *testing.T) {
	cfg := settings("file://" + t.TempDir() + "/" + sharedFile)
	held, err := Open(cfg, zap.NewNop())
	require.NoError(t, err)
	first, second := open(t, cfg), open(t, cfg)
	require.NoError(t, first.Set(t.Context(), key(1, 1), value(1, 100), 0))
	assert.Equal(t, value(1, 100), get(t, second, key(1, 1)))
	assert.Nil(t, get(t, held, key(1, 1)))
	require.NoError(t, held.Close())
}

func TestFolderOfLayoutOneKeepsOpening(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(folder, "shared-run"), os.DirFS("testdata/folder1")))
	cfg := settings("file://" + folder + "/" + sharedFile)
	cfg.TTL = 200 * 365 * 24 * time.Hour
	s := open(t, cfg)
	assert.Equal(t, value(1, 30), get(t, s, key(1, 1)))
	assert.Equal(t, value(2, 500), get(t, s, key(2, 2)))
}

func TestATornFileInAFolderIsNoRecord(t *testing.T) {
	s := open(t, settings("file://"+t.TempDir()+"/"+sharedFile)).(*folderStore)
	require.NoError(t, s.Set(t.Context(), key(1, 1), value(1, 100), 0))
	require.NoError(t, os.Truncate(s.fileOf(key(1, 1)), 60))
	assert.Nil(t, get(t, s, key(1, 1)))
	existing, err := s.Add(t.Context(), key(1, 1), value(2, 100), 0)
	require.NoError(t, err)
	assert.Nil(t, existing)
	assert.Equal(t, value(2, 100), get(t, s, key(1, 1)))
}

func TestAFolderStaysWithinMaxSize(t *testing.T) {
	cfg := settings("file://" + t.TempDir() + "/" + sharedFile)
	cfg.MaxSize = 1 << 20
	s, keys := open(t, cfg).(*folderStore), keysOf(0, 300)
	for i, k := range keys {
		require.NoError(t, s.Set(t.Context(), k, value(i, 10_000), 0))
	}
	s.sweeping.Wait()
	values, err := s.Get(t.Context(), keys)
	require.NoError(t, err)
	held := len(bytes.Join(values, nil))
	assert.LessOrEqual(t, held, 1<<20)
	assert.Greater(t, held, 1<<19)
	assert.NotNil(t, values[len(values)-1])
}

func TestOpeningAFolderSweepsWhatIsPastItsTTL(t *testing.T) {
	cfg := settings("file://" + t.TempDir() + "/" + sharedFile)
	s := open(t, cfg).(*folderStore)
	for group := range 2 {
		require.NoError(t, s.Set(t.Context(), key(group, 1), value(1, 100), 0))
	}
	require.NoError(t, os.Chtimes(s.fileOf(key(0, 1)), time.Time{}, time.Now().Add(-2*cfg.TTL)))
	open(t, cfg).(*folderStore).sweeping.Wait()
	assert.NoDirExists(t, filepath.Dir(s.fileOf(key(0, 1))))
	assert.FileExists(t, s.fileOf(key(1, 1)))
}
