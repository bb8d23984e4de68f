package guard

import (
	"io/fs"
	"os"
	"time"
)

const folderFlags = os.O_RDONLY

func identity(info fs.FileInfo) (inode uint64, changed time.Time) { return 0, info.ModTime() }
