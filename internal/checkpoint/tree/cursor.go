package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

var (
	errNotFolder = errors.New("a link or file stands in place of its folder")
	errSwapped   = errors.New("it changed while it was being read")
)

// Cursor reaches paths one folder at a time. It keeps the folders of the last path open, so paths
// are best visited in order, and a Cursor should not be kept while others change the tree.
type Cursor struct {
	Roots Roots
	// Access holds the owner's permissions that a folder is lent, if it lacks them, while it is open.
	Access fs.FileMode

	open []openFolder
}

type openFolder struct {
	*os.Root
	name string
	lent bool
	mode fs.FileMode // to put back
}

// Close closes the open folders. The Cursor can be used again.
func (c *Cursor) Close() { c.leave(0) }

func (c *Cursor) leave(depth int) {
	for len(c.open) > depth {
		last := c.open[len(c.open)-1]
		if last.lent {
			_ = last.Chmod(".", last.mode) // the same call worked a moment ago
		}
		last.Close()
		c.open = c.open[:len(c.open)-1]
	}
}

// parent opens the folder that holds path. A root is the name "." in itself.
func (c *Cursor) parent(path string) (dir *os.Root, name string, err error) {
	root, rel := c.Roots.split(path)
	names := append([]string{root}, strings.Split(rel, "/")...)
	dir, err = c.descend(names[:len(names)-1])
	return dir, names[len(names)-1], err
}

func (c *Cursor) folder(path string) (*os.Root, error) {
	root, rel := c.Roots.split(path)
	if rel == "." {
		return c.descend([]string{root})
	}
	return c.descend(append([]string{root}, strings.Split(rel, "/")...))
}

func (c *Cursor) descend(names []string) (*os.Root, error) {
	depth := 0
	for depth < len(names) && depth < len(c.open) && c.open[depth].name == names[depth] {
		depth++
	}
	c.leave(depth)
	for _, name := range names[depth:] {
		if err := c.step(name); err != nil {
			return nil, err
		}
	}
	return c.open[len(c.open)-1].Root, nil
}

func (c *Cursor) step(name string) error {
	target, lstat, chmod, open := c.Roots.fileName(name), lstatUnlinked, os.Chmod, os.OpenRoot
	if len(c.open) > 0 {
		dir := c.open[len(c.open)-1]
		target, lstat, chmod, open = name, dir.Lstat, dir.Chmod, dir.OpenRoot
	}
	info, err := lstat(target)
	if err != nil {
		return err
	}
	next := openFolder{name: name, mode: info.Mode()}
	if info.IsDir() && info.Mode()&c.Access != c.Access {
		next.lent = chmod(target, info.Mode()|c.Access) == nil
	}
	if next.Root, err = enter(open, target, info); err == nil {
		c.open = append(c.open, next)
	}
	return err
}

func lstatUnlinked(name string) (fs.FileInfo, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return nil, err
	}
	if resolved != name {
		return nil, fmt.Errorf("%s has become a link to %s", name, resolved)
	}
	return os.Lstat(name)
}

// enter opens the folder that info describes, and nothing that has taken its name since.
func enter(open func(string) (*os.Root, error), name string, info fs.FileInfo) (*os.Root, error) {
	if !info.IsDir() {
		return nil, errNotFolder
	}
	// Without the dot, opening would wait forever on a pipe.
	dir, err := open(name + "/.")
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Lstat("."); err != nil || !os.SameFile(info, opened) {
		dir.Close()
		return nil, errSwapped
	}
	return dir, nil
}

// openFile opens the regular file that info describes, and returns how it is now.
func openFile(dir *os.Root, name string, info fs.FileInfo) (*os.File, fs.FileInfo, error) {
	if !info.Mode().IsRegular() {
		return nil, nil, fs.ErrInvalid
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() || !os.SameFile(info, opened) {
		file.Close()
		return nil, nil, errSwapped
	}
	return file, opened, nil
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotFolder) }

// Open opens a regular file. The caller closes it.
func (c *Cursor) Open(path string) (*os.File, int64, error) {
	dir, name, err := c.parent(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, 0, err
	}
	file, info, err := openFile(dir, name, info)
	if err != nil {
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// ErrTooLarge says that a file is over the limit that ReadFile was given.
var ErrTooLarge = errors.New("too large")

// ReadFile returns a regular file of at most limit bytes.
func (c *Cursor) ReadFile(path string, limit int64) ([]byte, error) {
	file, size, err := c.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > limit {
		return nil, fmt.Errorf("%s is %w: over %d bytes", path, ErrTooLarge, limit)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(file, data)
	return data, err
}

// List returns the entries of a folder.
func (c *Cursor) List(path string) ([]fs.DirEntry, error) {
	dir, err := c.folder(path)
	if err != nil {
		return nil, err
	}
	return fs.ReadDir(dir.FS(), ".")
}
