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
		if _, ok := WalkIndex(data, hashSize, func(Staged) {}); ok {
			extensions, _ = WalkIndex(data, hashSize, visit)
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

// WalkIndex is ReadIndex for a known size of hash, and visits the entries up to the first fault. If it
// finds none, git can read no other entries from data than these.
func WalkIndex(data []byte, hashSize int, visit func(Staged)) (extensions map[string][]byte, ok bool) {
	const (
		heading, modeStart, objectStart = 12, 24, 40
		extended, longName, maxPath     = 0x40, 0xfff, 1 << 16
	)
	if len(data) < heading+hashSize || string(data[:4]) != "DIRC" {
		return nil, false
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return nil, false
	}
	rest := data[heading : len(data)-hashSize]
	here := func() uint32 { return uint32(len(data) - hashSize - len(rest)) }
	jumps := findShortcuts(rest, hashSize)
	var path []byte
	for range count {
		fixed := objectStart + hashSize + 2
		if len(rest) < fixed+2 {
			return nil, false
		}
		length := int(binary.BigEndian.Uint16(rest[fixed-2:]) & longName)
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
		if !found || size > len(rest) || len(path) > maxPath || min(len(path), longName) != length {
			return nil, false
		}
		jumps.noteEntry(here(), len(path) == len(suffix))
		visit(Staged{Path: path, Mode: rest[modeStart : modeStart+4], Object: rest[objectStart:fixed]})
		rest = rest[size:]
	}
	extensions, ok = readExtensions(rest)
	return extensions, ok && jumps.agree(here(), extensions["IEOT"])
}

func readExtensions(data []byte) (extensions map[string][]byte, ok bool) {
	extensions = map[string][]byte{}
	for len(data) >= 8 {
		name, end := string(data[:4]), 8+uint64(binary.BigEndian.Uint32(data[4:]))
		if end > uint64(len(data)) || extensions[name] != nil {
			return nil, false
		}
		extensions[name], data = data[8:end], data[end:]
	}
	return extensions, len(data) == 0
}

// shortcuts checks the offsets by which git's threads jump into an index. Nil stands for a file without.
type shortcuts struct {
	toExtensions uint32
	entries      []uint32 // where each starts, or 0 if it cannot be read without the one before
}

// findShortcuts looks where git does: at the end, whatever the sizes of the extensions say.
func findShortcuts(data []byte, hashSize int) *shortcuts {
	for _, size := range []int{4 + sha1.Size, 4 + hashSize} {
		heading := binary.BigEndian.AppendUint32([]byte("EOIE"), uint32(size))
		if at := len(data) - size - len(heading); at >= 0 && bytes.HasPrefix(data[at:], heading) {
			return &shortcuts{toExtensions: binary.BigEndian.Uint32(data[at+len(heading):])}
		}
	}
	return nil
}

func (s *shortcuts) noteEntry(offset uint32, standsAlone bool) {
	if !standsAlone {
		offset = 0
	}
	if s != nil {
		s.entries = append(s.entries, offset)
	}
}

// agree reports whether the jumps lead to what was read in order. table is a version, and then the
// offset and the number of entries of each block.
func (s *shortcuts) agree(extensionsStart uint32, table []byte) bool {
	if s == nil {
		return true
	}
	rest := s.entries
	for blocks := table[min(4, len(table)):]; len(blocks) >= 8; blocks = blocks[8:] {
		offset, count := binary.BigEndian.Uint32(blocks), binary.BigEndian.Uint32(blocks[4:])
		if uint64(count) > uint64(len(rest)) || count > 0 && (offset == 0 || rest[0] != offset) {
			return false
		}
		rest = rest[count:]
	}
	return s.toExtensions == extensionsStart
}
