package sandbox

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Windows confines no command, so there is nothing to gain by swapping a link in: these are the
// ordinary operations.

func openExact(path string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, perm)
}

func mkdirExact(path string) error       { return os.Mkdir(path, 0o777) }
func rmdirExact(path string) error       { return os.Remove(path) }
func removeExact(path string) error      { return os.Remove(path) }
func replaceExact(from, to string) error { return os.Rename(from, to) }
func hasNoLinks(string) bool             { return false }

func moveExact(from, to string) error {
	from16, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	to16, err := windows.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	return windows.MoveFileEx(from16, to16, 0)
}

// copyAttributes leaves a new file with the permissions that its folder passes on.
func copyAttributes(_, _ *os.File) error { return nil }
