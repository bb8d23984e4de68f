package checkpoint

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"kilogo/internal/checkpoint/tree"
)

// afterKill is how long after a turn's last sign of life a change still counts as its own.
const afterKill = time.Second

// Edit is the net change of one path.
type Edit struct {
	Path          string
	Before, After tree.State
	// Unsure says that the user may have made the change, and not the agent.
	Unsure bool

	// interjected holds the changes that others made in between.
	interjected [][2]tree.State
	// replaced is what the latest change found.
	replaced tree.State
}

// edits nets changes by path.
type edits map[string]*Edit

func (m edits) add(path string, before, after tree.State, unsure bool) {
	e := m[path]
	switch {
	case e == nil:
		m[path] = &Edit{Path: path, Before: before, After: after, Unsure: unsure, replaced: before}
		return
	case e.After.Same(after) && !e.After.Same(before) && (after.Kind != tree.Absent || e.replaced.Same(before)):
		return // the same change, seen once by a tool and once by a scan; all removals end alike, though
	case !e.After.SameContent(before) || e.After.Mode != before.Mode && before.Kind != tree.Folder:
		e.interjected = append(e.interjected, [2]tree.State{e.After, before})
	}
	if unsure && !e.Unsure {
		e.interjected = append(e.interjected, [2]tree.State{before, after})
	} else if e.Unsure && !unsure {
		e.Unsure, e.interjected = false, append(e.interjected, [2]tree.State{e.Before, e.After})
	}
	e.After, e.replaced = after, before
}

// sorted returns the edits that amount to something, with each folder before its content.
func (m edits) sorted() []Edit {
	var list []Edit
	for _, path := range slices.Sorted(maps.Keys(m)) {
		if e := m[path]; !e.Before.Same(e.After) || e.Before.Gap != tree.TooMany && e.After.Gap == tree.TooMany {
			list = append(list, *e)
		}
	}
	return list
}

// gapNote describes what an edit involves that was not saved.
func gapNote(e Edit) (Note, tree.Gap) {
	gap := e.Before.Gap
	if gap == tree.Saved {
		gap = e.After.Gap
	}
	if gap == tree.Dependency {
		return Note{path.Dir(e.Path), gap.Reason()}, gap // one note for the folder
	}
	return Note{e.Path, gap.Reason()}, gap
}

// pass is one undo or redo of a turn.
type pass struct {
	mark  string
	edits edits
	done  bool
}

// Change is one change that a turn recorded.
type Change struct {
	Path           string
	Before, After  tree.State
	Unsure, ByTool bool
	Time           time.Time // of a tool's
}

// Record is all that is known of a turn.
type Record struct {
	Info
	Changes []Change // in order
	Edits   []Edit   // what they add up to, by path

	roots     tree.Roots
	outside   []Note
	unwatched []Note
	passes    []pass
	logSize   int64
	// lastCommand is when a scan last found changes.
	lastCommand time.Time
}

// Undone reports whether the turn was undone to the end, and not redone since.
func (r *Record) Undone() bool { return r.last().mark == markUndo && r.last().done }

// Interrupted reports whether an undo or redo of the turn was killed, or could not write a file.
func (r *Record) Interrupted() bool { return len(r.passes) > 0 && !r.last().done }

func (r *Record) last() pass {
	if len(r.passes) == 0 {
		return pass{}
	}
	return r.passes[len(r.passes)-1]
}

// Files returns the edits to files and links outside git folders.
func (r *Record) Files() []Edit {
	return slices.DeleteFunc(slices.Clone(r.Edits), func(e Edit) bool { return !isFile(r.roots, e) })
}

// GitDir splits a path of the turn at the outermost git folder that holds it, if there is one.
func (r *Record) GitDir(path string) (dir, rel string, ok bool) { return r.roots.GitDir(path) }

func isFile(roots tree.Roots, e Edit) bool {
	_, rel, inGit := roots.GitDir(e.Path)
	inGit = inGit && rel != "." // a submodule's .git is a file like any other
	counts := func(s tree.State) bool {
		return (s.Kind == tree.File || s.Kind == tree.Link) && s.Gap != tree.Dependency
	}
	return !inGit && (counts(e.Before) || counts(e.After))
}

