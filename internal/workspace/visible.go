package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"syscall"

	"kilogo/internal/sandbox"
)

// Why ReadVisible returns no content.
var (
	ErrNotVisible = errors.New("it is gone, hidden, or a link")
	ErrTooLarge   = errors.New("it is too large")
)

// Root returns the project's top folder.
func (d *Dir) Root() string { return d.opts.Root }

// InRoot returns a path that the model gave as Visible would list it, or false if it lies outside.
func (d *Dir) InRoot(path string) (string, bool) { return below(d.opts.Root, d.Abs(path)) }

// Visible lists the project's files whose content a search may show, relative to the root and with
// slashes. It fails if there are more than limit.
func (d *Dir) Visible(ctx context.Context, limit int) ([]string, error) {
	top, err := d.Open(d.opts.Root)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	tree := top.Tree()
	paths, _, err := tree.Files(ctx, nil, limit+1)
	if len(paths) > limit {
		return nil, fmt.Errorf("%s has more than %d files; work in one project, or list what is not its code in .gitignore", d.opts.Root, limit)
	}
	visible := paths[:0]
	for _, path := range paths {
		if d.shows(filepath.FromSlash(path)) {
			visible = append(visible, strings.TrimPrefix(path[len(tree.Path):], "/"))
		}
	}
	return visible, err
}

func (d *Dir) shows(path string) bool {
	return d.opts.Readable(path) && (d.opts.Hides == nil || !d.opts.Hides(path))
}

// ReadVisible returns the content of a file that Visible has listed, if that may still be shown.
func (d *Dir) ReadVisible(name string, limit int64) ([]byte, error) {
	path := filepath.Join(d.opts.Root, filepath.FromSlash(name))
	if !d.shows(path) {
		return nil, ErrNotVisible
	}
	file, err := d.Open(path)
	for _, trouble := range []error{sandbox.ErrClosed, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EIO} {
		if errors.Is(err, trouble) { // says nothing of the file
			return nil, err
		}
	}
	if err != nil {
		return nil, ErrNotVisible
	}
	defer file.Close()
	switch {
	case file.Path != path || file.IsDir:
		return nil, ErrNotVisible
	case file.Size > limit:
		return nil, ErrTooLarge
	}
	content := make([]byte, file.Size)
	n, err := io.ReadFull(file.file, content)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) { // it has shrunk
		err = nil
	}
	return content[:n], err
}
