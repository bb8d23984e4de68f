// Package atomicfile replaces the program's own private files in one step, and reads them back.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write gives path the content data and mode 0600, creating its folders with mode 0700. A reader,
// also after a crash, finds the old content or the new.
func Write(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}
