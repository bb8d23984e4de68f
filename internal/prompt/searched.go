package prompt

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const maxLooks = 200_000

// searched is a folder as a pattern sees it. Links and braces can make a short pattern endless, so
// the search is bounded. What cannot be read holds nothing.
type searched struct {
	ctx    context.Context
	dir    string
	looks  *int
	within func(path string) bool // if set, the folders that may be listed
}

func look[T any](s searched, name string, read func(fs.FS, string) (T, error)) (found T, err error) {
	if *s.looks++; *s.looks > maxLooks {
		return found, fmt.Errorf("the patterns search more than %d files and folders; narrow them", maxLooks)
	}
	if err := s.ctx.Err(); err != nil {
		return found, err
	}
	if found, err = read(os.DirFS(s.dir), name); err != nil {
		return found, fs.ErrNotExist
	}
	return found, nil
}

func (s searched) Open(name string) (fs.File, error) { return look(s, name, fs.FS.Open) }

func (s searched) Stat(name string) (fs.FileInfo, error) { return look(s, name, fs.Stat) }

func (s searched) ReadDir(name string) ([]fs.DirEntry, error) {
	return look(s, name, func(tree fs.FS, name string) ([]fs.DirEntry, error) {
		if s.within != nil {
			if target, err := filepath.EvalSymlinks(filepath.Join(s.dir, name)); err != nil || !s.within(target) {
				return nil, fs.ErrNotExist
			}
		}
		return fs.ReadDir(tree, name)
	})
}
