package ignore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// MaxFile is how much of a list is read: far above any real one.
const MaxFile = 1 << 20

// Read returns the start of a list such as .gitignore. As in git, one that cannot be read is empty.
func Read(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, MaxFile))
	return text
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
	case info.Size() > MaxFile:
		err = fmt.Errorf("it is larger than %d MiB; list folders in place of their files", MaxFile>>20)
	default:
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("no file can be used until the user makes %s readable: %w", KiloFile, err)
	}
	return text, nil
}
