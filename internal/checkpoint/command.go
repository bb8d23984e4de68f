package checkpoint

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"kilogo/internal/checkpoint/tree"
)

// maxUnwatched bounds the folders that a log names as not covered.
const maxUnwatched = 50

// BeforeCommand returns once everything that a command could change is saved. After an error the
// command cannot be undone, and should not run.
func (t *Turn) BeforeCommand(ctx context.Context) error {
	if !t.hurry.Swap(true) {
		close(t.needed)
	}
	select {
	case <-t.baselineDone:
	case <-ctx.Done():
		return ctx.Err()
	}
	t.scanning.Lock()
	defer t.scanning.Unlock()
	if t.watch == nil {
		if err := t.takeBaseline(ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return t.store.saveError(err)
		}
	}
	err := t.catchUp()
	if err == nil {
		err = t.watch.setRunning(true)
	}
	if err != nil {
		return t.store.saveError(err)
	}
	t.commands++
	t.contested.Store(true)
	return nil
}

// AfterCommand follows a BeforeCommand that succeeded, and records what has changed since.
func (t *Turn) AfterCommand() error {
	t.scanning.Lock()
	defer t.scanning.Unlock()
	t.lingering = t.background() // asked first, since a process may end during the scan
	err := t.catchUp()
	t.commands--
	t.lastCommand = time.Now()
	t.contested.Store(t.commands > 0 || t.lingering)
	if t.commands == 0 && err == nil {
		err = t.watch.setRunning(false)
	}
	return t.store.saveError(err)
}

// Disown keeps undo from writing a file that the sandbox has taken back. What a checkpoint saw
// there may be a background process's work, which must not return as if it were the user's.
func (t *Turn) Disown(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if path, covered := t.store.roots.Path(name); covered && t.lock != nil {
		t.log.add(line{Mark: markHeld, Path: rawPath(path)}) // written with the changes that follow
	}
}

func (t *Turn) takeBaseline(ctx context.Context) error {
	t.mu.Lock()
	err := t.hold()
	t.mu.Unlock()
	if err != nil {
		return err
	}
	w, err := t.store.openWatch(t.info, t.blobs, &t.hurry)
	if err != nil {
		return err
	}
	if err := w.tree.Baseline(ctx); err != nil {
		return errors.Join(err, w.tree.Save(), w.close())
	}
	t.watch, t.lingering = w, t.background()
	return nil
}

// catchUp gives the changes since the last scan to whoever could have made them.
func (t *Turn) catchUp() error {
	t.mu.Lock()
	written := t.written
	if len(written) > 0 {
		t.written = map[string]tree.State{}
	}
	t.mu.Unlock()
	changes, err := t.watch.tree.Update()
	if t.commands == 0 && !t.lingering {
		changes = nil // the user's, or those of tools, which keep their own record
	}
	return errors.Join(err, t.attribute(changes, written, t.commands == 0))
}

func (t *Turn) attribute(changes []tree.Change, written map[string]tree.State, unsure bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := false
	for _, c := range t.neighbors.sift(changes, t.log) {
		// A tool has recorded the first part of this change.
		for _, states := range []map[string]tree.State{written, t.written} {
			if state, ok := states[c.Path]; ok {
				c.Before = state
				delete(states, c.Path)
			}
		}
		if !c.Before.Same(c.After) || c.After.Gap == tree.TooMany {
			t.record(c.Path, c.Before, c.After, unsure)
			found = true
		}
	}
	if found {
		t.log.add(line{Mark: markScanned, Time: time.Now()})
	}
	// The tree forgets what the changes replaced, so the log has to be written first.
	if err := t.flush(); err != nil {
		return err
	}
	return t.watch.tree.Save()
}

func (t *Turn) endWatch() error {
	if t.watch == nil {
		return nil
	}
	w := t.watch
	defer func() { t.watch = nil }()
	if t.lastCommand.IsZero() && t.commands == 0 && !t.lingering {
		return w.close()
	}
	err := t.catchUp()
	missed, verifyErr := w.tree.Verify()
	missed = slices.DeleteFunc(missed, func(c tree.Change) bool {
		return c.Time.Before(t.info.Started.Add(-afterKill)) || c.Time.After(t.lastCommand)
	})
	t.noteUnwatched(len(missed) > 0)
	if err = errors.Join(err, verifyErr, t.attribute(missed, nil, false)); err == nil {
		err = w.setRunning(false)
	}
	return errors.Join(err, w.close())
}

func (t *Turn) noteUnwatched(changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !changed && len(t.edits) == 0 {
		return
	}
	gaps := t.watch.tree.Unwatched()
	for _, path := range slices.Sorted(maps.Keys(gaps))[:min(len(gaps), maxUnwatched)] {
		t.log.add(line{Mark: markUnwatched, Path: rawPath(path), Gap: gaps[path]})
	}
}
