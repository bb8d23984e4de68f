// Package search finds files by name and by content beneath an open folder, in process. It follows
// no link, honours ignore files, and gives its results in a fixed order.
package search

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"kilogo/internal/ignore"
)

// Tree is a folder to search. All paths are absolute and use slashes.
type Tree struct {
	Root    *os.File // stays open
	Path    string
	Ignored *ignore.List // the rules of the folders above
	Err     error        // why those are not known; it fails a search
	Hidden  func(path string, isDir bool) bool
}

// folder is an open folder, shared by the walk and by those who open its files.
type folder struct {
	file  *os.File
	path  string // without a final slash
	users atomic.Int32
}

func (f *folder) release() {
	if f.users.Add(-1) == 0 {
		f.file.Close()
	}
}

type walker struct {
	hidden func(path string, isDir bool) bool
	want   *Glob
	top    int // the length of the tree's path and its slash
	// visit gets the wanted files of one folder, and returns false to end the walk.
	visit      func(dir *folder, names []string) bool
	unreadable int
	err        error
}

// walk visits a folder's files, then its subfolders, each in the order of their names. It returns
// the number of folders that it could not read.
func (t Tree) walk(ctx context.Context, want *Glob, visit func(*folder, []string) bool) (int, error) {
	if t.Err != nil {
		return 0, t.Err
	}
	root := &folder{file: t.Root, path: strings.TrimSuffix(t.Path, "/")}
	root.users.Store(1)
	w := walker{hidden: t.Hidden, want: want, top: len(root.path) + 1, visit: visit}
	w.enter(ctx, root, t.Ignored)
	return w.unreadable, w.err
}

func (w *walker) enter(ctx context.Context, dir *folder, ignored *ignore.List) bool {
	entries, err := dir.file.ReadDir(-1)
	if err != nil {
		w.unreadable++
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] == '.' && slices.Contains(ignore.SearchFiles[:], name) && entry.Type().IsRegular() {
			var text []byte
			if text, w.err = ignore.ReadWith(dir.path+"/"+name, func() (io.ReadCloser, error) { return dir.open(name) }); w.err != nil {
				return false
			}
			ignored = ignored.NestFile(dir.path, name, text)
		}
	}
	var files, folders []string
	for _, entry := range entries {
		name, isDir := entry.Name(), entry.Type() == fs.ModeDir
		path := dir.path + "/" + name
		wanted := (isDir || entry.Type().IsRegular()) && w.want.selects(path[w.top:], isDir)
		switch {
		case !wanted || name == ".git" || ignored.Match(path, isDir) || w.hidden(path, isDir):
		case isDir:
			folders = append(folders, name)
		default:
			files = append(files, name)
		}
	}
	slices.Sort(files)
	slices.Sort(folders)
	if ctx.Err() != nil || !w.visit(dir, files) {
		return false
	}
	for _, name := range folders {
		file, err := dir.openFolder(name)
		if err != nil {
			w.unreadable++
			continue
		}
		sub := &folder{file: file, path: dir.path + "/" + name}
		sub.users.Store(1)
		goOn := w.enter(ctx, sub, ignored)
		sub.release()
		if !goOn {
			return false
		}
	}
	return true
}
