//go:build unix

package index

import (
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// stamper keeps the last folder open, which halves the kernel's work for the files in it.
type stamper struct {
	root, dir string
	fd        int
	open      bool
}

// stat returns a number that any change to a file changes, even one that puts its time back, and
// when the last change was.
func (s *stamper) stat(file string) (stamp uint64, changed time.Time, err error) {
	dir, name := path.Split(file)
	if !s.open || dir != s.dir {
		s.close()
		if s.fd, err = unix.Open(s.root+"/"+dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
			return 0, time.Time{}, err
		}
		s.dir, s.open = dir, true
	}
	var info unix.Stat_t
	err = unix.Fstatat(s.fd, name, &info, unix.AT_SYMLINK_NOFOLLOW)
	return mix(uint64(info.Size), info.Ino, uint64(info.Mtim.Nano()), uint64(info.Ctim.Nano())), time.Unix(info.Ctim.Unix()), err
}

func (s *stamper) close() {
	if s.open {
		unix.Close(s.fd)
		s.open = false
	}
}
