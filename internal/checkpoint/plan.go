package checkpoint

import (
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// step takes one path from what was seen there to what is wanted.
type step struct {
	Edit // the one being reversed, so Before is what is wanted
	seen tree.Sighting
	// conflict says how someone else has a hand in the path.
	conflict string
}

func (s step) settled() bool { return s.seen.Is(s.Before) }

// planner works out what reversing edits involves. It changes nothing.
type planner struct {
	RestoreOptions
	contents *Contents
	cursor   tree.Cursor
	result   *Result
	resuming bool
	// assumed holds what the plans for other turns will have done by then.
	assumed map[string]tree.State
}

func (p *planner) plan(edits []Edit) []step {
	defer p.cursor.Close()
	var files []step
	repositories := map[string][]step{}
	for _, e := range edits {
		s, ok := p.examine(e)
		if dir, _, inGit := p.cursor.Roots.GitDir(e.Path); ok && inGit {
			repositories[dir] = append(repositories[dir], s)
		} else if ok && p.permits(s) {
			files = append(files, s)
		}
	}
	for dir, steps := range repositories {
		files = append(files, p.planRepository(dir, steps)...)
	}
	files = slices.DeleteFunc(files, p.lacksContent)
	files = withoutEmptyShells(files)
	slices.SortFunc(files, p.compareSteps)
	return files
}

func (p *planner) look(path string) (tree.Sighting, error) {
	if state, ok := p.assumed[path]; ok {
		return tree.Sighting{State: state}, nil
	}
	return p.cursor.Look(path, tree.Hasher{}, math.MaxInt64)
}

// examine returns the step that reverses e, unless content that was never saved rules that out.
func (p *planner) examine(e Edit) (step, bool) {
	if !p.reversible(e) {
		return step{}, false
	}
	seen, err := p.look(e.Path)
	if err != nil {
		p.result.fail(e.Path, err)
		return step{}, false
	}
	s := step{Edit: e, seen: seen}
	if e.Before.Gap != tree.Saved && e.Before.Kind == tree.File && !s.settled() && !seen.Is(e.After) {
		p.result.Failed = append(p.result.Failed, Note{e.Path, "changed since, and " + e.Before.Gap.Reason()})
		return s, false
	}
	halfDone := p.resuming && (seen.Kind == tree.Folder || seen.Kind == tree.Absent && e.Before.Kind != e.After.Kind)
	onlyRemoved := seen.Kind == tree.Folder && e.After.Kind == tree.Folder && e.Before.Kind != tree.Folder
	switch {
	case s.settled():
	case !seen.Is(e.After) && !halfDone && !onlyRemoved:
		s.conflict = "changed since"
	case len(e.interjected) > 0:
		s.conflict = "also changed by someone else during the turn"
	}
	return s, true
}

// reversible names what e involves that was not saved, and reports whether e can be reversed anyway.
func (p *planner) reversible(e Edit) bool {
	note, gap := gapNote(e)
	entered := func(s tree.State) bool { return s.Kind == tree.Folder && s.Gap != tree.Dependency }
	switch {
	case gap == tree.Saved || gap == tree.Partly:
		return true
	case gap == tree.Dependency:
		p.result.Uncovered = append(p.result.Uncovered, note)
		return false
	case e.Unsure:
		p.result.Spared = append(p.result.Spared, note)
		return false
	case e.Before.SameContent(e.After) && e.Before.Mode != e.After.Mode:
		return true
	case e.Before.Kind == tree.Special:
		p.result.Uncovered = append(p.result.Uncovered, note)
		return false
	case e.Before.Gap != tree.Saved || gap == tree.TooMany:
		p.result.Failed = append(p.result.Failed, note)
		return entered(e.Before) || entered(e.After)
	case e.Before.Kind == tree.Absent && (gap == tree.TooLarge || gap == tree.NoRoom):
		// It may be the only copy of a file that was moved here.
		p.result.Failed = append(p.result.Failed, Note{e.Path, "not removed: " + gap.Reason()})
		return false
	}
	return true
}

// permits reports a step that needs the user's word, and whether that was given.
func (p *planner) permits(s step) bool {
	switch {
	case s.settled():
		return true
	case s.Unsure && !p.Force:
		p.result.Spared = append(p.result.Spared, Note{s.Path, unsureReason})
		return false
	case s.conflict != "":
		p.result.conflict(Note{s.Path, s.conflict}, p.Force, p.SkipConflicts)
		return p.Force
	}
	return true
}

const unsureReason = "may be your change: made while a background process or another session ran, or after kilogo was killed"

func (p *planner) lacksContent(s step) bool {
	lacks := s.Before.HasBlob() && !s.seen.SameContent(s.Before) && !p.contents.blobs.Has(s.Before.ID)
	if lacks {
		p.result.fail(s.Path, blob.ErrMissing)
	}
	return lacks
}

// withoutEmptyShells keeps a dependency folder from coming back with nothing in it, which tools
// would take for a finished install.
func withoutEmptyShells(steps []step) []step {
	filled := map[string]bool{}
	for _, s := range steps {
		for dir := path.Dir(s.Path); s.Before.Gap != tree.Partly && !filled[dir]; dir = path.Dir(dir) {
			filled[dir] = true
		}
	}
	return slices.DeleteFunc(steps, func(s step) bool {
		return s.Before.Gap == tree.Partly && s.seen.Kind == tree.Absent && !filled[s.Path]
	})
}

// cause strips the names of calls and of temporary files from an error.
func cause(err error) string {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err.Error()
	}
	if inner := errors.Unwrap(err); inner != nil {
		return inner.Error()
	}
	return err.Error()
}
