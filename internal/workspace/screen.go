package workspace

import (
	"cmp"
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
	ignored map[string]ignores // by folder
}

// Screen returns one for the ignore lists as they are now.
func (d *Dir) Screen() (*Screen, error) {
	h, err := d.hider()
	return &Screen{dir: d, hider: h, ignored: map[string]ignores{}}, err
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
			unasked && inside && s.gitIgnores(path.Dir(rel)).covers(name) {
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

// ignores are git's patterns for what is in a folder, or why they are not known.
type ignores struct {
	list *ignore.List
	err  error
}

// covers leaves out everything where the patterns are not known.
func (i ignores) covers(file string) bool {
	return i.err != nil || i.list.Covers(filepath.ToSlash(file), false)
}

// gitIgnores returns those of a folder, which is named from the root.
func (s *Screen) gitIgnores(rel string) ignores {
	above, known := s.ignored[rel]
	if known {
		return above
	}
	if rel != "." {
		above = s.gitIgnores(path.Dir(rel))
	} else {
		above.list, above.err = s.dir.excludes()
	}
	dir := path.Join(filepath.ToSlash(s.dir.opts.Root), rel)
	text, err := ignore.Read(filepath.Join(dir, ".gitignore"))
	s.ignored[rel] = ignores{above.list.Nest(dir, text), cmp.Or(above.err, err)}
	return s.ignored[rel]
}
