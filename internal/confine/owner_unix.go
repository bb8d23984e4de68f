//go:build unix

package confine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// shutsOutRoot reports whether this is root and yet may not write to a folder, as in a container
// that drops every capability. It returns the folder's owner.
func shutsOutRoot(dir string) (uid int, shut bool) {
	var stat unix.Stat_t
	if os.Geteuid() != 0 || unix.Stat(dir, &stat) != nil || stat.Uid == 0 {
		return 0, false
	}
	return int(stat.Uid), errors.Is(unix.Access(dir, unix.W_OK), unix.EACCES)
}
