package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileName = "abridge.db"
	lockWait = 500 * time.Millisecond
)

var (
	errDamaged = errors.New("it is damaged or not an abridge store")
	errInUse   = errors.New("another process is using it")
	errPanic   = fmt.Errorf("%w (unreadable page)", errDamaged)
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", errDamaged, fmt.Sprintf(format, args...))
}

// fileError names the file and, where there is one, the fix.
func fileError(path string, err error) error {
	var fix string
	switch {
	case errors.Is(err, errDamaged):
		fix = "; it was left as it is: move it away and restart to begin an empty store"
	case errors.Is(err, errInUse):
		fix = "; stop that process, give this one its own store.url (file://PATH or memory://), or share a redis:// store"
	case errors.Is(err, fs.ErrPermission):
		fix = "; set store.url to a file://PATH that this user can write"
	}
	return fmt.Errorf("store file %s: %w%s", path, err, fix)
}

// guard turns a panic or a memory fault, bbolt's answers to a bad page, into errPanic.
// The panic's own text is dropped, since it may quote keys.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errPanic
		}
	}()
	return fn()
}

// filePath resolves an empty or file:// URL.
func filePath(url string) (string, error) {
	_, path, _ := strings.Cut(url, "://")
	if path == "" {
		dir, err := dataDir()
		if err != nil {
			return "", fmt.Errorf("find a folder for the store: %w; set store.url to file://PATH or memory://", err)
		}
		return filepath.Join(dir, "abridge", fileName), nil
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

func openBolt(path string, readOnly bool) (db *bbolt.DB, err error) {
	err = guard(func() error {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: readOnly})
		return err
	})
	if errors.Is(err, bbolterrors.ErrTimeout) {
		return nil, errInUse
	}
	if errors.Is(err, bbolterrors.ErrInvalid) || errors.Is(err, bbolterrors.ErrChecksum) || errors.Is(err, bbolterrors.ErrVersionMismatch) {
		return nil, damaged("no valid header")
	}
	return db, err
}

// inspect opens an existing file read-only, checks its branches and its layout,
// and calls then while no other process can write. It skips a missing or empty file.
func inspect(path string, then func(*pageCheck) error) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Size() == 0:
		return nil
	case info.Size() < 4*int64(os.Getpagesize()):
		return damaged("only %d bytes long", info.Size())
	}
	db, err := openBolt(path, true)
	if err != nil {
		return err
	}
	return errors.Join(guard(func() error {
		return db.View(func(tx *bbolt.Tx) error {
			check, err := checkBranches(tx)
			if err != nil {
				return err
			}
			if err := checkLayout(tx); err != nil {
				return err
			}
			return then(check)
		})
	}), db.Close())
}

func pingFile(ctx context.Context, url string) error {
	path, err := filePath(url)
	if err != nil {
		return err
	}
	err = inspect(path, func(check *pageCheck) error { return check.leaves(ctx) })
	if err == nil {
		err = writable(path)
	}
	if err != nil && !errors.Is(err, errInUse) {
		return fileError(path, err)
	}
	return nil
}
