// Package checkpoint records what each turn changes in a workspace, and takes it back.
// docs/undo.md describes the method and the stored format.
package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"kilogo/internal/checkpoint/tree"
)

// The default limits.
const (
	defaultMaxBytes     = 8 << 30
	defaultMaxFileBytes = 100 << 20
	defaultMaxFiles     = 300_000
)

// ErrBusy means that files cannot be restored now.
var ErrBusy = errors.New("kilogo is at work in this folder; let it finish or stop it, then try again")

// Options configure a Store. A zero limit stands for the default.
type Options struct {
	// GitDirs are git folders outside the workspace that commands may change. They must not be taken
	// from the workspace's own word alone, since undo writes there.
	GitDirs []string
	// Exclude lists folders that are never covered, should they lie in the workspace.
	Exclude      []string
	MaxBytes     int64 // all checkpoints of all workspaces
	MaxFileBytes int64
	MaxFiles     int64
	// Unsaved, if set, refuses files that have unsaved changes in an editor.
	Unsaved func(names ...string) error
}

// Store holds the checkpoints of one workspace. Any number of goroutines and processes may share it.
type Store struct {
	base, dir string
	roots     tree.Roots
	exclude   []string
	maxBytes  int64
	limits    tree.Limits
	unsaved   func(names ...string) error
}

// Note says something about a path.
type Note struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Open returns the Store of a workspace, which is kept in a folder below base. It creates nothing.
func Open(base, workspace string, options Options) *Store {
	s := &Store{base: base, unsaved: options.Unsaved, maxBytes: cmp.Or(options.MaxBytes, defaultMaxBytes)}
	s.limits = tree.Limits{
		FileBytes: cmp.Or(options.MaxFileBytes, defaultMaxFileBytes),
		Bytes:     s.maxBytes / 4, // the rest is for history
		Entries:   cmp.Or(options.MaxFiles, defaultMaxFiles),
	}
	s.roots.Workspace = resolve(workspace)
	key := sha256.Sum256([]byte(s.roots.Workspace))
	s.dir = filepath.Join(base, hex.EncodeToString(key[:12]))

	var gitDirs []string
	for _, dir := range options.GitDirs {
		gitDirs = append(gitDirs, resolve(dir))
	}
	slices.Sort(gitDirs)
	for _, dir := range gitDirs {
		if _, covered := s.roots.Path(dir); !covered {
			s.roots.GitDirs = append(s.roots.GitDirs, dir)
		}
	}
	for _, dir := range append([]string{base}, options.Exclude...) {
		if path, inside := s.roots.Path(resolve(dir)); inside {
			s.exclude = append(s.exclude, path)
		}
	}
	return s
}

// resolve removes the links from a path whose last elements need not exist.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolve(dir), filepath.Base(path))
	}
	return path
}

// Dir returns the store's folder, which may not exist yet.
func (s *Store) Dir() string { return s.dir }

func (s *Store) blobDir() string { return filepath.Join(s.dir, "blobs") }
func (s *Store) turnDir() string { return filepath.Join(s.dir, "turns") }
func (s *Store) treeDir() string { return filepath.Join(s.dir, "trees") }

// share takes the lock that every running turn and every reader holds.
func (s *Store) share() (*flock.Flock, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	return lock, lock.RLock()
}

// seize takes the lock in dir for restoring or deleting, or returns ErrBusy.
func seize(dir, name string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, name))
	ok, err := lock.TryLock()
	if err == nil && !ok {
		err = ErrBusy
	}
	return lock, err
}

// seizeSoon is seize that waits a moment, unless gaveSignOfLife. The locks of a killed process last
// until a child that it was just starting has dropped its descriptors.
func seizeSoon(dir, name string, gaveSignOfLife func() bool) (*flock.Flock, error) {
	for deadline := time.Now().Add(afterKill); ; time.Sleep(10 * time.Millisecond) {
		lock, err := seize(dir, name)
		if !errors.Is(err, ErrBusy) || gaveSignOfLife() || time.Now().After(deadline) {
			return lock, err
		}
	}
}

// saveError says what a failure to write the store means for the user.
func (s *Store) saveError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("cannot save a checkpoint: the disk that holds %s is full; free some space there and try again", s.base)
	}
	return fmt.Errorf("cannot save a checkpoint: %w", err)
}

func sortNotes(notes []Note) []Note {
	slices.SortFunc(notes, func(a, b Note) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Reason, b.Reason))
	})
	return slices.Compact(notes)
}
