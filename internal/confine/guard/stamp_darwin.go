package guard

import (
	"io/fs"
	"syscall"
	"time"
)

func identity(info fs.FileInfo) (inode uint64, changed time.Time) {
	status := info.Sys().(*syscall.Stat_t)
	return status.Ino, time.Unix(status.Ctimespec.Unix())
}
