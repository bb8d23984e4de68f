package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

// Turns returns the turns that have a checkpoint, oldest first. One that changed nothing has none.
func (s *Store) Turns() ([]Info, error) {
	if _, err := os.Stat(s.dir); err != nil {
		return nil, unless(err, fs.ErrNotExist)
	}
	lock, err := s.share()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := s.recoverKilled(); err != nil {
		return nil, err
	}
	return s.headings()
}

func (s *Store) headings() ([]Info, error) {
	entries, err := os.ReadDir(s.turnDir())
	if err != nil {
		return nil, unless(err, fs.ErrNotExist)
	}
	var turns []Info
	for _, entry := range entries {
		id, ok := logID(entry.Name())
		if !ok {
			continue
		}
		// A damaged log stays in the list, so that undo reports it and does not pass on to an older turn.
		info, size, err := readLog(s.logPath(id), nil)
		if errors.Is(err, errNewer) {
			return nil, err
		}
		if info.ID = id; size > 0 || unless(err, fs.ErrNotExist) != nil {
			turns = append(turns, info)
		}
	}
	return turns, nil
}

// NextUndo returns the newest of turns that changed something and is not undone, or nil.
func (s *Store) NextUndo(turns []Info) (*Record, error) {
	contents, err := s.Contents()
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	for _, info := range slices.Backward(turns) {
		r, err := s.Read(info.ID)
		if err != nil {
			return nil, err
		}
		matters := func(e Edit) bool { return contents.matters(r.roots, e) }
		if !r.Undone() && (len(r.outside) > 0 || slices.ContainsFunc(r.Edits, matters)) {
			return r, nil
		}
	}
	return nil, nil
}

// Contents reads saved content, and keeps it from being collected until Close.
type Contents struct {
	blobs   *blob.Index
	roots   tree.Roots
	release func() error
}

// Contents returns a reader of what the store holds now.
func (s *Store) Contents() (*Contents, error) {
	lock, err := s.share()
	if err != nil {
		return nil, err
	}
	return s.contents(lock.Unlock)
}

func (s *Store) contents(release func() error) (*Contents, error) {
	blobs, err := blob.Load(s.blobDir())
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return &Contents{blobs, s.roots, release}, nil
}

// Close releases the store.
func (c *Contents) Close() error {
	c.blobs.Close()
	return c.release()
}

// Read returns the content of a file, or the target of a link, as it was at path in state.
func (c *Contents) Read(path string, state tree.State) ([]byte, error) {
	if !state.HasBlob() {
		return nil, blob.ErrMissing
	}
	data, err := c.blobs.Read(state.ID)
	if err != nil {
		cursor := tree.Cursor{Roots: c.roots}
		defer cursor.Close()
		if current, err := cursor.ReadFile(path, state.Size); err == nil && blob.Sum(current) == state.ID {
			return current, nil
		}
	}
	return data, err
}

func (c *Contents) sameIndex(path string, a, b tree.State) bool {
	if a.Same(b) {
		return true
	}
	if max(a.Size, b.Size) > tree.MaxIndexSize {
		return false
	}
	first, _ := c.Read(path, a) // what cannot be read is no index, and differs
	second, _ := c.Read(path, b)
	return gitdata.SameIndex(first, second)
}

// Repositories returns the git folders that a turn changed.
func (c *Contents) Repositories(r *Record) (dirs []string) {
	for _, e := range r.Edits {
		if dir, _, inGit := r.GitDir(e.Path); inGit && !isFile(r.roots, e) && !slices.Contains(dirs, dir) && c.matters(r.roots, e) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// matters tells a change from the traces that `git status` or a build leaves.
func (c *Contents) matters(roots tree.Roots, e Edit) bool {
	if _, rel, inGit := roots.GitDir(e.Path); inGit {
		switch gitdata.RoleOf(rel) {
		case gitdata.Index:
			return !c.sameIndex(e.Path, e.Before, e.After)
		case gitdata.Object:
			return e.Before.Kind != tree.Absent
		case gitdata.Catalog, gitdata.Scratch, gitdata.Lock:
			return false
		}
	}
	_, gap := gapNote(e)
	return gap != tree.Dependency && (gap != tree.Partly || e.Before.Kind != tree.Absent)
}
