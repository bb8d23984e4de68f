//go:build unix

package search

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// The file systems of Linux's /proc and /sys, whose files are the kernel's and may never end.
const procMagic, sysMagic = 0x9fa0, 0x62656572

func (f *folder) openAt(name string, flags int) (int, error) {
	for {
		// The name may have become a link or a FIFO since the folder was listed.
		fd, err := unix.Openat(int(f.file.Fd()), name, flags|unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func (f *folder) openFolder(name string) (*os.File, error) {
	fd, err := f.openAt(name, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	var system unix.Statfs_t
	if unix.Fstatfs(fd, &system) != nil || system.Type == procMagic || system.Type == sysMagic {
		unix.Close(fd)
		return nil, os.ErrPermission
	}
	return os.NewFile(uintptr(fd), f.path+"/"+name), nil
}

func (f *folder) open(name string) (io.ReadCloser, error) {
	fd, err := f.openAt(name, unix.O_NONBLOCK)
	return descriptor(fd), err
}

// descriptor spares each file the system calls and allocations of an os.File.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), p)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
