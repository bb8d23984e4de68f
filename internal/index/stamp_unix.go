//go:build unix

package index

import (
	"time"

	"golang.org/x/sys/unix"
)

// stat returns a number that any change to a file changes, even one that puts its time back, and
// when the last change was.
func stat(path string) (stamp uint64, changed time.Time, err error) {
	var s unix.Stat_t
	err = unix.Lstat(path, &s)
	return mix(uint64(s.Size), s.Ino, uint64(s.Mtim.Nano()), uint64(s.Ctim.Nano())), time.Unix(s.Ctim.Unix()), err
}
