//go:build linux || darwin

package sandbox

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// The "exact" operations fail if any folder in their path is a symbolic link.

func openExact(path string, flag int, perm fs.FileMode) (*os.File, error) {
	fd, err := openNoLinks(path, flag|unix.O_NONBLOCK|unix.O_NOCTTY, uint32(perm))
	if err != nil {
		return nil, err
	}
	err = refuseKernelFile(fd)
	if err == nil {
		err = unix.SetNonblock(fd, false)
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func inParent(path string, do func(dir int, name string) error) error {
	dir, err := openNoLinks(filepath.Dir(path), openHandle|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return do(dir, filepath.Base(path))
}

func mkdirExact(path string) error {
	return inParent(path, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o777) })
}

func rmdirExact(path string) error {
	return inParent(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
}

func removeExact(path string) error {
	return inParent(path, func(dir int, name string) error {
		err := unix.Unlinkat(dir, name, 0)
		if err != nil && unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) == nil {
			return nil
		}
		return err
	})
}

// replaceExact renames within one folder, over what is there.
func replaceExact(from, to string) error {
	return inParent(to, func(dir int, name string) error { return unix.Renameat(dir, filepath.Base(from), dir, name) })
}

// moveExact renames to a name that is not taken.
func moveExact(from, to string) error {
	return inParent(from, func(fromDir int, fromName string) error {
		return inParent(to, func(toDir int, toName string) error {
			err := renameNoReplace(fromDir, fromName, toDir, toName)
			if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOTSUP) {
				return err
			}
			// Network file systems lack the flag.
			if unix.Fstatat(toDir, toName, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil {
				return unix.EEXIST
			}
			return unix.Renameat(fromDir, fromName, toDir, toName)
		})
	})
}

// copyAttributes gives to the owner, mode and extended attributes (ACLs among them) of from.
func copyAttributes(to, from *os.File) error {
	var want, have unix.Stat_t
	toFD, fromFD := int(to.Fd()), int(from.Fd())
	if err := errors.Join(unix.Fstat(fromFD, &want), unix.Fstat(toFD, &have)); err != nil {
		return err
	}
	if (want.Uid != have.Uid || want.Gid != have.Gid) && to.Chown(int(want.Uid), int(want.Gid)) != nil {
		return syscall.EPERM // also for an owner that has no number in this user namespace
	}
	names := sized(func(b []byte) (int, error) { return unix.Flistxattr(fromFD, b) })
	for name := range bytes.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		value := sized(func(b []byte) (int, error) { return unix.Fgetxattr(fromFD, string(name), b) })
		_ = unix.Fsetxattr(toFD, string(name), value, 0) // some are the system's to set
	}
	return unix.Fchmod(toFD, uint32(want.Mode&0o7777)) //nolint:unconvert // 16 bits on macOS
}

// sized returns the result of a call that, given no buffer, reports the size that it needs.
func sized(call func([]byte) (int, error)) []byte {
	n, err := call(nil)
	if err != nil || n == 0 {
		return nil
	}
	buf := make([]byte, n)
	if n, err = call(buf); err != nil {
		return nil
	}
	return buf[:n]
}

// hasNoLinks is a shortcut: one call instead of one for each element.
func hasNoLinks(path string) bool {
	fd, err := probeNoLinks(path)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil
}
