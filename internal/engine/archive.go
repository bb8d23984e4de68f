package engine

import (
	"context"
	"errors"

	"kilogo/internal/api"
	"kilogo/internal/retention"
	"kilogo/internal/session"
)

var _ api.Workbench = (*Engine)(nil)

// Sessions implements api.Archive.
func (e *Engine) Sessions(query api.SessionQuery) ([]api.Session, error) {
	wanted := session.Query{Parent: query.Parent, Search: query.Search, Limit: query.Limit}
	if !query.Everywhere && query.Parent == "" {
		wanted.Within = e.view.Load().cfg.Root
	}
	return e.store.List(wanted)
}

// Messages implements api.Archive.
func (e *Engine) Messages(sessionID string) (api.Session, []api.Message, error) {
	if l, closed := e.session(sessionID); closed == nil {
		if unseen := l.unseen.Swap(nil); unseen != nil {
			info, err := e.store.Get(sessionID)
			return info, *unseen, err
		}
	}
	info, messages, err := e.store.Read(sessionID)
	if l, closed := e.session(sessionID); closed == nil && errors.Is(err, session.ErrNotFound) {
		return l.opened, nil, nil
	}
	return info, messages, err
}

// Rename implements api.Archive.
func (e *Engine) Rename(sessionID, title string) error {
	err := e.store.Rename(sessionID, title)
	if l, closed := e.session(sessionID); closed == nil && errors.Is(err, session.ErrNotFound) {
		if err = l.keep(); err == nil {
			err = e.store.Rename(sessionID, title)
		}
	}
	if err != nil {
		return err
	}
	info, err := e.store.Get(sessionID)
	if err == nil {
		e.publish(api.Event{SessionID: info.ID, ParentID: info.ParentID, Session: &info})
	}
	return err
}

// keep stores a session that has no message yet.
func (l *live) keep() error {
	release, err := l.take(context.Background())
	if err != nil {
		return err
	}
	defer release()
	return l.store(l.info.Directory, "")
}

// Delete implements api.Archive.
func (e *Engine) Delete(sessionID string) error {
	_, closed := e.session(sessionID)
	if err := e.Release(sessionID); err != nil {
		return err
	}
	err := retention.Delete(e.view.Load().cfg, e.store, sessionID)
	if closed == nil && errors.Is(err, session.ErrNotFound) {
		return nil // it had no message yet
	}
	return err
}
