package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
	"go.uber.org/zap"

	"abridge/internal/config"
)

const (
	fileName = "abridge.db"
	lockWait = 500 * time.Millisecond
)

var errInUse = errors.New("another process is using it")

// openFile starts whatever the file holds, unless that is a newer layout. It moves a
// damaged file aside, and returns a memory store if a file must stay in the way.
func openFile(cfg config.Store, log *zap.Logger) (Store, error) {
	path, err := filePath(cfg.URL)
	if err != nil {
		return nil, err
	}
	judged, err := inspect(path)
	if errors.Is(err, errDamaged) {
		if aside, moveErr := moveAside(path, judged); moveErr != nil {
			err = immovable(err, moveErr)
		} else {
			log.Warn("the store file was damaged and has been moved aside; starting with an empty store",
				zap.String("moved_to", aside), zap.Error(fileError(path, err)))
			err = nil
		}
	}
	if errors.Is(err, errDamaged) || errors.Is(err, errForeign) {
		log.Error("the store file was left as it is; summaries are kept in memory, and lost at a restart", zap.Error(fileError(path, err)))
		return openMemory(cfg), nil
	}
	if err != nil {
		return nil, fileError(path, err)
	}
	s, err := startFileStore(path, cfg, log)
	if err != nil {
		return nil, fileError(path, err)
	}
	return s, nil
}

// pingFile foretells what openFile would do.
func pingFile(url string) error {
	path, err := filePath(url)
	if err != nil {
		return err
	}
	_, err = inspect(path)
	if errors.Is(err, errDamaged) {
		_, aside, moveErr := planMove(path)
		if moveErr == nil {
			return fmt.Errorf("%w; %w and move the file to %s", fileError(path, err), ErrStartsEmpty, aside)
		}
		err = immovable(err, moveErr)
	}
	switch {
	case err == nil || errors.Is(err, errInUse):
		return nil
	case errors.Is(err, errDamaged) || errors.Is(err, errForeign):
		return fmt.Errorf("%w. Until then the proxy will leave the file as it is, and keep summaries in memory", fileError(path, err))
	}
	return fileError(path, err)
}

// fileError names the file and, where there is one, the fix.
func fileError(path string, err error) error {
	var fix string
	switch {
	case errors.Is(err, errForeign):
		fix = "; set store.url to another file"
	case errors.Is(err, errInUse):
		fix = "; stop that process, give this one its own store.url (file://PATH or memory://), or share a redis:// store"
	case errors.Is(err, fs.ErrPermission):
		fix = "; set store.url to a file://PATH that this user can write"
	}
	return fmt.Errorf("store file %s: %w%s", path, err, fix)
}

// filePath resolves an empty or file:// URL.
func filePath(url string) (string, error) {
	_, path, _ := strings.Cut(url, "://")
	if path == "" {
		dir, err := DefaultFolder()
		if err != nil {
			return "", fmt.Errorf("find a folder for the store: %w; set store.url to file://PATH or memory://", err)
		}
		return filepath.Join(dir, fileName), nil
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("expand ~ in store.url: %w", err)
		}
		path = home + "/" + rest
	}
	if filepath.VolumeName(path[1:]) != "" { // file:///C:/data
		path = path[1:]
	}
	if info, err := os.Stat(path); os.IsPathSeparator(path[len(path)-1]) || err == nil && info.IsDir() {
		path = filepath.Join(path, fileName)
	}
	return filepath.Abs(path)
}

// DefaultFolder is abridge's own among the user's data. It may not exist yet.
func DefaultFolder() (string, error) {
	dir, err := dataDir()
	return filepath.Join(dir, "abridge"), err
}

func dataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

func openBolt(path string, readOnly bool) (*bbolt.DB, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: readOnly})
	switch _, fromSystem := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, bbolterrors.ErrTimeout):
		return nil, errInUse
	case err != nil && !fromSystem:
		return nil, damaged("no valid header")
	}
	return db, err
}
