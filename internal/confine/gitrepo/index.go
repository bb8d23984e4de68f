package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/gitdata"
)

// Entry is a tracked path.
type Entry struct {
	Path string // relative to the work tree, with slashes
	id   []byte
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
func (r *Repo) Index() (index Index) {
	r.readIndex(func(string) {}, func(s gitdata.Staged) { index = append(index, entryOf(s)) })
	// A split index has two parts. Entries deleted from the shared one still count here.
	slices.SortStableFunc(index, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return index
}

// Submodules returns the entries that git treats as repositories of their own, and the folders in
// which there may be more. It calls opening before it reads a file.
func (r *Repo) Submodules(opening func(file string)) (listed Index, unlisted []string) {
	const folder, gitlink = 0o04, 0o16
	whole := r.readIndex(opening, func(s gitdata.Staged) {
		switch binary.BigEndian.Uint32(s.Mode) >> 12 & 0o17 {
		case folder: // of a sparse index
			unlisted = append(unlisted, string(s.Path))
		case gitlink:
			listed = append(listed, entryOf(s))
		}
	})
	if !whole {
		unlisted = []string{"."}
	}
	return listed, unlisted
}

func entryOf(s gitdata.Staged) Entry {
	size := sha1.Size
	if len(s.Object) > sha256.Size {
		size = sha256.Size
	}
	return Entry{string(s.Path), s.Object[:size]}
}

// readIndex visits the entries of both parts of the index, and reports whether git finds no others.
func (r *Repo) readIndex(opening func(file string), visit func(gitdata.Staged)) (whole bool) {
	const maxPath = 4096 // the kernel's
	idSize := sha1.Size
	if new(Loader).Load(filepath.Join(r.Common, "config")).Get("extensions.objectformat") == "sha256" {
		idSize = sha256.Size
	}
	read := func(name string, each func(gitdata.Staged)) (link []byte, ok bool) {
		file := filepath.Join(r.GitDir, name)
		opening(file)
		data, err := readFile(file, maxListBytes)
		extensions, ok := gitdata.WalkIndex(data, idSize, each)
		nothingForGit := errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.HasPrefix(data, []byte("DIRC"))
		return extensions["link"], ok || nothingForGit
	}
	named := func(s gitdata.Staged) {
		if len(s.Path) > 0 && len(s.Path) <= maxPath {
			visit(s)
		}
	}
	var nameless []gitdata.Staged
	link, whole := read("index", func(s gitdata.Staged) {
		if named(s); len(s.Path) == 0 {
			nameless = append(nameless, s)
		}
	})
	if len(link) < idSize {
		return whole
	}
	replacements := map[uint64]gitdata.Staged{}
	for place := range gitdata.Replaced(link[idSize:]) {
		if len(replacements) == len(nameless) {
			break
		}
		replacements[place] = nameless[len(replacements)]
	}
	var place uint64
	_, sharedWhole := read("sharedindex."+hex.EncodeToString(link[:idSize]), func(s gitdata.Staged) {
		if newer, ok := replacements[place]; ok {
			s.Mode, s.Object = newer.Mode, newer.Object
		}
		place++
		named(s)
	})
	return whole && sharedWhole
}
