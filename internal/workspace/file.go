package workspace

import (
	"cmp"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/edit"
	"kilogo/internal/ignore"
	"kilogo/internal/search"
)

// File is a file or folder that is open for reading.
type File struct {
	Path  string // absolute, without links
	Size  int64
	IsDir bool

	dir   *Dir
	file  *os.File
	hider hider
	hash  maphash.Hash
}

// Open opens a path that the model gave. Its errors name the path.
func (d *Dir) Open(path string) (*File, error) {
	path = d.Abs(path)
	h, err := d.hider()
	if err != nil {
		return nil, err
	}
	resolved, err := d.resolve(h, path, false)
	if err != nil {
		return nil, err
	}
	f, err := d.open(h, resolved)
	if err != nil {
		return nil, d.explain(resolved, false, err)
	}
	if f.IsDir && h.covers(true, path, resolved) {
		f.Close()
		return nil, d.errHidden(path)
	}
	return f, nil
}

func (d *Dir) open(h hider, resolved string) (*File, error) {
	file, err := d.opts.Sandbox.Open(resolved)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	f := &File{Path: resolved, Size: info.Size(), IsDir: info.IsDir(), dir: d, file: file, hider: h}
	f.hash.SetSeed(d.seed)
	return f, nil
}

func (f *File) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	_, _ = f.hash.Write(p[:n]) // never fails
	return n, err
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// MarkSeen notes that the model has read the file, which lets it overwrite this content.
func (f *File) MarkSeen() error {
	if f.Size > edit.MaxSize {
		return nil
	}
	if _, err := io.Copy(io.Discard, io.LimitReader(f, edit.MaxSize)); err != nil {
		return err
	}
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	f.dir.seen[f.Path] = f.hash.Sum64()
	return nil
}

// List returns the sorted names in a folder, those of folders with a final slash.
func (f *File) List() ([]string, error) {
	entries, err := f.file.ReadDir(-1)
	var names []string
	for _, entry := range entries {
		switch {
		case f.hider.hides(filepath.Join(f.Path, entry.Name()), entry.IsDir()):
		case entry.Type() == fs.ModeDir:
			names = append(names, entry.Name()+"/")
		default:
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return names, err
}

// Tree returns a folder for searching. It is valid until the folder is closed.
func (f *File) Tree() search.Tree {
	tree := search.Tree{Root: f.file, Path: filepath.ToSlash(f.Path), Hidden: f.hider.hides}
	rel, inside := below(f.dir.opts.Root, f.Path)
	if !inside {
		return tree
	}
	nest := func(dir, name string) {
		text, err := ignore.Read(filepath.Join(dir, name))
		tree.Ignored, tree.Err = tree.Ignored.NestFile(dir, name, text), cmp.Or(tree.Err, err)
	}
	dir := filepath.ToSlash(f.dir.opts.Root)
	tree.Ignored, tree.Err = f.dir.excludes()
	if rel != "." {
		for name := range strings.SplitSeq(rel, "/") {
			for _, list := range ignore.SearchFiles {
				nest(dir, list)
			}
			dir += "/" + name
		}
	}
	if tree.Ignored.Covers(tree.Path, true) { // who names an ignored folder wants its content
		tree.Ignored = nil
	}
	return tree
}

// excludes returns the patterns that hold in the whole workspace.
func (d *Dir) excludes() (*ignore.List, error) {
	if d.opts.Excludes == nil {
		return nil, nil
	}
	text, err := d.opts.Excludes()
	return (*ignore.List)(nil).Nest(filepath.ToSlash(d.opts.Root), text), err
}

// OpenFound opens a file that a search of this folder found, or returns false if its content may
// not be shown. The walk saw past rules that the sandbox can only apply to paths.
func (f *File) OpenFound(path string) (*File, bool) {
	if path = filepath.FromSlash(path); !f.dir.opts.Readable(path) {
		return nil, false
	}
	found, err := f.dir.open(f.hider, path)
	return found, err == nil
}
