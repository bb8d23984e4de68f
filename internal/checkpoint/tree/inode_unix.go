//go:build unix

package tree

import (
	"io/fs"
	"syscall"
	"time"
)

func inodeOf(info fs.FileInfo) inode {
	stat := info.Sys().(*syscall.Stat_t)
	changed := changeTime(stat)
	//nolint:unconvert // the field's type differs between systems
	return inode{stat.Ino, uint64(stat.Nlink), stat.Uid, stat.Gid, time.Unix(changed.Unix())}
}
