package tree

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/spool"
)

// A cache file is cacheMagic and then records, of which the last one for a path counts. A record is
// the path's length (4 bytes), the path, the entry, and a checksum of these. An empty path says that
// a baseline was finished.
const (
	cacheMagic = "kilogo tree 1\n"
	entrySize  = 48
	maxPath    = maxDepth * 1024
)

type cache struct {
	*spool.File
	complete bool
	record   []byte
}

func newCache(path string, keep int64) *cache {
	c := &cache{File: spool.New(path, keep)}
	if keep == 0 {
		c.Append([]byte(cacheMagic))
	}
	return c
}

func (c *cache) markComplete() {
	if !c.complete {
		c.add("", entry{})
		c.complete = true
	}
}

func (c *cache) add(path string, e entry) {
	le := binary.LittleEndian
	b := append(le.AppendUint32(c.record[:0], uint32(len(path))), path...)
	b = le.AppendUint16(append(b, byte(e.Kind), byte(e.Gap)), e.Mode)
	b = le.AppendUint32(le.AppendUint32(b, e.UID), e.GID)
	b = le.AppendUint64(le.AppendUint64(append(b, e.ID[:]...), uint64(e.Size)), e.stamp)
	c.record = le.AppendUint32(b, crc32.ChecksumIEEE(b))
	c.Append(c.record)
}

// readCache visits the records up to the first damaged one, and returns where that starts.
func readCache(name string, visit func(path string, e entry)) (sound int64, err error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	le, in := binary.LittleEndian, bufio.NewReaderSize(file, maxPath+entrySize+8)
	magic, err := in.Peek(len(cacheMagic))
	if string(magic) != cacheMagic {
		return 0, unlessEOF(err)
	}
	for size := len(magic); ; {
		_, _ = in.Discard(size) // it was peeked at
		sound += int64(size)
		b, err := in.Peek(4)
		if err != nil || le.Uint32(b) > maxPath {
			return sound, unlessEOF(err)
		}
		end := 4 + int(le.Uint32(b))
		size = end + entrySize + 4
		if b, err = in.Peek(size); err != nil || crc32.ChecksumIEEE(b[:size-4]) != le.Uint32(b[size-4:]) {
			return sound, unlessEOF(err)
		}
		e := b[end:]
		state := State{Kind(e[0]), Gap(e[1]), le.Uint16(e[2:]), le.Uint32(e[4:]), le.Uint32(e[8:]), blob.ID(e[12:]), int64(le.Uint64(e[32:]))}
		visit(string(b[4:end]), entry{state, le.Uint64(e[40:])})
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (t *Tree) loadCache(name string, stored *blob.Index) error {
	folders := map[string]*folder{}
	for root, f := range t.roots {
		folders[root] = f
	}
	var records int64
	complete := false
	sound, err := readCache(name, func(target string, e entry) {
		records++
		complete = complete || target == ""
		if root := t.roots[target]; root != nil {
			root.self = e.State
			return
		}
		parent := folders[path.Dir(target)]
		if parent == nil || target == "" {
			return
		}
		name := strings.Clone(path.Base(target)) // a copy, which lets the whole path go
		if e.Kind == Folder && e.Gap != Dependency {
			delete(parent.entries, name)
			folders[target] = parent.child(name)
			folders[target].self = e.State
			return
		}
		delete(parent.folders, name)
		delete(folders, target)
		parent.put(name, e)
	})
	t.walk(func(f *folder) bool {
		t.add(f.self, 1)
		for name, e := range f.entries {
			t.add(e.State, 1)
			if e.HasBlob() && !stored.Has(e.ID) {
				f.entries[name] = entry{State: e.State}
			}
		}
		return true
	})
	if err == nil && records > 2*t.entries.Load()+1000 {
		sound, err = t.rewriteCache(name, complete)
	}
	t.cache = newCache(name, sound)
	t.cache.complete = complete
	return err
}

func (t *Tree) rewriteCache(name string, complete bool) (size int64, err error) {
	c := newCache(name+".tmp", 0)
	t.walk(func(f *folder) bool {
		c.add(f.path, entry{State: f.self})
		for name, e := range f.entries {
			if c.add(join(f.path, name), e); c.Pending() > saveCacheAt && err == nil {
				err = c.Flush()
			}
		}
		return err == nil
	})
	if complete {
		c.markComplete()
	}
	if err = errors.Join(err, c.Flush(), c.Close()); err != nil {
		return 0, err
	}
	return c.Size(), os.Rename(name+".tmp", name)
}

// EachSaved visits the files and links whose content the cache at cachePath needs.
func EachSaved(cachePath string, roots Roots, visit func(State)) error {
	t, err := Load(cachePath, &blob.Index{}, Options{Roots: roots})
	if err != nil {
		return err
	}
	t.walk(func(f *folder) bool {
		for _, e := range f.entries {
			if e.HasBlob() {
				visit(e.State)
			}
		}
		return true
	})
	return t.Close()
}
