package workspace

import (
	"errors"
	"slices"
)

// Proposal is what a Change would do to one file. Its paths are absolute.
type Proposal struct {
	Path, MovedTo   string
	Before, After   string
	Existed, Exists bool
}

// Proposals returns the changes so far, in order.
func (c *Change) Proposals() (all []Proposal) {
	for _, s := range c.steps {
		if last := len(all) - 1; last < 0 || all[last].Path != s.path || all[last].MovedTo != "" {
			all = append(all, Proposal{Path: s.path, Before: s.old.content, After: s.old.content, Existed: s.old.exists})
		}
		p := &all[len(all)-1]
		if p.MovedTo, p.Exists = s.movedTo, s.new != nil || s.movedTo != ""; s.new != nil {
			p.After = s.new.content
		} else if !p.Exists {
			p.After = ""
		}
	}
	return all
}

// Narrow returns a change that does only kept: some of shown, each with as much of its After as the
// user wants. It fails unless c is still what was shown.
func (c *Change) Narrow(shown, kept []Proposal) (*Change, error) {
	if !slices.Equal(c.Proposals(), shown) {
		return nil, errors.New("no file was changed, as one has changed since the user reviewed this call; read it again first")
	}
	if slices.Equal(kept, shown) {
		return c, nil
	}
	narrow, err := c.dir.Change()
	for _, p := range kept {
		if err == nil {
			err = narrow.stage(p)
		}
	}
	return narrow, err
}

func (c *Change) stage(p Proposal) error {
	resolved, old, err := c.load(p.Path)
	switch {
	case err != nil:
		return err
	case old.exists != p.Existed || old.content != p.Before:
		return c.fail(p.Path, errors.New("no file was changed, as what the user accepted here builds on a part that they rejected"))
	case !p.Exists:
		return c.Delete(p.Path)
	case !p.Existed || p.After != p.Before:
		err = c.write(p.Path, resolved, old, p.After)
	}
	if err != nil || p.MovedTo == "" {
		return err
	}
	return c.Move(p.Path, p.MovedTo)
}
