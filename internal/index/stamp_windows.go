package index

import (
	"os"
	"time"
)

// stat returns a number that a change to a file changes, and when the last change was.
func stat(path string) (stamp uint64, changed time.Time, err error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, time.Time{}, err
	}
	return mix(uint64(info.Size()), uint64(info.ModTime().UnixNano())), info.ModTime(), nil
}
