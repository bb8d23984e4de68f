//go:build unix

package guard

import (
	"os"
	"syscall"
)

// openFolder follows no link, and saves the five calls in which os.Open offers a file to the poller.
func openFolder(path string) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if err != syscall.EINTR {
			return nil, err
		}
	}
}
