package tree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/gitdata"
)

const (
	maxDepth    = 200
	saveCacheAt = 64 << 10
)

// scan is one comparison of the tree with the disk. Each folder belongs to one goroutine.
type scan struct {
	*Tree
	ctx      context.Context
	stop     context.CancelCauseFunc
	baseline bool
	adopting bool // see adoptPacks
	rules    *rules
	helpers  chan struct{} // holds a token for each goroutine

	sawHardLink atomic.Bool
	// Tree.mu guards these.
	changes []Change
	err     error
}

// listing is a folder that is open for a scan.
type listing struct {
	*folder
	dir     *os.Root
	sparse  bool // only tracked entries are saved
	crowded bool // there are entries that the tree does not hold
	closed  bool // entries were out of view, so an unknown name need not be a new one
	below   sync.WaitGroup
}

func (s *scan) everything() {
	s.hidden.Store(false)
	for _, root := range s.Roots.paths() {
		cursor := Cursor{Roots: s.Roots}
		if dir, err := cursor.folder(root); err == nil {
			s.scanFolder(s.roots[root], dir, false)
		} else if root == "." {
			s.fail(err)
		}
		cursor.Close()
	}
}

// names looks at the entries that the journal reported.
func (s *scan) names(changed map[*folder]map[string]bool) {
	cursor := Cursor{Roots: s.Roots}
	defer cursor.Close()
	for _, f := range slices.SortedFunc(maps.Keys(changed), func(a, b *folder) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.path, b.path))
	}) {
		if f.gone {
			continue
		}
		dir, err := cursor.folder(f.path)
		if err != nil {
			continue // an event in the folder above tells what became of it
		}
		if f.depth == 0 && changed[f][""] {
			s.scanFolder(f, dir, false)
			continue
		}
		l := s.newListing(f, dir, f.self.Gap == Partly)
		for name := range changed[f] {
			if name != "" {
				s.visit(l, name)
			}
		}
		s.finish(l)
	}
}

func (s *scan) scanFolder(f *folder, dir *os.Root, sparse bool) {
	file, err := dir.Open(".")
	var info fs.FileInfo
	if err == nil {
		defer file.Close()
		s.journal.watch(f, file)
		info, err = file.Stat()
	}
	if err != nil {
		s.setGap(f, cmp.Or(f.self, State{Kind: Folder}), Unreadable, time.Now())
		return
	}
	l := s.newListing(f, dir, sparse)
	s.setGap(f, outline(info), l.gap(), inodeOf(info).changed)

	// Git's packs come first: most files that follow then need no copy.
	visited := map[*folder]bool{}
	if s.adopting {
		s.visit(l, ".git")
		l.below.Wait()
		if git := f.folders[".git"]; git != nil {
			visited[git] = true
		}
	}
	known, listed := len(f.entries)+len(f.folders), 0
	err = s.list(file, func(name string) {
		if f.knows(name) {
			listed++
		}
		// A listing may repeat a name that is renamed meanwhile.
		if child := f.folders[name]; !visited[child] {
			s.visit(l, name)
			if child = f.folders[name]; child != nil {
				visited[child] = true
			}
		}
	})
	s.finish(l)
	if err == nil && listed != known {
		s.dropUnlisted(l)
	}
	if s.adopting && strings.HasSuffix(f.path, "/objects/pack") {
		s.adoptPacks(l)
	}
}

func (s *scan) newListing(f *folder, dir *os.Root, sparse bool) *listing {
	l := &listing{folder: f, dir: dir, sparse: sparse}
	if !s.baseline {
		l.crowded = f.self.Gap == TooMany
		l.closed = l.crowded || f.self.Gap == Unreadable && len(f.entries)+len(f.folders) == 0
	}
	return l
}

func (l *listing) gap() Gap {
	switch {
	case l.sparse:
		return Partly
	case l.crowded:
		return TooMany
	}
	return Saved
}

func (s *scan) finish(l *listing) {
	l.below.Wait()
	s.setGap(l.folder, l.self, l.gap(), time.Now())
}

