package workspace

import (
	"fmt"
	"path/filepath"

	"kilogo/internal/ignore"
)

// hider applies the project's ignore list as it was when an operation began.
type hider struct {
	root string
	list *ignore.List
}

// hider reads the list anew, since the user may change it in the middle of a conversation.
func (d *Dir) hider() (hider, error) {
	text, err := ignore.ReadKilo(d.opts.Root) // past the sandbox, which may hide it
	if text == nil {
		return hider{}, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hidden == nil || d.hiddenText != string(text) {
		d.hidden, d.hiddenText = ignore.ParseKilo(text), string(text)
	}
	return hider{d.opts.Root, d.hidden}, nil
}

// covers reports whether the list hides any of the absolute paths, or a folder above one.
func (h hider) covers(isDir bool, paths ...string) bool {
	for _, path := range paths {
		if rel, ok := below(h.root, path); ok && rel != "." && h.list.Covers(rel, isDir) {
			return true
		}
	}
	return false
}

// hides is covers for a walk, which has checked the folders above. Its path has slashes.
func (h hider) hides(path string, isDir bool) bool {
	if h.list == nil {
		return false
	}
	rel, ok := below(h.root, filepath.FromSlash(path))
	return ok && rel != "." && h.list.Match(rel, isDir)
}

func (d *Dir) errHidden(path string) error {
	return fmt.Errorf("%s: the user keeps it from you with %s; go on without it, or ask them", d.Name(path), ignore.KiloFile)
}

// resolve returns the real name of the absolute path, unless the list hides either name.
func (d *Dir) resolve(h hider, path string, write bool) (string, error) {
	resolved, err := d.opts.Sandbox.Resolve(path)
	if err != nil {
		return "", d.explain(path, write, err)
	}
	if h.covers(false, path, resolved) {
		return "", d.errHidden(path)
	}
	return resolved, nil
}
