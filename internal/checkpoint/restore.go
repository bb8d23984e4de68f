package checkpoint

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// ErrConflict means that nothing was restored, because of Result.Conflicts.
var ErrConflict = errors.New("others have changed the same files")

var errMoving = errors.New("it changed during the restore")

// RestoreOptions say how to undo or redo.
type RestoreOptions struct {
	DryRun        bool
	SkipConflicts bool // leave what is in conflict, and restore the rest
	Force         bool // overwrite files that are in conflict; they are saved first
	ForceGit      bool // rewind a repository that is in conflict; its state is saved first
}

// Result tells what an undo or redo did, or in a dry run would do.
type Result struct {
	// Files, links and folders were changed from Before to After.
	Files []Edit
	// Repositories are the git folders that were changed.
	Repositories []string
	// InCommand names the undone Files that changed while a command ran. The user's edits at that
	// time are among them.
	InCommand []string

	Conflicts   []Note // others have changed it too, and no option says what to do
	Overwritten []Note // a conflict that was forced
	Skipped     []Note // a conflict that was left alone
	GitConflict bool   // one of these three is a repository
	Spared      []Note // left alone, because it is or may be the user's
	Uncovered   []Note // left alone, because checkpoints do not cover it by design
	Failed      []Note // should have been restored, and was not

	// Unfinished says that a failure may pass, so the next attempt takes up the same turn.
	Unfinished bool
}

func (r *Result) conflict(note Note, overwrite, skip bool) {
	switch {
	case overwrite:
		r.Overwritten = append(r.Overwritten, note)
	case skip:
		r.Skipped = append(r.Skipped, note)
	default:
		r.Conflicts = append(r.Conflicts, note)
	}
}

func (r *Result) fail(path string, err error) {
	r.Failed = append(r.Failed, Note{path, cause(err)})
	r.Unfinished = r.Unfinished || !errors.Is(err, blob.ErrMissing)
}

// Undo takes back the changes of turns, given by id and newest first. If it is killed, another Undo
// finishes the work, and Redo takes it back.
func (s *Store) Undo(ids []string, options RestoreOptions) (Result, error) {
	return s.restore(ids, markUndo, options)
}

// Redo takes back the undo of turns, given by id and oldest first.
func (s *Store) Redo(ids []string, options RestoreOptions) (Result, error) {
	return s.restore(ids, markRedo, options)
}

func (s *Store) restore(ids []string, mark string, options RestoreOptions) (Result, error) {
	lock, err := seizeSoon(s.dir, "lock", func() bool { return false })
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	if err := s.recoverKilled(); err != nil {
		return Result{}, err
	}
	contents, err := s.contents(lock.Unlock)
	if err != nil {
		return Result{}, err
	}
	defer contents.Close()
	var jobs []*restoring
	for _, id := range ids {
		r, err := s.Read(id)
		if err == nil {
			err = s.doubtShared(r)
		}
		if err != nil {
			return Result{}, err
		}
		jobs = append(jobs, &restoring{Record: r, store: s, mark: mark, options: options, contents: contents})
	}

	// Every conflict is known before anything is touched.
	rehearsal, assumed := newOutcome(), map[string]tree.State{}
	for _, job := range jobs {
		job.plan(rehearsal, assumed)
		for _, step := range job.steps {
			rehearsal.add(step)
			assumed[step.Path] = step.Before
		}
	}
	if len(rehearsal.Conflicts) > 0 {
		return rehearsal.result(s.roots, jobs), ErrConflict
	} else if options.DryRun {
		return rehearsal.result(s.roots, jobs), nil
	}
	var names []string
	for _, e := range rehearsal.changes.sorted() {
		names = append(names, s.FileName(e.Path))
	}
	if err := s.checkSaved(names); err != nil {
		return Result{}, err
	}
	done := newOutcome()
	for _, job := range jobs {
		if len(jobs) == 1 {
			done.Result = rehearsal.Result
		} else {
			job.plan(done, nil)
			done.Skipped, done.Conflicts = append(done.Skipped, done.Conflicts...), nil // they arose just now
		}
		if err = job.run(done); err != nil {
			break
		}
	}
	return done.result(s.roots, jobs), s.saveError(err)
}

// outcome gathers a Result.
type outcome struct {
	Result
	changes edits
}

func newOutcome() *outcome { return &outcome{changes: edits{}} }

func (o *outcome) add(s step) {
	if !s.settled() {
		o.changes.add(s.Path, s.seen.State, s.Before, false)
	}
}

func (o *outcome) result(roots tree.Roots, jobs []*restoring) Result {
	inCommand := map[string]bool{}
	for _, job := range jobs {
		roots.GitDirs = slices.Concat(roots.GitDirs, job.GitDirs)
		for _, c := range job.Changes {
			inCommand[c.Path] = inCommand[c.Path] || job.mark == markUndo && !c.ByTool
		}
	}
	r := o.Result
	for _, e := range o.changes.sorted() {
		if dir, _, inGit := roots.GitDir(e.Path); inGit && !isFile(roots, e) {
			r.Repositories = append(r.Repositories, dir)
		} else if r.Files = append(r.Files, e); inCommand[e.Path] && isFile(roots, e) {
			r.InCommand = append(r.InCommand, e.Path)
		}
	}
	slices.Sort(r.Repositories)
	r.Repositories = slices.Compact(r.Repositories)
	for _, notes := range []*[]Note{&r.Conflicts, &r.Overwritten, &r.Skipped, &r.Spared, &r.Uncovered, &r.Failed} {
		*notes = sortNotes(*notes)
	}
	return r
}

