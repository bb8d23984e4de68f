package ignore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// MaxFile is the size of the largest list such as .gitignore: about 100,000 paths.
const MaxFile = 4 << 20

// maxKiloFile is lower, since the sandbox hides each match with a mount.
const maxKiloFile = 1 << 20

func tooLarge(limit int) error {
	return fmt.Errorf("it is larger than %d MiB; list folders in place of their files", limit>>20)
}

// Read is ReadWith for the list at a path.
func Read(path string) ([]byte, error) {
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	return ReadWith(path, func() (io.ReadCloser, error) { return os.Open(path) })
}

// ReadWith returns a list such as .gitignore, whole or not at all: its last lines keep as much out as
// its first. As in git, one that is missing or forbidden is empty. After an error nobody knows what
// is ignored, so the caller must not take the files beside it for the project's.
func ReadWith(path string, open func() (io.ReadCloser, error)) (text []byte, err error) {
	file, err := open()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if err == nil {
		defer file.Close()
		if text, err = io.ReadAll(io.LimitReader(file, MaxFile+1)); len(text) > MaxFile {
			err = tooLarge(MaxFile)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files %s ignores: %w", path, err)
	}
	return text, nil
}

// ReadKilo returns the text of the KiloFile in root, or nil if there is none. After an error nobody
// knows what is private, so the caller must show nothing.
func ReadKilo(root string) (text []byte, err error) {
	path := filepath.Join(root, KiloFile)
	switch info, statErr := os.Stat(path); {
	case errors.Is(statErr, fs.ErrNotExist):
		return nil, nil
	case statErr != nil:
		err = statErr
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case info.Size() > maxKiloFile:
		err = tooLarge(maxKiloFile)
	default:
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("no file can be used until the user makes %s readable: %w", KiloFile, err)
	}
	return text, nil
}
