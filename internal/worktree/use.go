package worktree

import (
	"errors"
	"fmt"

	"kilogo/internal/session"
)

// CheckUnused fails if any process has a session open in the worktree.
func (r *Repo) CheckUnused(tree Tree) error {
	store, err := session.Open(r.cfg.Dirs.Data)
	if err != nil {
		return err
	}
	defer store.Close()
	sessions, err := store.List(session.Query{Within: tree.Root})
	for _, each := range sessions {
		log, _, failure := store.Acquire(each.ID)
		if errors.Is(failure, session.ErrBusy) {
			return fmt.Errorf("kilogo has a session open in worktree %s; close it first", tree.Name)
		}
		if failure == nil {
			err = errors.Join(err, log.Close())
		}
	}
	return err
}