// restoring is the undo or redo of one turn.
type restoring struct {
	*Record
	store    *Store
	mark     string
	options  RestoreOptions
	contents *Contents
	steps    []step
}

func (r *restoring) plan(o *outcome, assumed map[string]tree.State) {
	r.contents.roots = r.roots
	p := planner{
		RestoreOptions: r.options, contents: r.contents, result: &o.Result,
		cursor: tree.Cursor{Roots: r.roots, Access: 0o500}, resuming: r.Interrupted(), assumed: assumed,
	}
	if r.mark == markRedo {
		r.steps = p.plan(r.latest(markUndo).sorted())
		return
	}
	r.steps = p.plan(r.toUndo())
	o.Uncovered = slices.Concat(o.Uncovered, r.outside, r.unwatched)
}

// run saves what will be overwritten and announces the steps, both durably, before it takes them.
func (r *restoring) run(o *outcome) error {
	cursor := tree.Cursor{Roots: r.roots, Access: 0o700}
	defer cursor.Close()
	if err := r.saveCurrent(&cursor, o); err != nil {
		return err
	}
	log := r.store.appendLog(r.Info, r.logSize)
	defer log.Close()
	log.add(line{Mark: r.mark, Time: time.Now()})
	for _, s := range r.steps {
		if !s.settled() {
			log.add(changeLine(s.Path, s.seen.State, s.Before, false))
		}
	}
	if err := log.Sync(); err != nil {
		return err
	}
	r.apply(&cursor, o)
	if o.Unfinished = o.Unfinished && !r.options.SkipConflicts; o.Unfinished {
		return nil
	}
	log.add(line{Mark: markDone})
	return log.Flush()
}

func (r *restoring) saveCurrent(cursor *tree.Cursor, o *outcome) error {
	blobs := blob.NewWriter(r.store.blobDir(), math.MaxInt64)
	defer blobs.Close()
	var ready []step
	for _, s := range r.steps {
		if s.seen.Kind != tree.Absent && s.seen.Kind != tree.Folder && !s.settled() && !s.modeOnly() {
			seen, err := cursor.Look(s.Path, blobs, math.MaxInt64)
			if err != nil {
				return err
			}
			if seen.Gap == tree.Unreadable {
				o.fail(s.Path, errors.New(seen.Gap.Reason()))
				continue
			} else if !seen.Same(s.seen.State) {
				o.fail(s.Path, errMoving)
				continue
			}
		}
		ready = append(ready, s)
	}
	r.steps = ready
	return blobs.Sync()
}

func (s step) modeOnly() bool {
	want := s.Before
	want.Mode = s.seen.Mode
	return s.seen.Is(want)
}

func (s step) removes() bool {
	return s.seen.Kind != tree.Absent && !s.modeOnly() &&
		(s.Before.Kind == tree.Absent || s.Before.Kind == tree.Folder || s.seen.Kind == tree.Folder)
}

func (r *restoring) apply(cursor *tree.Cursor, o *outcome) {
	if r.Interrupted() {
		for path := range r.last().edits {
			_ = cursor.RemoveTemp(path) // if it stays, writing next to it fails with a reason
		}
	}
	stopped, removed := map[string]bool{}, map[string]bool{}
	try := func(s step, act func() error) {
		if stopped[s.Path] {
			return
		}
		if err := act(); err != nil {
			stopped[s.Path] = true
			o.fail(s.Path, err)
		}
	}
	deepestFirst := slices.SortedFunc(slices.Values(r.steps), func(a, b step) int { return strings.Compare(b.Path, a.Path) })
	for _, s := range deepestFirst {
		if !s.removes() {
			continue
		}
		try(s, func() error {
			if !cursor.Unchanged(s.Path, s.seen) {
				return errMoving
			}
			if s.seen.Kind == tree.Folder && s.Before.Kind == tree.Absent {
				if rest, _ := cursor.List(s.Path); len(rest) > 0 {
					stopped[s.Path] = true // what is in it is the user's, or has a note of its own
					return nil
				}
			}
			removed[strings.ToLower(s.Path)] = true
			return cursor.Remove(s.Path)
		})
	}
	for _, s := range r.steps {
		// Where names ignore case, removing "A" has also removed "a".
		vacated := removed[strings.ToLower(s.Path)] && cursor.Unchanged(s.Path, tree.Sighting{})
		if s.Before.Kind == tree.Absent || s.modeOnly() && !vacated {
			continue
		}
		try(s, func() error {
			if !vacated && !cursor.Unchanged(s.Path, s.seen) {
				return errMoving
			}
			return cursor.Put(s.Path, s.Before, r.contents.blobs)
		})
	}
	for _, s := range deepestFirst {
		folder := s.Before.Kind == tree.Folder && (!s.settled() || removed[strings.ToLower(s.Path)])
		if folder || s.Before.Kind == tree.File && s.modeOnly() && !s.settled() {
			try(s, func() error { return cursor.SetMode(s.Path, s.Before) })
		}
		if !stopped[s.Path] {
			o.add(s)
		}
	}
}
