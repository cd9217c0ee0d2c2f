package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// A sweep frees one part in spareShare of store.max_size, and the next comes when that is written.
	spareShare = 8
	diskBlock  = 4096
	// groupFolders matches the names that a folderStore gives its folders.
	groupFolders = "????????"
)

func onDisk(size int64) int64 { return (size/diskBlock + 1) * diskBlock }

func (s *folderStore) startSweep() {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.unswept.Store(0); s.life.Err() == nil {
		s.sweeping.Go(s.sweep)
	}
}

// sweep removes the records that are past store.ttl, and the oldest if there are too many.
// Other processes sweep too, so a file that cannot be seen or removed is no fault.
func (s *folderStore) sweep() {
	type file struct {
		name string
		fs.FileInfo
	}
	var files []file
	groups, _ := fs.Glob(os.DirFS(s.path), groupFolders)
	for _, group := range groups {
		entries, _ := os.ReadDir(filepath.Join(s.path, group))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				files = append(files, file{filepath.Join(s.path, group, entry.Name()), info})
			}
		}
		if s.life.Err() != nil {
			return
		}
	}
	slices.SortFunc(files, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	room := s.maxSize - s.maxSize/spareShare
	for _, f := range files {
		if room -= onDisk(f.Size()); room < 0 || time.Since(f.ModTime()) > s.ttl {
			_ = os.Remove(f.name)
			_ = os.Remove(filepath.Dir(f.name)) // if it is empty
		}
	}
}
