//go:build unix

package confine

import (
	"os"
	"syscall"
)

// foreignOwner returns the owner of a folder that root can write to only by its privileges.
func foreignOwner(dir string) (uid int, foreign bool) {
	info, err := os.Stat(dir)
	if err != nil || os.Geteuid() != 0 || info.Mode()&0o002 != 0 {
		return 0, false
	}
	uid = int(info.Sys().(*syscall.Stat_t).Uid)
	return uid, uid != 0
}
