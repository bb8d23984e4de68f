// Package gitdata reads git's files as data. Running git instead would run whatever programs the
// repository configures.
package gitdata

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"sort"
	"sync"
)

// ErrFormat means that a file is damaged, or in a variant of its format that is not read here.
var ErrFormat = errors.New("damaged or unknown git data")

// ID is an object's SHA-1 name.
type ID = [sha1.Size]byte

const (
	indexMagic = "\xfftOc\x00\x00\x00\x02"
	namesStart = int64(len(indexMagic) + 256*4)
	// searchRun is the number of names that one read fetches.
	searchRun = 128
)

var runs = sync.Pool{New: func() any { return new([searchRun * sha256.Size]byte) }}

// PackIndex finds objects in a pack by reading its .idx file, version 2, in place.
type PackIndex struct {
	file     io.ReaderAt
	nameSize int64
	ends     [256]uint32 // how many names start with this byte or a lower one
}

// OpenPackIndex reads the heading of an index of SHA-1 names, which has the given size.
func OpenPackIndex(file io.ReaderAt, size int64) (*PackIndex, error) {
	return openPackIndex(file, size, sha1.Size)
}

// PackNames returns the test of whether a pack holds an object, whichever hash names it.
func PackNames(index io.ReaderAt, size int64) (holds func(name []byte) bool, err error) {
	x, err := OpenPackIndex(index, size)
	if err != nil {
		x, err = openPackIndex(index, size, sha256.Size)
	}
	if err != nil {
		return nil, err
	}
	return func(name []byte) bool {
		if int64(len(name)) != x.nameSize {
			return false
		}
		_, ok := x.position(name)
		return ok
	}, nil
}

func openPackIndex(file io.ReaderAt, size, nameSize int64) (*PackIndex, error) {
	head := make([]byte, namesStart)
	if _, err := file.ReadAt(head, 0); err != nil || !bytes.HasPrefix(head, []byte(indexMagic)) {
		return nil, ErrFormat
	}
	x := &PackIndex{file: file, nameSize: nameSize}
	for i := range x.ends {
		x.ends[i] = binary.BigEndian.Uint32(head[len(indexMagic)+4*i:])
	}
	// The size alone tells an index of SHA-256 names from one of SHA-1 names.
	wideOffsets := size - namesStart - x.count()*(nameSize+8) - 2*nameSize
	if wideOffsets < 0 || wideOffsets > 8*x.count() {
		return nil, ErrFormat
	}
	return x, nil
}

func (x *PackIndex) count() int64 { return int64(x.ends[255]) }

// Has reports whether the pack holds the object.
func (x *PackIndex) Has(id ID) bool {
	_, ok := x.position(id[:])
	return ok
}

func (x *PackIndex) position(id []byte) (int64, bool) {
	low, high := int64(0), int64(x.ends[id[0]])
	if id[0] > 0 {
		low = int64(x.ends[id[0]-1])
	}
	names := runs.Get().(*[searchRun * sha256.Size]byte)
	defer runs.Put(names)
	for high-low > searchRun {
		middle := (low + high) / 2
		if _, err := x.file.ReadAt(names[:len(id)], namesStart+middle*x.nameSize); err != nil {
			return 0, false
		}
		if bytes.Compare(id, names[:len(id)]) < 0 {
			high = middle
		} else {
			low = middle
		}
	}
	if _, err := x.file.ReadAt(names[:max(high-low, 0)*x.nameSize], namesStart+low*x.nameSize); err != nil {
		return 0, false
	}
	i, found := sort.Find(int(high-low), func(i int) int {
		return bytes.Compare(id, names[i*len(id):][:len(id)])
	})
	return low + int64(i), found
}

func (x *PackIndex) offset(id ID) (int64, error) {
	position, ok := x.position(id[:])
	if !ok {
		return 0, ErrFormat
	}
	const wide = 1 << 31
	var word [8]byte
	offsets := namesStart + x.count()*(sha1.Size+4)
	if _, err := x.file.ReadAt(word[:4], offsets+4*position); err != nil {
		return 0, err
	}
	offset := int64(binary.BigEndian.Uint32(word[:]))
	if offset < wide {
		return offset, nil
	}
	_, err := x.file.ReadAt(word[:], offsets+4*x.count()+8*(offset-wide))
	return int64(binary.BigEndian.Uint64(word[:])), err
}
