package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// file is a member of an archive or package.
type file struct {
	content    []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// tree holds files by their path, with slashes.
type tree map[string]file

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// tarGz and zip give the same bytes for the same files: order, owner and time are fixed.
func (t tree) tarGz(top string, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, name := range t.names() {
		f := t[name]
		if err := archive.WriteHeader(&tar.Header{Name: top + "/" + name, Mode: int64(f.mode()), Size: int64(len(f.content)), ModTime: date}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}

func (t tree) zip(top string, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range t.names() {
		header := &zip.FileHeader{Name: top + "/" + name, Method: zip.Deflate, Modified: date.UTC()}
		header.SetMode(t[name].mode())
		member, err := archive.CreateHeader(header)
		if err == nil {
			_, err = member.Write(t[name].content)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// write puts the files in dir, with modes that do not depend on the umask.
func (t tree) write(dir string) error {
	for name, f := range t {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.content, f.mode()), os.Chmod(path, f.mode())); err != nil {
			return err
		}
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}

func gzipped(content []byte) file {
	var out bytes.Buffer
	// Debian's policy asks for this level. Neither it nor a write to memory can fail.
	compressed, _ := gzip.NewWriterLevel(&out, gzip.BestCompression)
	_, _ = compressed.Write(content)
	_ = compressed.Close()
	return file{content: out.Bytes()}
}
