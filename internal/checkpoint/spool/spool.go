// Package spool appends to a file through a buffer that survives a failed write, so that a full disk
// leaves no hole in the file and loses nothing once there is room again.
package spool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// File is an append-only file that is opened, or created with its folder, by the first write.
type File struct {
	path    string
	file    *os.File
	written int64
	pending []byte
}

// New returns a File that keeps the first keep bytes at path, and drops any that follow.
func New(path string, keep int64) *File { return &File{path: path, written: keep} }

// Append adds data to the buffer.
func (f *File) Append(data []byte) { f.pending = append(f.pending, data...) }

// Pending returns the size of the buffer.
func (f *File) Pending() int { return len(f.pending) }

// Size returns the size that the file has after a Flush.
func (f *File) Size() int64 { return f.written + int64(len(f.pending)) }

// Flush writes the buffer. From then on it survives the process's death.
func (f *File) Flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	if f.file == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	if _, err := f.file.WriteAt(f.pending, f.written); err != nil {
		return err
	}
	f.written, f.pending = f.Size(), f.pending[:0]
	return nil
}

func (f *File) open() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(f.path), 0o700); err == nil {
			file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, 0o600)
		}
	}
	if err != nil {
		return err
	}
	// On ext4, a file that was truncated to nothing is written out when it is closed, which is slow.
	info, err := file.Stat()
	if err == nil && info.Size() != f.written {
		err = file.Truncate(f.written)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file = file
	return nil
}

// Sync flushes, and waits until the file would survive a loss of power.
func (f *File) Sync() error {
	if err := f.Flush(); err != nil || f.file == nil {
		return err
	}
	return f.file.Sync()
}

// Close releases the file without flushing. A later Flush opens it again.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	file := f.file
	f.file = nil
	return file.Close()
}