func (s *scan) list(dir *os.File, each func(name string)) error {
	for {
		names, err := dir.Readdirnames(512)
		for _, name := range names {
			if err := s.ctx.Err(); err != nil {
				return err
			}
			each(name)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// dropUnlisted goes by a listing. Asking for each name would, on a file system that ignores case,
// still find a file that was renamed to capitals.
func (s *scan) dropUnlisted(l *listing) {
	file, err := l.dir.Open(".")
	if err != nil {
		return
	}
	defer file.Close()
	missing := map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(l.entries)), maps.Keys(l.folders)) {
		missing[name] = true
	}
	if s.list(file, func(name string) { delete(missing, name) }) == nil {
		for name := range missing {
			s.drop(l, name)
		}
	}
}

func (s *scan) visit(l *listing, name string) {
	path := join(l.path, name)
	if slices.Contains(s.Exclude, path) || !l.knows(name) && !s.admit(l, name) {
		return
	}
	now := time.Now()
	info, err := l.dir.Lstat(name)
	if err != nil {
		if absent(err) {
			s.drop(l, name)
		}
		return
	}
	old := l.entries[name]
	skipped := old.Gap == Dependency
	if s.baseline || !l.knows(name) {
		skipped = l.sparse && !s.rules.tracked(path)
	}
	if info.IsDir() && !skipped {
		s.visitFolder(l, name, info)
		return
	}
	if l.folders[name] != nil {
		s.drop(l, name)
	}
	linked := info.Mode().IsRegular() && inodeOf(info).links > 1 && !skipped && !s.isObject(path)
	if linked {
		s.hidden.Store(true)
	}
	// A baseline gives another chance to what was left out.
	if old.stamp == stampOf(info) && (!s.baseline || old.Gap == Saved && !skipped) {
		return
	}
	found := entry{State: unsaved(info, Dependency)}
	if !skipped {
		found.State, info = s.read(l, name, info, old.State)
	}
	if !racy(info, now) {
		found.stamp = stampOf(info)
	}
	if linked && !old.Same(found.State) {
		s.sawHardLink.Store(true)
	}
	if found != old {
		l.put(name, found)
		s.record(path, old.State, found, inodeOf(info).changed)
	}
}

func (s *scan) isObject(path string) bool {
	_, rel, ok := s.Roots.GitDir(path)
	return ok && gitdata.RoleOf(rel) == gitdata.Object
}

// admit decides whether the tree has room for one more entry.
func (s *scan) admit(l *listing, name string) bool {
	limit := s.Limits.Entries
	if !s.baseline {
		limit += limit / 4 // so that a full tree still notices new files
	}
	n := s.entries.Load()
	ok := !l.closed && l.depth < maxDepth &&
		(n < limit || n < limit+s.Limits.Entries && s.rules.tracked(join(l.path, name)))
	if !ok && !l.crowded {
		_, err := l.dir.Lstat(name)
		l.crowded = !absent(err)
	}
	return ok
}

func (s *scan) read(l *listing, name string, info fs.FileInfo, old State) (State, fs.FileInfo) {
	if size := info.Size(); info.Mode().IsRegular() {
		if _, _, inGit := s.Roots.GitDir(l.path); size > s.Limits.FileBytes && !inGit {
			return unsaved(info, TooLarge), info
		}
		room := s.Limits.Bytes - s.bytes.Load()
		if old.HasBlob() {
			room += old.Size
		}
		if size > blob.MaxSmall {
			room -= s.Limits.Bytes / 4 // large files must not crowd out source code
		}
		if size > room {
			return unsaved(info, NoRoom), info
		}
	}
	state, info, err := capture(s.ctx, l.dir, name, info, s.Blobs)
	if err != nil {
		s.fail(err)
	}
	return state, info
}

func (s *scan) visitFolder(l *listing, name string, info fs.FileInfo) {
	isNew := l.folders[name] == nil
	if _, ok := l.entries[name]; ok {
		s.drop(l, name)
	}
	f := l.child(name)
	sparse := f.self.Gap == Partly
	if s.baseline || isNew {
		sparse = l.sparse && name != ".git" || s.rules.dependency(f.path)
	}
	dir, err := enter(l.dir.OpenRoot, name, info)
	if err != nil {
		gap := Unreadable
		if sparse {
			gap = Partly
		} else if isNew && !s.baseline && !errors.Is(err, fs.ErrPermission) {
			gap = Saved // it is being replaced, and whatever follows is new as well
		}
		s.setGap(f, outline(info), gap, inodeOf(info).changed)
		return
	}
	work := func() {
		defer dir.Close()
		s.scanFolder(f, dir, sparse)
	}
	if s.baseline && !s.Hurry.Load() {
		work()
		return
	}
	select {
	case s.helpers <- struct{}{}:
		l.below.Go(func() {
			work()
			<-s.helpers
		})
	default:
		work()
	}
}

// drop records that an entry, and all in it, is gone.
func (s *scan) drop(l *listing, name string) {
	if !l.knows(name) {
		return
	}
	when := time.Now()
	if info, err := l.dir.Lstat("."); err == nil {
		when = inodeOf(info).changed
	}
	if f := l.folders[name]; f != nil {
		l.below.Wait()
		s.dropFolder(f, when)
		delete(l.folders, name)
		return
	}
	s.record(join(l.path, name), l.entries[name].State, entry{}, when)
	delete(l.entries, name)
}

func (s *scan) dropFolder(f *folder, when time.Time) {
	for name, e := range f.entries {
		s.record(join(f.path, name), e.State, entry{}, when)
	}
	for _, child := range f.folders {
		s.dropFolder(child, when)
	}
	f.gone = true
	s.record(f.path, f.self, entry{}, when)
}

func (s *scan) setGap(f *folder, state State, gap Gap, when time.Time) {
	if state.Gap = gap; state != f.self {
		s.record(f.path, f.self, entry{State: state}, when)
		f.self = state
	}
}

func (s *scan) record(path string, before State, after entry, when time.Time) {
	s.count(before, after.State)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache.add(path, after)
	switch {
	case s.baseline && s.cache.Pending() > saveCacheAt:
		if err := s.Save(); err != nil {
			s.stop(err)
		}
	case !s.baseline && (!before.Same(after.State) || before.Gap != TooMany && after.Gap == TooMany):
		s.changes = append(s.changes, Change{path, before, after.State, when})
	}
}

// fail ends a baseline. Any other scan goes on, since what a change replaced is saved already.
func (s *scan) fail(err error) {
	if s.baseline {
		s.stop(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, err)
}
