package workspace

import (
	"path"
	"path/filepath"
	"strings"

	"kilogo/internal/ignore"
	"kilogo/internal/subtree"
)

// Screen decides whether text that an editor or git took from a file may go to a model. It needs
// no sandbox, reads each ignore list once, and is for one goroutine.
type Screen struct {
	dir     *Dir
	hider   hider
	ignored map[string]*ignore.List // by folder: git's patterns for what is in it
}

// Screen returns one for the ignore lists as they are now.
func (d *Dir) Screen() (*Screen, error) {
	h, err := d.hider()
	return &Screen{dir: d, hider: h, ignored: map[string]*ignore.List{}}, err
}

// Shows returns the name of a file for the model, or false if the file is outside the workspace,
// in the ignore list, kept from agents by a rule, or named as credentials are.
func (s *Screen) Shows(file string) (name string, ok bool) { return s.admit(file, false) }

// ShowsUnasked is Shows for text that the user did not choose to send, where what git ignores
// stays out too.
func (s *Screen) ShowsUnasked(file string) (name string, ok bool) { return s.admit(file, true) }

func (s *Screen) admit(file string, unasked bool) (string, bool) {
	// A URI would pass for a relative path that no pattern names. Matching takes the square of a path's depth.
	const longestPath = 4096
	if len(file) > longestPath || strings.Contains(file, "://") {
		return "", false
	}
	file = s.dir.Abs(file)
	names := []string{subtree.Real(file)}
	if _, inside := below(s.dir.opts.Root, names[0]); !inside {
		return "", false
	}
	if entry := s.inRoot(file); entry != names[0] {
		names = append(names, entry)
	}
	for _, name := range names {
		rel, inside := below(s.dir.opts.Root, name)
		if s.hider.covers(false, name) || ignore.Credentials(filepath.ToSlash(name)) || !s.dir.opts.Readable(name) ||
			unasked && inside && s.gitIgnores(path.Dir(rel)).Covers(filepath.ToSlash(name), false) {
			return "", false
		}
	}
	return s.dir.Name(names[0]), true
}

// inRoot respells a path by which an editor reaches the workspace through a link.
func (s *Screen) inRoot(file string) string {
	root := s.dir.opts.Root
	if _, inside := below(root, file); inside {
		return file
	}
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if resolved := subtree.Real(dir); resolved == root || resolved == s.dir.opts.Dir {
			return filepath.Join(resolved, file[len(dir):])
		}
	}
	return file
}

// gitIgnores returns the patterns that apply in a folder, which is named from the root.
func (s *Screen) gitIgnores(rel string) *ignore.List {
	list, known := s.ignored[rel]
	if known {
		return list
	}
	dir := path.Join(filepath.ToSlash(s.dir.opts.Root), rel)
	if rel != "." {
		list = s.gitIgnores(path.Dir(rel))
	} else if excludes := s.dir.opts.Excludes; excludes != nil {
		list = list.Nest(dir, excludes())
	}
	s.ignored[rel] = list.Nest(dir, ignore.Read(filepath.Join(dir, ".gitignore")))
	return s.ignored[rel]
}
