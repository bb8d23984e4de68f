package blob

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/gitdata"
)

// ErrMissing means that the folder holds no sound copy of a blob.
var ErrMissing = errors.New("its saved content is missing or damaged")

// Index finds the blobs that a folder held when it was loaded. It is safe for concurrent use.
type Index struct {
	dir      string
	size     int64
	segments []string         // paths without the extension
	small    []place          // sorted by id
	large    map[ID]string    // paths without the extension
	sizes    map[string]int64 // of all files, by name

	mu    sync.RWMutex
	packs []pack
}

type place struct {
	id                    ID
	segment, offset, size uint32
}

type pack struct {
	*gitdata.PackIndex
	path  string // without the extension
	index *os.File
}

// Load indexes dir, which need not exist. What a loss of power cut short is left out.
func Load(dir string) (*Index, error) {
	sizes, err := fileSizes(dir)
	if err != nil {
		return nil, err
	}
	x := &Index{dir: dir, large: map[ID]string{}, sizes: sizes}
	var listed int64
	for name, size := range sizes {
		if x.size += size; filepath.Ext(name) == ".list" {
			listed += size
		}
	}
	x.small = make([]place, 0, listed/int64(listEntry))
	for name, size := range sizes {
		stem, kind, _ := strings.Cut(name, ".")
		path := filepath.Join(dir, stem)
		var id ID
		switch hex, _, _ := strings.Cut(stem, "-"); {
		case kind == "list":
			err = x.addSegment(path, sizes[stem+".data"])
		case kind == "large" && id.UnmarshalText([]byte(hex)) == nil && stem == largeName(id, size):
			x.large[id] = path
			if sizes[stem+".idx"] > 0 {
				err = x.addPack(path)
			}
		}
		if err != nil {
			x.Close()
			return nil, err
		}
	}
	slices.SortFunc(x.small, func(a, b place) int { return comparePlace(a, b.id) })
	return x, nil
}

// Usage returns the size of dir, and the number of its files.
func Usage(dir string) (size int64, files int, err error) {
	sizes, err := fileSizes(dir)
	for _, n := range sizes {
		size += n
	}
	return size, len(sizes), err
}

func fileSizes(dir string) (map[string]int64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	sizes := make(map[string]int64, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // else another process has renamed it just now
			sizes[entry.Name()] = info.Size()
		}
	}
	return sizes, nil
}

func comparePlace(p place, id ID) int { return bytes.Compare(p.id[:], id[:]) }

func (x *Index) addSegment(path string, size int64) error {
	list, err := os.ReadFile(path + ".list")
	if err != nil {
		return err
	}
	var offset int64
	for ; len(list) >= listEntry; list = list[listEntry:] {
		p := place{ID(list), uint32(len(x.segments)), uint32(offset), binary.LittleEndian.Uint32(list[len(ID{}):])}
		if offset += int64(p.size); offset > size || p.size > MaxSmall {
			break
		}
		x.small = append(x.small, p)
	}
	x.segments = append(x.segments, path)
	return nil
}

func (x *Index) addPack(path string) error {
	file, err := os.Open(path + ".idx")
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	var source io.ReaderAt = file
	if info.Size() <= MaxSmall { // it is asked about every file
		data := make([]byte, info.Size())
		if _, err := io.ReadFull(file, data); err != nil {
			return errors.Join(err, file.Close())
		}
		source = bytes.NewReader(data)
	}
	index, err := gitdata.OpenPackIndex(source, info.Size())
	if err != nil {
		return file.Close() // its objects count as missing, and are stored anew
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.packs = append(x.packs, pack{index, path, file})
	return nil
}

// Close releases the index's files.
func (x *Index) Close() {
	for _, p := range x.packs {
		p.index.Close()
	}
	x.packs = nil
}

// Has reports whether the blob is stored.
func (x *Index) Has(id ID) bool { return x.hasCopy(id) || x.packOf(id) != nil }

func (x *Index) hasCopy(id ID) bool {
	_, found := slices.BinarySearchFunc(x.small, id, comparePlace)
	return found || x.large[id] != ""
}

func (x *Index) packOf(id ID) *pack {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for i := range x.packs {
		if x.packs[i].Has(id) {
			return &x.packs[i]
		}
	}
	return nil
}

// Read returns a blob, checked against its id.
func (x *Index) Read(id ID) ([]byte, error) {
	var content bytes.Buffer
	err := x.Copy(&content, id)
	return content.Bytes(), err
}

// Copy writes a blob to w. It returns ErrMissing, perhaps after writing, if the bytes do not match id.
func (x *Index) Copy(w io.Writer, id ID) error {
	if path := x.large[id]; path != "" {
		return copyLarge(w, path+".large", id)
	}
	data, ok := x.readSmall(id)
	if !ok {
		return ErrMissing
	}
	_, err := w.Write(data)
	return err
}

func (x *Index) readSmall(id ID) ([]byte, bool) {
	i, _ := slices.BinarySearchFunc(x.small, id, comparePlace)
	for ; i < len(x.small) && x.small[i].id == id; i++ {
		p := x.small[i]
		if file, err := os.Open(x.segments[p.segment] + ".data"); err == nil {
			data := make([]byte, p.size)
			_, err = file.ReadAt(data, int64(p.offset))
			if file.Close(); err == nil && Sum(data) == id {
				return data, true
			}
		}
	}
	if p := x.packOf(id); p != nil {
		if file, err := os.Open(p.path + ".large"); err == nil {
			defer file.Close()
			data, err := p.ReadObject(file, id)
			return data, err == nil && Sum(data) == id
		}
	}
	return nil, id == Sum(nil) // a segment of empty blobs alone has no data file
}

func copyLarge(w io.Writer, path string, id ID) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	h := NewHash(info.Size())
	if _, err := io.Copy(io.MultiWriter(w, h), file); err != nil {
		return err
	}
	if ID(h.Sum(nil)) != id {
		return ErrMissing
	}
	return nil
}
