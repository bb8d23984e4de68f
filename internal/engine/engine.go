// Package engine implements api.Engine: it owns the live sessions of one folder, and puts together
// the model, tools, rules and sandbox of each turn.
package engine

import (
	"errors"
	"fmt"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/provider"
	"kilogo/internal/secret"
	"kilogo/internal/session"
)

// Options say where an Engine works.
type Options struct {
	Config  *config.Config
	Version string
	// Attended says that a person is there to answer questions and open pages.
	Attended bool
}

// Engine is safe for concurrent use.
type Engine struct {
	bus
	Options
	store     *session.Store
	providers *provider.Registry
	masker    secret.Masker

	mu   sync.Mutex
	live map[string]*live
}

// New opens the session store, and starts nothing.
func New(options Options) (*Engine, error) {
	store, err := session.Open(options.Config.Dirs.Data)
	if err != nil {
		return nil, err
	}
	e := &Engine{Options: options, store: store, live: map[string]*live{}}
	e.providers = provider.NewRegistry(options.Config, provider.Hooks{
		Secret: e.masker.Add,
		Notice: func(text string) { e.publish(api.Event{Notice: &api.Notice{Text: text}}) },
	})
	e.masker.Add(options.Config.Secrets()...)
	e.masker.Add(e.providers.Secrets()...)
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
		info := session.New(e.Config.Dir, e.Config.Root, e.Version)
		info.Title = target.Title
		if id == "" {
			e.live[info.ID] = e.newLive(info)
			return info, nil
		}
		if err := e.store.Fork(id, info); err != nil {
			return api.Session{}, err
		}
		id = info.ID
	}
	if e.live[id] == nil {
		resumed := e.newLive(api.Session{ID: id})
		if err := resumed.load(); err != nil {
			return api.Session{}, err
		}
		if target.Title != "" {
			resumed.log.Session.Title = target.Title
		}
		e.live[id] = resumed
	}
	return e.live[id].info, nil
}

// find returns the id of the stored session that target names, or "" for a new one.
func (e *Engine) find(target api.Target) (string, error) {
	if target.SessionID != "" || !target.Continue {
		return target.SessionID, nil
	}
	id, err := e.store.Latest(e.Config.Dir)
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

// Close ends the sessions' processes. No turn may be running.
func (e *Engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var errs []error
	for _, l := range e.live {
		errs = append(errs, l.close())
	}
	clear(e.live)
	return errors.Join(append(errs, e.store.Close())...)
}
