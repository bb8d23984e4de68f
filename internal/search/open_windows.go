package search

import (
	"io"
	"os"
)

// Windows has no sandbox to stay beneath, so names are opened by path. The walk skips links.
func (f *folder) openFolder(name string) (*os.File, error) { return os.Open(f.path + "/" + name) }

func (f *folder) open(name string) (io.ReadCloser, error) { return os.Open(f.path + "/" + name) }
