package gitdata

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
)

// Staged is what an index entry says, without the file times and sizes that git caches in it.
// Its slices are valid until the next entry.
type Staged struct {
	Path   []byte
	Mode   []byte
	Object []byte // the object's name, then the stage and flags
}

// ReadIndex calls visit for each entry of an index file of version 2, 3 or 4. It returns the
// extensions by name.
func ReadIndex(data []byte, visit func(Staged)) (extensions map[string][]byte, err error) {
	// The file does not say which hash it uses. Only the right one makes its parts add up.
	for _, hashSize := range []int{sha1.Size, sha256.Size} {
		if _, ok := walkIndex(data, hashSize, func(Staged) {}); ok {
			extensions, _ = walkIndex(data, hashSize, visit)
			return extensions, nil
		}
	}
	return nil, ErrFormat
}

// SameIndex reports whether two index files differ by no more than `git status` changes.
func SameIndex(a, b []byte) bool {
	var sums [2][]byte
	for i, data := range [][]byte{a, b} {
		hash := sha256.New()
		extensions, err := ReadIndex(data, func(s Staged) {
			for _, field := range [][]byte{s.Mode, s.Object, s.Path, {0}} {
				hash.Write(field)
			}
		})
		if err != nil {
			return false
		}
		hash.Write(extensions["link"]) // names the shared part of a split index
		hash.Write(extensions["TREE"]) // changes with a commit
		sums[i] = hash.Sum(nil)
	}
	return bytes.Equal(sums[0], sums[1])
}

func walkIndex(data []byte, hashSize int, visit func(Staged)) (extensions map[string][]byte, ok bool) {
	const (
		heading, modeStart, objectStart = 12, 24, 40
		extended, maxPath               = 0x40, 1 << 16
	)
	if len(data) < heading+hashSize || string(data[:4]) != "DIRC" {
		return nil, false
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return nil, false
	}
	rest := data[heading : len(data)-hashSize]
	var path []byte
	for range count {
		fixed := objectStart + hashSize + 2
		if len(rest) < fixed+2 {
			return nil, false
		}
		if rest[fixed-2]&extended != 0 {
			fixed += 2
		}
		in := bytes.NewBuffer(rest[fixed:])
		drop := int64(len(path))
		if version == 4 {
			var err error
			if drop, err = readOffsetNumber(in); err != nil || drop > int64(len(path)) {
				return nil, false
			}
		}
		suffix, after, found := bytes.Cut(in.Bytes(), []byte{0})
		path = append(path[:len(path)-int(drop)], suffix...)
		size := len(rest) - len(after)
		if version < 4 {
			size = (size + 7) &^ 7
		}
		if !found || size > len(rest) || len(path) > maxPath {
			return nil, false
		}
		visit(Staged{Path: path, Mode: rest[modeStart : modeStart+4], Object: rest[objectStart:fixed]})
		rest = rest[size:]
	}
	extensions = map[string][]byte{}
	for len(rest) >= 8 {
		end := 8 + uint64(binary.BigEndian.Uint32(rest[4:]))
		if end > uint64(len(rest)) {
			return nil, false
		}
		extensions[string(rest[:4])], rest = rest[8:end], rest[end:]
	}
	return extensions, len(rest) == 0
}
