package sandbox

import (
	"errors"

	"golang.org/x/sys/unix"
)

// openHandle opens a name without asking for access to its content.
const openHandle = unix.O_PATH

func openNoLinks(path string, flag int, perm uint32) (int, error) {
	fd, err := openat2(path, flag, perm)
	if errors.Is(err, unix.ENOSYS) { // before Linux 5.6, where only mode Off runs
		return unix.Open(path, flag|unix.O_CLOEXEC|unix.O_NOFOLLOW, perm)
	}
	return fd, err
}

func probeNoLinks(path string) (int, error) { return openat2(path, unix.O_PATH, 0) }

func openat2(path string, flag int, perm uint32) (int, error) {
	how := unix.OpenHow{Flags: uint64(flag | unix.O_CLOEXEC), Mode: uint64(perm), Resolve: unix.RESOLVE_NO_SYMLINKS}
	for {
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// refuseKernelFile keeps file access out of procfs, where "self" would be the agent or supervisor.
func refuseKernelFile(fd int) error {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil {
		return err
	}
	if fs.Type == unix.PROC_SUPER_MAGIC {
		return unix.EACCES
	}
	return nil
}

func renameNoReplace(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}
