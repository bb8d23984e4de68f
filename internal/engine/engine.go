// Package engine implements api.Engine: it owns the live sessions of one folder, and puts together
// the model, tools, rules and sandbox of each turn.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/index"
	"kilogo/internal/mcp"
	"kilogo/internal/secret"
	"kilogo/internal/session"
)

// Options say where an Engine works.
type Options struct {
	Config *config.Config
	// Reload, if set, reads the configuration again. It is called before each turn.
	Reload  func() (*config.Config, error)
	Version string
	// Attended says that a person is there to answer questions and open pages.
	Attended bool
	// Masker, if set, is shared with other engines, and learns this one's secrets.
	Masker *secret.Masker
}

// Engine is safe for concurrent use.
type Engine struct {
	bus
	version   string
	attended  bool
	reload    func() (*config.Config, error)
	view      atomic.Pointer[view]
	store     *session.Store
	masker    *secret.Masker
	approvals approvals
	servers   *mcp.Hub
	codeIndex *index.Index
	// serversWrite says that a server which can change files has been called. It may do so at any later time.
	serversWrite atomic.Bool
	waitingCalls sync.Map // callKey -> waitingCall
	completing   completing
	tooManyFiles sync.Once // the user is told once

	mu   sync.Mutex
	live map[string]*live
}

// New opens the session store, and starts nothing.
func New(options Options) (*Engine, error) {
	store, err := session.Open(options.Config.Dirs.Data)
	if err != nil {
		return nil, err
	}
	e := &Engine{version: options.Version, attended: options.Attended, reload: options.Reload, store: store, live: map[string]*live{}}
	e.masker = cmp.Or(options.Masker, &secret.Masker{})
	e.codeIndex = index.New(options.Config.Dirs.Cache, options.Config.Root)
	e.servers = mcp.New(e.serverOptions())
	e.view.Store(e.newView(options.Config, nil))
	return e, nil
}

// Open implements api.Engine.
func (e *Engine) Open(target api.Target) (api.Session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	id, err := e.find(target)
	if err != nil {
		return api.Session{}, err
	}
	if id == "" || target.Fork {
		cfg := e.view.Load().cfg
		info := session.New(cfg.Dir, cfg.Root, e.version)
		info.Title = target.Title
		if id == "" {
			e.live[info.ID] = e.newLive(info)
			return info, nil
		}
		if err := e.fork(id, target.ForkBefore, info); err != nil {
			return api.Session{}, err
		}
		id = info.ID
	}
	if e.live[id] == nil {
		resumed := e.newLive(api.Session{ID: id})
		messages, err := resumed.read()
		if err != nil {
			return api.Session{}, err
		}
		resumed.unseen.Store(&messages)
		resumed.info.Title = cmp.Or(target.Title, resumed.info.Title)
		resumed.opened = resumed.info
		e.live[id] = resumed
	}
	return e.live[id].opened, nil
}

// fork copies a session. The copy stays bound by the original's rules.
func (e *Engine) fork(id, before string, info api.Session) error {
	terms, err := e.store.Terms(id)
	if err == nil {
		err = e.store.ForkBefore(id, before, info)
	}
	if err == nil && len(terms.Permission) > 0 {
		err = e.store.SetTerms(info.ID, api.Terms{Permission: terms.Permission})
	}
	return err
}

// find returns the id of the stored session that target names, or "" for a new one.
func (e *Engine) find(target api.Target) (string, error) {
	if target.SessionID != "" || !target.Continue {
		return target.SessionID, nil
	}
	id, err := e.store.Latest(e.view.Load().cfg.Dir)
	if errors.Is(err, session.ErrNotFound) {
		return "", nil
	}
	return id, err
}

func (e *Engine) session(id string) (*live, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if l := e.live[id]; l != nil {
		return l, nil
	}
	return nil, fmt.Errorf("session %s is not open", id)
}

// Release implements api.Engine.
func (e *Engine) Release(sessionID string) error {
	e.mu.Lock()
	l := e.live[sessionID]
	delete(e.live, sessionID)
	e.mu.Unlock()
	if l == nil {
		return nil
	}
	return l.close()
}

// Close releases every session.
func (e *Engine) Close() error {
	e.mu.Lock()
	ids := slices.Collect(maps.Keys(e.live))
	e.mu.Unlock()
	var errs []error
	for _, id := range ids {
		errs = append(errs, e.Release(id))
	}
	e.completing.Wait()
	e.codeIndex.Close()
	return errors.Join(append(errs, e.servers.Close(), e.store.Close())...)
}