// Read returns the record of a turn.
func (s *Store) Read(id string) (*Record, error) {
	r, announced, held := &Record{}, map[string]line{}, map[string]bool{}
	var err error
	r.Info, r.logSize, err = readLog(s.logPath(id), func(l line) {
		switch path := string(l.Path); {
		case l.Mark == markOutside:
			r.outside = append(r.outside, outsideNote(path))
		case l.Mark == markUnwatched:
			r.unwatched = append(r.unwatched, Note{path, l.Gap.Reason()})
		case l.Mark == markNeighbor:
			r.unwatched = append(r.unwatched, Note{path, "moved by git in another checkout"})
		case l.Mark == markScanned:
			r.lastCommand = l.Time
		case l.Mark == markHeld:
			held[path] = true
		case l.Mark == markUndo || l.Mark == markRedo:
			r.passes = append(r.passes, pass{mark: l.Mark, edits: edits{}})
		case l.Mark == markDone && len(r.passes) > 0:
			r.passes[len(r.passes)-1].done = true
		case l.Before != nil && l.After == nil:
			announced[path] = l
		case l.Before != nil && len(r.passes) > 0:
			r.last().edits.add(path, *l.Before, *l.After, false)
		case l.Before != nil:
			announcement, byTool := announced[path]
			delete(announced, path)
			r.Changes = append(r.Changes, Change{path, *l.Before, *l.After, l.Unsure, byTool, announcement.Time})
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("that turn's checkpoint is gone: it was deleted, or made room for newer ones")
	} else if err != nil {
		return nil, err
	}
	r.ID, r.roots = id, tree.Roots{Workspace: s.roots.Workspace, GitDirs: r.GitDirs}
	// Only the disk knows how far a write came before the turn was killed.
	cursor := tree.Cursor{Roots: r.roots}
	defer cursor.Close()
	for path, l := range announced {
		if seen, err := cursor.Look(path, tree.Hasher{}, s.limits.FileBytes); err == nil {
			late := seen.Kind != tree.Folder && seen.Changed.After(l.Time.Add(afterKill))
			r.Changes = append(r.Changes, Change{path, *l.Before, seen.State, late, true, l.Time})
		}
	}
	own := edits{}
	for _, c := range r.Changes {
		own.add(c.Path, c.Before, c.After, c.Unsure)
	}
	r.Edits = slices.DeleteFunc(own.sorted(), func(e Edit) bool {
		suspect := held[e.Path] && e.Before.Kind != tree.Absent
		if suspect {
			r.unwatched = append(r.unwatched, Note{e.Path, "protected, and left as the sandbox put it back"})
		}
		return suspect
	})
	return r, nil
}

func outsideNote(path string) Note { return Note{path, "outside the workspace"} }

// toUndo returns the edits that an undo reverses.
func (r *Record) toUndo() []Edit {
	list := slices.Clone(r.Edits)
	// What a forced redo overwrote has to come back, rather than what the turn found.
	redone := r.latest(markRedo)
	for i, e := range list {
		if redo := redone[e.Path]; redo != nil {
			list[i].Before, list[i].Unsure, list[i].interjected = redo.Before, false, nil
		}
	}
	return list
}

// latest nets the last unbroken series of undos or of redos.
func (r *Record) latest(mark string) edits {
	end := len(r.passes)
	for end > 0 && r.passes[end-1].mark != mark {
		end--
	}
	net := edits{}
	for i := end - 1; i >= 0 && r.passes[i].mark == mark; i-- {
		for path, e := range r.passes[i].edits {
			// A pass that resumes a killed one finds paths vacated, and folders without their mode.
			later := net[path]
			if later == nil || !r.passes[i].done && (later.Before.Kind == tree.Absent || later.Before.Kind == tree.Folder) {
				net[path] = e
			}
		}
	}
	return net
}

func logID(name string) (string, bool) { return strings.CutSuffix(name, logSuffix) }
