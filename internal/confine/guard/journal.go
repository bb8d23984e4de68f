package guard

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// A journal file holds what a guard would put back. It is locked for as long as its guard lives, and
// its suffix says whether commands may have done something that no check has seen.
const (
	journalVersion = 1
	unchecked      = ".json"
	checked        = ".idle"
)

// baseline is the content of a journal file.
type baseline struct {
	Version  int           `json:"version"`
	Files    []baselineRow `json:"files"`
	Known    []string      `json:"known"`
	Tips     string        `json:"tips"`
	Trusted  []string      `json:"trusted"`  // a change there was the user's, or granted
	GitDirs  []string      `json:"gitDirs"`  // all but those that commands made
	Named    []string      `json:"named"`    // git folders that a file points to
	Sealed   []string      `json:"sealed"`   // protected with all in them
	HookDirs []string      `json:"hookDirs"` // named by core.hooksPath
}

type baselineRow struct {
	Path    string  `json:"path"`
	Kind    kind    `json:"kind"`
	Owner   string  `json:"owner"`
	Content content `json:"content"`
}

// journal is a running guard's file.
type journal struct {
	stem, suffix string
	lock         *flock.Flock // nil if there is no file
	current      bool         // the file says what the guard knows
}

func journalDir(store string) string { return filepath.Join(store, "journal") }

// Begin must come before anything that a check is to follow. Until End, a guard that dies leaves
// that check to the next one.
func (g *Guard) Begin() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.journal.current && g.journal.rename(unchecked) == nil {
		return nil
	}
	return g.writeJournal()
}

// End says that no command has been alive since before the last check.
func (g *Guard) End() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.journal.lock != nil {
		_ = g.journal.rename(checked) // at worst, a check too many
	}
}

func (j *journal) rename(suffix string) error {
	if j.suffix == suffix {
		return nil
	}
	err := os.Rename(j.stem+j.suffix, j.stem+suffix)
	if err == nil {
		j.suffix = suffix
	}
	return err
}

func (g *Guard) writeJournal() error {
	next := journal{stem: filepath.Join(journalDir(g.opts.Store), rand.Text()), suffix: checked, current: true}
	next.lock = flock.New(next.stem + checked)
	if err := next.create(g.baseline()); err != nil {
		next.remove()
		// The cause is not wrapped, or a missing folder would pass for a missing program.
		return fmt.Errorf("the sandbox cannot record the state of protected files: %s; make %s writable", err.Error(), g.opts.Store)
	}
	g.journal.remove()
	g.journal = next
	return nil
}

func (j *journal) create(b baseline) error {
	text, err := json.Marshal(b)
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(j.stem), 0o700), j.lock.Lock()); err != nil {
		return err
	}
	file, err := os.OpenFile(j.stem+j.suffix, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// Waiting for the disk would cost a short command more than all else.
	time.AfterFunc(50*time.Millisecond, func() {
		_ = file.Sync() // a record that a power cut damages is reported
		file.Close()
	})
	if _, err := file.Write(text); err != nil {
		return err
	}
	return j.rename(unchecked)
}

func (j *journal) remove() {
	if j.lock != nil {
		os.Remove(j.stem + j.suffix)
		j.lock.Close()
	}
	*j = journal{}
}

func (g *Guard) baseline() baseline {
	b := baseline{
		Version: journalVersion, Known: slices.Collect(maps.Keys(g.known)), Tips: string(g.tips), Trusted: slices.Clone(g.free),
		Named: slices.Collect(maps.Keys(g.named)), Sealed: slices.Collect(maps.Keys(g.sealed)), HookDirs: slices.Collect(maps.Keys(g.hookDir)),
	}
	if g.locked {
		b.Trusted = append(b.Trusted, g.lockedDirs...)
	}
	for path, f := range g.files {
		if b.Files = append(b.Files, baselineRow{path, f.kind, f.owner, f.content}); g.locked && f.locked {
			b.Trusted = append(b.Trusted, path)
		}
	}
	for path, dir := range g.polled {
		if dir.gitDir && !dir.born {
			b.GitDirs = append(b.GitDirs, path)
		}
	}
	return b
}

// Unfinished is the check that a guard owed when it was killed.
type Unfinished struct {
	// Err says why the check cannot be made.
	Err error

	baseline baseline
	journal  journal
}

// Done forgets it.
func (u *Unfinished) Done() { u.journal.remove() }

// Postpone leaves it to a later start.
func (u *Unfinished) Postpone() { u.journal.lock.Close() }

// ClaimUnfinished returns one of the checks that are owed in a project, or nil.
func ClaimUnfinished(store string) *Unfinished {
	entries, _ := os.ReadDir(journalDir(store))
	for _, entry := range entries {
		path, suffix := filepath.Join(journalDir(store), entry.Name()), filepath.Ext(entry.Name())
		// A new file may be about to get its lock.
		if info, err := entry.Info(); err != nil || suffix != unchecked && time.Since(info.ModTime()) < time.Minute {
			continue
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if locked, _ := lock.TryLock(); !locked {
			continue
		}
		u := &Unfinished{journal: journal{stem: path[:len(path)-len(suffix)], suffix: suffix, lock: lock}}
		text, err := os.ReadFile(path)
		if suffix != unchecked || errors.Is(err, os.ErrNotExist) {
			u.Done()
			continue
		}
		if err != nil || json.Unmarshal(text, &u.baseline) != nil || u.baseline.Version > journalVersion {
			u.Err = errors.New("its record is damaged or from a newer kilogo")
		}
		return u
	}
	return nil
}

// resume takes stock as the guard that left b would have. The next check does the rest.
func (g *Guard) resume(b baseline) {
	g.author, g.tips, g.free = Command, []byte(b.Tips), b.Trusted
	for _, key := range b.Known {
		g.known[key] = true
	}
	for _, row := range b.Files {
		if g.roots.Has(row.Path) {
			g.protect(file{path: row.Path, kind: row.Kind, owner: row.Owner, content: row.Content, stamp: stamp{unsure: true}})
		}
	}
	for _, path := range b.HookDirs {
		g.hookDir[path] = true
	}
	g.list(&folder{path: g.opts.Workspace})
	for _, path := range slices.Concat(g.opts.GitDirs, b.GitDirs, b.Named) {
		g.addGitDir(path)
	}
	for _, path := range b.GitDirs {
		if dir := g.folders[path]; dir != nil {
			dir.born = false
		}
	}
	for _, path := range b.Sealed {
		g.seal(path)
	}
	for _, path := range b.HookDirs {
		if dir := *g.describe(path); g.roots.Has(path) {
			g.list(&dir)
		}
	}
}
