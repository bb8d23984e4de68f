package confine

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// scratch is the host folder behind a sandbox's private home and temporary folder. It is locked
// while in use, so that a later session can tell one that a killed session left.
type scratch struct {
	dir  string
	lock *flock.Flock
}

// It is not in the system's temporary folder, which may forbid running programs.
func scratchRoot(cache string) string { return filepath.Join(cache, "run") }

func scratchAt(dir string) *scratch { return &scratch{dir, flock.New(dir + ".lock")} }

func newScratch(cache string) (*scratch, error) {
	if err := os.MkdirAll(scratchRoot(cache), 0o700); err != nil {
		return nil, err
	}
	// The name is short because the path of a socket in it has to be.
	s := scratchAt(filepath.Join(scratchRoot(cache), strings.ToLower(rand.Text()[:8])))
	if err := s.lock.Lock(); err != nil {
		return nil, err
	}
	return s, errors.Join(os.Mkdir(s.dir, 0o700), os.Mkdir(s.support(), 0o700))
}

func (s *scratch) home() string { return filepath.Join(s.dir, "home") }
func (s *scratch) temp() string { return filepath.Join(s.dir, "tmp") }

// support holds files that commands read and cannot change.
func (s *scratch) support() string { return filepath.Join(s.dir, "support") }

func (s *scratch) remove() error {
	if s == nil {
		return nil
	}
	defer s.lock.Close()
	// The home has most of the folders, and each is slow to remove. What fails here is tried again below.
	var home sync.WaitGroup
	home.Go(func() { _ = os.RemoveAll(s.home()) })
	for _, name := range []string{s.support(), s.temp()} {
		_ = os.RemoveAll(name)
	}
	if home.Wait(); os.RemoveAll(s.dir) != nil {
		// Tools leave folders that even their owner cannot write to.
		_ = filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700) // if this fails, so does the removal
			}
			return nil
		})
		if err := os.RemoveAll(s.dir); err != nil {
			return err
		}
	}
	return os.Remove(s.lock.Path())
}

func sweepScratch(cache string) {
	entries, _ := os.ReadDir(scratchRoot(cache))
	for _, entry := range entries {
		if left := scratchAt(filepath.Join(scratchRoot(cache), entry.Name())); entry.IsDir() {
			if locked, _ := left.lock.TryLock(); locked {
				_ = left.remove() // the next session tries again
			}
		}
	}
}

// seed writes files below dir, in which a command of an earlier session may have left links.
func seed(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range files {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(name), root.WriteFile(name, text, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
