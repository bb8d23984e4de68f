package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Entry is a tracked path.
type Entry struct {
	Path      string // relative to the work tree, with slashes
	Submodule bool
	id        []byte
}

// ID returns the name of the entry's blob or commit.
func (e Entry) ID() string { return hex.EncodeToString(e.id) }

// Holds reports whether content is what git has for the entry.
func (e Entry) Holds(content []byte) bool { return BlobHolds(e.ID(), content) }

// BlobHolds reports whether content is that of the blob called id, as it is or checked out with CRLF.
func BlobHolds(id string, content []byte) bool {
	return slices.ContainsFunc([][]byte{content, bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))}, func(stored []byte) bool {
		hash := sha1.New()
		if len(id) == hex.EncodedLen(sha256.Size) {
			hash = sha256.New()
		}
		fmt.Fprintf(hash, "blob %d\x00%s", len(stored), stored)
		return hex.EncodeToString(hash.Sum(nil)) == id
	})
}

// Index is the tracked paths, sorted.
type Index []Entry

// Find returns the entry for a path.
func (x Index) Find(path string) (Entry, bool) {
	i, found := x.search(path)
	if !found {
		return Entry{}, false
	}
	return x[i], true
}

// HasBelow reports whether anything in a folder is tracked.
func (x Index) HasBelow(dir string) bool {
	i, _ := x.search(dir + "/")
	return i < len(x) && strings.HasPrefix(x[i].Path, dir+"/")
}

func (x Index) search(path string) (int, bool) {
	return slices.BinarySearchFunc(x, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
}

// Index returns what the repository tracks, as far as its index can be read.
func (r *Repo) Index() Index { return r.readIndex(false) }

// Submodules returns the entries that git treats as repositories of their own.
func (r *Repo) Submodules() Index { return r.readIndex(true) }

func (r *Repo) readIndex(onlySubmodules bool) Index {
	idSize := sha1.Size
	if new(Loader).Load(filepath.Join(r.Common, "config")).Get("extensions.objectformat") == "sha256" {
		idSize = sha256.Size
	}
	text, _ := readFile(filepath.Join(r.GitDir, "index"), maxListBytes)
	index, extensions := parseIndex(text, idSize, onlySubmodules)
	// A split index keeps most entries in the file that its first extension names. Those deleted
	// since still count here.
	const extensionHeader = 8
	if bytes.HasPrefix(extensions, []byte("link")) && len(extensions) >= extensionHeader+idSize {
		text, _ = readFile(filepath.Join(r.GitDir, "sharedindex."+hex.EncodeToString(extensions[extensionHeader:][:idSize])), maxListBytes)
		shared, _ := parseIndex(text, idSize, onlySubmodules)
		index = append(index, shared...)
		slices.SortStableFunc(index, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	}
	return index
}

// parseIndex reads versions 2 to 4 of the format in gitformat-index(5), up to the first fault.
func parseIndex(text []byte, idSize int, onlySubmodules bool) (index Index, extensions []byte) {
	const headerSize, statSize, modeAt, extendedFlag, gitlink, maxPath = 12, 40, 24, 0x4000, 0o16, 4096
	if len(text) < headerSize || string(text[:4]) != "DIRC" {
		return nil, nil
	}
	version, count, rest := binary.BigEndian.Uint32(text[4:]), binary.BigEndian.Uint32(text[8:]), text[headerSize:]
	var path []byte
	for range count {
		at := statSize + idSize + 2
		if len(rest) < at+2 {
			return index, nil
		}
		if binary.BigEndian.Uint16(rest[at-2:])&extendedFlag != 0 {
			at += 2
		}
		shared := 0
		if version == 4 { // a path is the one before, less so many bytes, and then its own
			dropped, size := offsetVarint(rest[at:])
			if shared, at = len(path)-dropped, at+size; size == 0 || shared < 0 {
				return index, nil
			}
		}
		length := bytes.IndexByte(rest[at:], 0)
		end := at + length + 1
		if version != 4 {
			end = (end + 7) &^ 7
		}
		if length < 0 || end > len(rest) {
			return index, nil
		}
		path = append(path[:shared], rest[at:at+length]...)
		submodule := binary.BigEndian.Uint32(rest[modeAt:])>>12&0o17 == gitlink
		if (submodule || !onlySubmodules) && len(path) > 0 && len(path) <= maxPath {
			index = append(index, Entry{Path: string(path), Submodule: submodule, id: rest[statSize : statSize+idSize]})
		}
		rest = rest[end:]
	}
	return index, rest
}

// offsetVarint reads git's own variable-length number. A size of 0 means that it is malformed.
func offsetVarint(text []byte) (value, size int) {
	for i, b := range text[:min(len(text), 4)] {
		if value = value<<7 | int(b&0x7f); b&0x80 == 0 {
			return value, i + 1
		}
		value++
	}
	return 0, 0
}
