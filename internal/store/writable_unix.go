//go:build unix

package store

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// writable reports whether an absolute path could be written or created, without trying.
func writable(path string) error {
	err := unix.Access(path, unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) {
		return writable(filepath.Dir(path))
	}
	return err
}
