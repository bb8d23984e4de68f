package index

import (
	"os"
	"path/filepath"
	"time"
)

type stamper struct{ root string }

func (stamper) close() {}

// stat returns a number that a change to a file changes, and when the last change was.
func (s stamper) stat(file string) (stamp uint64, changed time.Time, err error) {
	info, err := os.Lstat(filepath.Join(s.root, file))
	if err != nil {
		return 0, time.Time{}, err
	}
	return mix(uint64(info.Size()), uint64(info.ModTime().UnixNano())), info.ModTime(), nil
}
