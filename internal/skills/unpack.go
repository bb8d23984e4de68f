package skills

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxUnpackedBytes = 256 << 20
	maxUnpackedFiles = 20_000
	maxDepth         = 32
)

var errTooLarge = fmt.Errorf("it unpacks to more than %d MiB or %d files, or is over %d levels deep; name the folder or archive of one skill", maxUnpackedBytes>>20, maxUnpackedFiles, maxDepth)

// stage is a fresh folder that a source is unpacked into. It gets only regular files, and only below itself.
type stage struct {
	root    *os.Root
	entries int
	bytes   int64
	skipped []string // links and other special files
}

func (s *stage) add(name string, mode fs.FileMode, open func() (io.ReadCloser, error)) error {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	elements := strings.Split(strings.ToLower(name), "/")
	s.entries++
	switch {
	case s.entries > maxUnpackedFiles || len(elements) > maxDepth:
		return errTooLarge
	case !filepath.IsLocal(name):
		return fmt.Errorf("it holds %q, which would lie outside its folder", name)
	// A git folder can name programs to run, and the others are a Mac's notes on each file.
	case mode.IsDir(), slices.Contains(elements, ".git"), elements[0] == "__macosx", strings.HasPrefix(path.Base(name), "._"):
		return nil
	case !mode.IsRegular():
		s.skipped = append(s.skipped, name)
		return nil
	}
	if err := s.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644|mode&0o111)
	if err != nil {
		return err
	}
	written, err := io.Copy(file, io.LimitReader(content, maxUnpackedBytes-s.bytes+1))
	if s.bytes += written; s.bytes > maxUnpackedBytes {
		err = errTooLarge
	}
	return errors.Join(err, file.Close())
}

// addArchive unpacks a zip, tar or gzipped tar file.
func (s *stage) addArchive(data []byte) error {
	if !bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return s.addTar(bytes.NewReader(data))
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		if err := s.add(file.Name, file.Mode(), file.Open); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) addTar(source io.Reader) (err error) {
	buffered := bufio.NewReader(source)
	source = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if source, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}
	// Entries that are passed over are unpacked too, if only into nothing.
	bounded := &io.LimitedReader{R: source, N: 2 * maxUnpackedBytes}
	archive := tar.NewReader(bounded)
	for {
		header, err := archive.Next()
		switch {
		case bounded.N == 0 || err == nil && header.Size > maxUnpackedBytes:
			return errTooLarge
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, bounded) // gzip's checksum comes last
			return err
		case err != nil:
			return fmt.Errorf("it is not a whole zip, tar or tar.gz archive: %w", err)
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		mode := header.FileInfo().Mode()
		if header.Typeflag == tar.TypeLink {
			mode |= fs.ModeSymlink
		}
		if err := s.add(header.Name, mode, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }); err != nil {
			return err
		}
	}
}

// addFolder copies dir to the stage's folder called under.
func (s *stage) addFolder(dir, under string) error {
	source, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer source.Close()
	own, err := s.root.Stat(".")
	if err != nil {
		return err
	}
	return fs.WalkDir(source.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || os.SameFile(info, own)) {
			return fs.SkipDir
		}
		return s.add(path.Join(under, name), info.Mode(), func() (io.ReadCloser, error) { return source.Open(name) })
	})
}
