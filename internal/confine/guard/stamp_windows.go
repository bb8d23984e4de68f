package guard

import (
	"io/fs"
	"os"
	"time"
)

func openFolder(path string) (*os.File, error) { return os.Open(path) }

func identity(info fs.FileInfo) (inode uint64, changed time.Time) { return 0, info.ModTime() }
