package tree

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kilogo/internal/checkpoint/blob"
)

// Limits bound what a Tree saves.
type Limits struct {
	FileBytes int64 // one file, unless it belongs to a git folder
	Bytes     int64 // all files
	Entries   int64 // files, links and folders; what git tracks may take as many again
}

// Options configure a Tree.
type Options struct {
	Roots   Roots
	Exclude []string // paths that do not count as part of the tree
	Limits  Limits
	Blobs   *blob.Writer
	// Hurry says that someone waits for a scan, which may then take every core.
	Hurry *atomic.Bool
}

// Change is a difference between what a Tree knew and what it found.
type Change struct {
	Path          string
	Before, After State
	Time          time.Time // it happened no later than this
}

// Tree is the last known state of the roots, with their content in a blob store. It is not safe for
// concurrent use.
type Tree struct {
	Options
	roots   map[string]*folder
	journal *journal
	// hidden says that a change may have escaped the journal, through a hard link.
	hidden         atomic.Bool
	entries, bytes atomic.Int64

	mu    sync.Mutex // guards cache during a scan
	cache *cache
}

type entry struct {
	State
	stamp uint64 // zero if it must not be trusted
}

type folder struct {
	path    string
	depth   int
	self    State
	entries map[string]entry // all but the folders that are entered
	folders map[string]*folder
	gone    bool
}

// Load returns the Tree that was last saved at cachePath, or else an empty one. Nobody else may write
// that file until Close. Content that stored lacks is saved again by the next scan.
func Load(cachePath string, stored *blob.Index, options Options) (*Tree, error) {
	t := &Tree{Options: options, roots: map[string]*folder{}, journal: &journal{}}
	for _, root := range t.Roots.paths() {
		t.roots[root] = &folder{path: root}
	}
	return t, t.loadCache(cachePath, stored)
}

// Baseline brings the whole tree up to date, and decides anew what is covered. Later calls keep to
// that, so that a file which only comes into view never passes for a new one.
func (t *Tree) Baseline(ctx context.Context) error {
	t.journal.close()
	t.journal = newJournal()
	s := t.newScan(ctx, true)
	s.everything()
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	t.cache.markComplete()
	return t.Save()
}

// Update returns what has changed since the last call. Its cost follows the changes, unless the
// journal has missed some. The changes are valid even with an error.
func (t *Tree) Update() ([]Change, error) {
	changed := map[*folder]map[string]bool{}
	complete := t.journal.drain(func(f *folder, name string) {
		if changed[f] == nil {
			changed[f] = map[string]bool{}
		}
		changed[f][name] = true
	})
	if complete && len(changed) == 0 {
		return nil, nil
	}
	s := t.newScan(context.Background(), false)
	if complete {
		t.hidden.Store(true)
		s.names(changed)
	}
	// The journal names only the link through which a file was written.
	if !complete || s.sawHardLink.Load() {
		s.everything()
	}
	return s.changes, s.err
}

// Verify returns what has changed without the journal's knowledge, through a hard link that was
// short-lived or lies elsewhere. It scans only if there is a chance of that.
func (t *Tree) Verify() ([]Change, error) {
	if !t.hidden.Load() {
		return nil, nil
	}
	s := t.newScan(context.Background(), false)
	s.everything()
	return s.changes, s.err
}

// Unwatched returns the outermost folders whose content is not all covered, with the reason.
func (t *Tree) Unwatched() map[string]Gap {
	gaps := map[string]Gap{}
	t.walk(func(f *folder) bool {
		if f.self.Gap != Saved {
			gaps[f.path] = f.self.Gap
		}
		return f.self.Gap == Saved
	})
	return gaps
}

// walk visits folders before their content, which it enters if visit says so.
func (t *Tree) walk(visit func(*folder) bool) {
	for pending := slices.Collect(maps.Values(t.roots)); len(pending) > 0; {
		f := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; visit(f) {
			pending = slices.AppendSeq(pending, maps.Values(f.folders))
		}
	}
}

// Save writes what was found so far to the cache file.
func (t *Tree) Save() error {
	// The cache must not name content that a kill would lose.
	if err := t.Blobs.Flush(); err != nil {
		return err
	}
	return t.cache.Flush()
}

// Close releases the tree without saving it.
func (t *Tree) Close() error {
	t.journal.close()
	return t.cache.Close()
}

func (t *Tree) newScan(ctx context.Context, baseline bool) *scan {
	s := &scan{Tree: t, baseline: baseline, adopting: baseline && !t.cache.complete, rules: newRules(t.Roots)}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	s.helpers = make(chan struct{}, min(2*runtime.GOMAXPROCS(0), 8)) // some wait for the disk
	return s
}

// count keeps the totals when before gives way to after.
func (t *Tree) count(before, after State) {
	t.add(before, -1)
	t.add(after, 1)
}

func (t *Tree) add(s State, sign int64) {
	if s.Kind != Absent {
		t.entries.Add(sign)
	}
	if s.HasBlob() {
		t.bytes.Add(sign * s.Size)
	}
}

func (f *folder) put(name string, e entry) {
	if e.Kind == Absent {
		delete(f.entries, name)
		return
	}
	if f.entries == nil {
		f.entries = map[string]entry{}
	}
	f.entries[name] = e
}

func (f *folder) child(name string) *folder {
	if f.folders == nil {
		f.folders = map[string]*folder{}
	}
	if f.folders[name] == nil {
		f.folders[name] = &folder{path: join(f.path, name), depth: f.depth + 1}
	}
	return f.folders[name]
}

func (f *folder) knows(name string) bool {
	_, ok := f.entries[name]
	return ok || f.folders[name] != nil
}
