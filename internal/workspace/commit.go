package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// step writes path if new is set, moves it if movedTo is, and otherwise deletes it.
type step struct {
	path     string
	old, new *version
	movedTo  string
}

// Commit makes the changes. If one fails, it takes back the earlier ones. Its notes are on
// troubles that did not stop it.
func (c *Change) Commit() (notes []string, err error) {
	if recorder := c.dir.currentRecorder(); recorder != nil {
		for _, path := range c.paths() {
			if err := recorder.BeforeWrite(path); err != nil {
				return nil, c.fail(path, fmt.Errorf("not changed, because no checkpoint could be saved: %w", err))
			}
			defer func() {
				if err := recorder.AfterWrite(path); err != nil {
					notes = append(notes, checkpointNote(err))
				}
			}()
		}
	}
	if unsaved := c.dir.opts.Unsaved; unsaved != nil {
		if err := unsaved(c.paths()...); err != nil {
			return nil, fmt.Errorf("%w. Ask them to, and do not write it in another way", err)
		}
	}
	for path, info := range c.found {
		if !untouched(path, info) {
			return nil, c.fail(path, errStale)
		}
	}
	// A deleted file is first moved aside, from where it can return with its mode and owner.
	var aside []string
	folders := c.missingFolders()
	for i := range c.steps {
		s := &c.steps[i]
		if s.new == nil && s.movedTo == "" {
			s.movedTo = filepath.Join(filepath.Dir(s.path), ".kilogo-"+rand.Text()[:12]+".tmp")
			aside = append(aside, s.movedTo)
		}
		if err := c.do(*s); err != nil {
			err = errors.Join(err, c.undo(c.steps[:i]))
			for _, folder := range slices.Backward(folders) {
				if info, _ := os.Lstat(folder); info != nil && info.IsDir() {
					_ = c.dir.opts.Sandbox.Remove(folder) // if it is not empty, someone else has a use for it
				}
			}
			return nil, err
		}
	}
	for _, path := range aside {
		if err := c.dir.opts.Sandbox.Remove(path); err != nil {
			notes = append(notes, fmt.Sprintf("A copy of a deleted file remains: %v", err))
		}
	}
	c.remember()
	return notes, nil
}

func checkpointNote(err error) string {
	return fmt.Sprintf("The checkpoint is incomplete, so undo may miss this: %v", err)
}

func (c *Change) paths() []string {
	var paths []string
	for _, s := range c.steps {
		if paths = append(paths, s.path); s.movedTo != "" {
			paths = append(paths, s.movedTo)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// missingFolders returns those that the steps will make, each before those inside it.
func (c *Change) missingFolders() []string {
	var folders []string
	for path, info := range c.found {
		for dir := filepath.Dir(path); info == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if info, _ = os.Lstat(dir); info == nil {
				folders = append(folders, dir)
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// untouched reports whether path is as it was. Saving a checkpoint can take long enough for the
// user to save the file. It looks past the sandbox, but only to compare.
func untouched(path string, was fs.FileInfo) bool {
	now, _ := os.Lstat(path)
	if was == nil || now == nil {
		return was == nil && now == nil
	}
	return os.SameFile(was, now) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
}

func (c *Change) do(s step) error {
	files := c.dir.opts.Sandbox
	if s.new != nil {
		if s.old.exists && s.old.content == s.new.content {
			return nil
		}
		if err := files.WriteFile(s.path, []byte(s.new.content)); err != nil {
			return c.dir.explain(s.path, true, err)
		}
		return nil
	}
	err := files.Rename(s.path, s.movedTo)
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	switch {
	case err == nil:
		return nil
	case c.files[s.movedTo] != nil && files.Explain(s.movedTo, true) != "":
		return c.dir.explain(s.movedTo, true, err)
	default:
		return c.dir.explain(s.path, true, err)
	}
}

func (c *Change) undo(done []step) error {
	files := c.dir.opts.Sandbox
	var failures []error
	for _, s := range slices.Backward(done) {
		var err error
		switch {
		case s.new == nil:
			err = files.Rename(s.movedTo, s.path)
		case !s.old.exists:
			err = files.Remove(s.path)
		case s.old.content != s.new.content:
			err = files.WriteFile(s.path, []byte(s.old.content))
		}
		if err != nil {
			failures = append(failures, c.fail(s.path, fmt.Errorf("was changed and could not be put back: %w", err)))
		}
	}
	return errors.Join(failures...)
}

// remember counts the model's own changes as read.
func (c *Change) remember() {
	c.dir.mu.Lock()
	defer c.dir.mu.Unlock()
	for path, now := range c.files {
		if now.exists && !now.unread {
			c.dir.seen[path] = maphash.String(c.dir.seed, now.content)
		} else {
			delete(c.dir.seen, path)
		}
	}
}
