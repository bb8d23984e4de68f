package tree

import (
	"io/fs"
	"syscall"
)

// A file's number takes another call on Windows. Its time of creation serves instead.
func inodeOf(info fs.FileInfo) inode {
	node := inode{changed: info.ModTime()}
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		node.number = uint64(data.CreationTime.Nanoseconds())
	}
	return node
}
