// Package index finds the code that a question is about.
//
// An index is a folder of segments. Each is complete in itself, and where several know a file the
// newest counts. So any subset of them is a valid index that merely lacks some files, and the next
// Sync adds those: that is all the recovery that a kill, a damaged file or a new format needs.
package index

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/index/grammar"
	"kilogo/internal/index/segment"
	"kilogo/internal/index/vectors"
)

// format must change with the layout of a segment, and with how text becomes chunks and terms.
const format = 3

const segmentSuffix = ".segment"

// Source is a project as the one who asks may see it. Paths are relative to its root, with slashes.
// A *workspace.Dir is one.
type Source interface {
	// Root returns the project's top folder.
	Root() string
	// Visible lists the files that may be searched, and fails if there are more than limit.
	Visible(ctx context.Context, limit int) ([]string, error)
	// ReadVisible returns a file's content, unless it may not be seen or has more than limit bytes.
	ReadVisible(path string, limit int64) ([]byte, error)
}

// Index is the index of one project. It is safe for concurrent use, also by several processes.
type Index struct {
	dir, root string
	vectors   *vectors.File

	mu    sync.Mutex
	parts []*part // oldest first
	files map[string]entry
}

// part is a segment in use.
type part struct {
	*segment.Segment
	name string
	live []bool // by file: whether no newer segment has it
}

type entry struct {
	part *part
	file int
}

func (e entry) get() *segment.File { return &e.part.Files[e.file] }

// New returns the index of the project at root, which lives below the user's cache folder. It
// touches nothing yet.
func New(cache, root string) *Index {
	sum := sha256.Sum256([]byte(root))
	dir := filepath.Join(cache, "index", fmt.Sprintf("%x", sum[:10]))
	return &Index{dir: dir, root: root, vectors: &vectors.File{Path: filepath.Join(dir, "vectors")}}
}

// Close releases the index's memory. It can be used again.
func (x *Index) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, p := range x.parts {
		p.Close()
	}
	x.parts, x.files = nil, nil
}

// edition tells builds apart that would index a file differently.
func edition() uint32 {
	if grammar.Available {
		return format<<1 | 1
	}
	return format << 1
}

// load catches up with the folder, and returns the names in it that are of no use.
func (x *Index) load() (litter []string, err error) {
	for {
		// Another process may have merged a segment into one that the listing lacks.
		if litter, err = x.loadListed(); !errors.Is(err, fs.ErrNotExist) {
			return litter, err
		}
	}
}

func (x *Index) loadListed() (litter []string, err error) {
	entries, err := os.ReadDir(x.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, x.failed(err)
	}
	var parts []*part
	err = nil
	for _, each := range entries {
		name := each.Name()
		if strings.HasSuffix(name, unfinishedSuffix) {
			litter = append(litter, name)
		}
		if !strings.HasSuffix(name, segmentSuffix) || !each.Type().IsRegular() {
			continue
		}
		if i, open := slices.BinarySearchFunc(x.parts, name, func(p *part, name string) int { return strings.Compare(p.name, name) }); open {
			parts = append(parts, x.parts[i])
			continue
		}
		switch opened, failure := segment.Open(filepath.Join(x.dir, name), edition()); {
		case errors.Is(failure, segment.ErrUnusable):
			litter = append(litter, name)
		case failure != nil:
			err = x.failed(failure)
		default:
			parts = append(parts, &part{Segment: opened, name: name, live: make([]bool, len(opened.Files))})
		}
	}
	x.use(parts)
	return litter, err
}

// use makes parts the index's.
func (x *Index) use(parts []*part) {
	added := parts
	if len(parts) >= len(x.parts) && slices.Equal(parts[:len(x.parts)], x.parts) && x.files != nil {
		added = parts[len(x.parts):]
	} else {
		for _, p := range x.parts {
			if !slices.Contains(parts, p) {
				p.Close()
			}
		}
		files := 0
		for _, p := range parts {
			files += len(p.Files)
		}
		x.files = make(map[string]entry, files)
	}
	for _, p := range added {
		for i, file := range p.Files {
			if older, ok := x.files[file.Path]; ok {
				older.part.live[older.file] = false
			}
			x.files[file.Path], p.live[i] = entry{p, i}, true
		}
	}
	x.parts = parts
}

func (x *Index) failed(err error) error {
	return fmt.Errorf("the code index cannot be used: %w; %s is only a cache: it may be removed, and XDG_CACHE_HOME moves it", err, x.dir)
}

// Status is what an index holds.
type Status struct {
	Dir           string
	Built         bool
	Building      bool // in any process
	Files, Chunks int  // of text
	Bytes         int
	Unparsed      []string // the files whose parser failed, which are in line windows
}

// Status changes nothing.
func (x *Index) Status() (Status, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, err := x.load()
	status := Status{Dir: x.dir, Built: len(x.parts) > 0, Building: x.locked(textLock) || x.locked(embeddingLock)}
	if info, err := os.Stat(x.vectors.Path); err == nil {
		status.Bytes = int(info.Size())
	}
	for _, p := range x.parts {
		status.Bytes += p.Bytes
	}
	for _, e := range x.files {
		file := e.get()
		status.Files, status.Chunks = status.Files+min(1, int(file.Chunks)), status.Chunks+int(file.Chunks)
		if file.Unparsed {
			status.Unparsed = append(status.Unparsed, file.Path)
		}
	}
	slices.Sort(status.Unparsed)
	return status, err
}
