package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// lull is how long a turn has to be quiet before the baseline begins. It then runs while the model
// thinks, and takes no core from the first request or from a quick series of edits.
const lull = 40 * time.Millisecond

// Turn records what the agent changes until End. It is safe for concurrent use.
type Turn struct {
	store      *Store
	info       Info
	blobs      *blob.Writer
	background func() bool

	quiet        *time.Timer
	hurry        atomic.Bool
	needed       chan struct{} // closed when a command waits for the baseline
	baselineDone chan struct{}
	cancel       context.CancelFunc

	// scanning guards the next fields once baselineDone is closed. It is taken before mu.
	scanning    sync.Mutex
	watch       *watch // nil if the baseline failed
	commands    int
	lingering   bool // a process outlived the last command
	lastCommand time.Time
	contested   atomic.Bool // a process of the agent may be changing files

	mu        sync.Mutex
	lock      *flock.Flock
	log       logFile
	edits     edits
	outside   []Note
	neighbors *neighbors
	elsewhere map[string]time.Time  // the age of files outside, before a tool writes them
	announced map[string][]line     // by the path that a tool is writing
	written   map[string]tree.State // by tools, since the last scan
}

// Summary tells what a turn changed.
type Summary struct {
	Changed   []string // files and links, relative to the workspace
	Uncovered []Note   // changes that an undo cannot take back
}

// Begin starts a turn, and returns at once. background, which may be nil, reports whether a process
// that the agent started is still running. While one is, nobody can tell its changes from the user's.
func (s *Store) Begin(label Label, background func() bool) *Turn {
	now := time.Now()
	id := fmt.Sprintf("%016x-%s", now.UnixNano(), rand.Text()[:6])
	if background == nil {
		background = func() bool { return false }
	}
	ctx, cancel := context.WithCancel(context.Background())
	t := &Turn{
		store:        s,
		info:         Info{Version: formatVersion, ID: id, Label: label, Started: now, GitDirs: s.roots.GitDirs},
		blobs:        blob.NewWriter(s.blobDir(), s.maxBytes),
		background:   background,
		quiet:        time.NewTimer(lull),
		needed:       make(chan struct{}),
		baselineDone: make(chan struct{}),
		cancel:       cancel,
		edits:        edits{},
		elsewhere:    map[string]time.Time{},
		announced:    map[string][]line{},
		written:      map[string]tree.State{},
	}
	t.log, t.neighbors = s.appendLog(t.info, 0), s.newNeighbors(s.roots, t.blobs)
	go func() {
		defer close(t.baselineDone)
		select {
		case <-ctx.Done():
			return
		case <-t.needed:
		case <-t.quiet.C:
		}
		_ = t.takeBaseline(ctx) // a command that needs it tries again, and reports the failure
	}()
	return t
}

// hold keeps undo and collection away until End. The caller holds mu.
func (t *Turn) hold() error {
	if t.lock != nil {
		return nil
	}
	lock, err := t.store.share()
	if err == nil {
		t.lock = lock
	}
	return err
}

// BeforeWrite saves what a tool is about to replace, create or delete. name is absolute and has no
// links in it. After an error the write cannot be undone, and should not be made.
func (t *Turn) BeforeWrite(name string) error {
	t.quiet.Reset(lull)
	if t.contested.Load() {
		t.scanning.Lock()
		err := t.catchUp()
		t.scanning.Unlock()
		if err != nil {
			return t.store.saveError(err)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	target, covered := t.store.roots.Path(name)
	if err := t.hold(); err != nil {
		return t.store.saveError(err)
	} else if !covered {
		t.elsewhere[name] = modified(name)
		return nil
	}
	cursor := tree.Cursor{Roots: t.store.roots}
	defer cursor.Close()
	var lines []line
	// The tool also creates the folders that are missing.
	for next := target; ; next = path.Dir(next) {
		seen, err := cursor.Look(next, t.blobs, t.store.limits.FileBytes)
		if err != nil {
			return t.store.saveError(err)
		}
		if next == target || seen.Kind == tree.Absent {
			lines = append(lines, line{Path: rawPath(next), Before: &seen.State, Time: time.Now()})
		}
		if seen.Kind != tree.Absent || next == path.Dir(next) {
			break
		}
	}
	if err := t.blobs.Flush(); err != nil {
		return t.store.saveError(err)
	}
	for _, l := range lines {
		t.log.add(l)
	}
	t.announced[target] = lines
	err := t.log.Flush()
	if err != nil {
		t.finishWrite(target, &cursor) //nolint:errcheck // it only withdraws the announcement
	}
	return t.store.saveError(err)
}

// AfterWrite follows a BeforeWrite that succeeded, whether or not the write did.
func (t *Turn) AfterWrite(name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	target, covered := t.store.roots.Path(name)
	if !covered {
		if modified(name).Equal(t.elsewhere[name]) {
			return nil // it went to the sandbox's own temporary folder or home
		}
		t.outside = append(t.outside, outsideNote(target))
		t.log.add(line{Mark: markOutside, Path: rawPath(target)})
		return t.store.saveError(t.flush())
	}
	cursor := tree.Cursor{Roots: t.store.roots}
	defer cursor.Close()
	return t.store.saveError(errors.Join(t.finishWrite(target, &cursor), t.flush()))
}

func modified(name string) time.Time {
	info, err := os.Lstat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (t *Turn) finishWrite(target string, cursor *tree.Cursor) (failure error) {
	for _, l := range t.announced[target] {
		seen, err := cursor.Look(string(l.Path), t.blobs, t.store.limits.FileBytes)
		if failure = errors.Join(failure, err); err == nil || seen.Kind != tree.Absent {
			t.record(string(l.Path), *l.Before, seen.State, false)
			t.written[string(l.Path)] = seen.State
		}
	}
	delete(t.announced, target)
	return failure
}

func (t *Turn) record(path string, before, after tree.State, unsure bool) {
	t.edits.add(path, before, after, unsure)
	t.log.add(changeLine(path, before, after, unsure))
}

// flush writes the log even if the blobs fail: what the changes replaced was written before.
func (t *Turn) flush() error { return errors.Join(t.blobs.Flush(), t.log.Flush()) }

// End finishes the turn, after its last tool and command. A baseline that nothing needed stops
// where it is, and the next turn goes on from there.
func (t *Turn) End() (Summary, error) {
	t.cancel()
	<-t.baselineDone
	t.scanning.Lock()
	defer t.scanning.Unlock()
	err := t.endWatch()

	t.mu.Lock()
	defer t.mu.Unlock()
	err = t.store.saveError(errors.Join(err, t.blobs.Close(), t.log.Flush(), t.log.Close()))
	if t.lock != nil {
		err = errors.Join(err, t.lock.Unlock(), t.store.collectIfDue())
		t.lock = nil
	}
	return t.summary(), err
}

func (t *Turn) summary() Summary {
	summary := Summary{Uncovered: t.outside}
	for _, e := range t.edits.sorted() {
		if isFile(t.store.roots, e) && !e.Unsure {
			summary.Changed = append(summary.Changed, e.Path)
		}
		// Builds come and go in their folders. Only the loss of a whole one is news.
		note, gap := gapNote(e)
		lost := e.Before.Gap != tree.Saved && !e.Before.SameContent(e.After) && e.Before.Kind != tree.Special
		if !e.Unsure && (lost && gap != tree.Dependency || e.After.Gap == tree.TooMany) {
			summary.Uncovered = append(summary.Uncovered, note)
		}
	}
	summary.Uncovered = sortNotes(summary.Uncovered)
	return summary
}
