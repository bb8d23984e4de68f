package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/config"
)

const (
	defaultStartTimeout = 30 * time.Second
	defaultCallTimeout  = time.Minute

	firstPause  = 250 * time.Millisecond // doubled for each further try
	maxRestarts = 5                      // in a row
	steadyAfter = time.Minute            // a connection that lasted this long ends the row
	restPeriod  = 30 * time.Second       // after which a new turn tries a failed server again

	maxWatched = 2000 // files and folders, which are looked at before each call
)

// server is one entry of the configuration, from its start until it is stopped or changed.
type server struct {
	hub      *Hub
	name     string
	cfg      *config.Config
	settings config.MCPServer
	watched  fingerprint
	began    time.Time
	stop     context.CancelFunc
	ended    chan struct{}
	stale    chan struct{} // the server has said that a list has changed

	mu      sync.Mutex
	state   state
	changed chan struct{} // closed and replaced with each change of state
	calls   []*call       // under way
}

type state struct {
	status  api.MCPStatus
	err     error
	link    *link
	catalog catalog // the latest, kept while it reconnects
	lacks   []Grant
	gaveUp  time.Time
}

func newServer(h *Hub, name string, stop context.CancelFunc) *server {
	settings := h.cfg.MCP[name]
	return &server{
		hub: h, name: name, cfg: h.cfg, settings: settings, watched: stamp(settings.WatchPaths), began: time.Now(), stop: stop,
		ended: make(chan struct{}), stale: make(chan struct{}, 1), changed: make(chan struct{}), state: state{status: api.MCPStarting},
	}
}

// fits reports whether the server runs as cfg and its watched files now say.
func (s *server) fits(cfg *config.Config) bool {
	return reflect.DeepEqual(s.settings, cfg.MCP[s.name]) && s.watched == stamp(s.settings.WatchPaths) &&
		(!s.settings.Local() || reflect.DeepEqual(s.cfg.Sandbox, cfg.Sandbox))
}

// fingerprint changes with the first maxWatched entries at or below some paths.
type fingerprint struct {
	entries, sum int64
	partial      bool
}

func stamp(paths []string) (f fingerprint) {
	for _, path := range paths {
		path, _ = filepath.EvalSymlinks(path) // one that is missing counts as no file
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, _ error) error {
			if entry == nil {
				return fs.SkipAll
			}
			if f.partial = f.entries == maxWatched; f.partial {
				return fs.SkipAll
			}
			if info, err := entry.Info(); err == nil {
				f.entries, f.sum = f.entries+1, f.sum+info.ModTime().UnixNano()+info.Size()
			}
			return nil
		})
	}
	return f
}

func (s *server) dueAnotherTry() bool {
	now := s.now()
	return !now.gaveUp.IsZero() && (now.status == api.MCPNeedsAuth || time.Since(now.gaveUp) > restPeriod)
}

func (s *server) timeout(fallback time.Duration) time.Duration {
	return cmp.Or(time.Duration(s.settings.Timeout)*time.Millisecond, fallback)
}

func (s *server) now() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *server) update(change func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	close(s.changed)
	s.changed = make(chan struct{})
}

// until returns the state once it is as wanted, or when ctx ends.
func (s *server) until(ctx context.Context, wanted func(state) bool) state {
	for {
		s.mu.Lock()
		now, changed := s.state, s.changed
		s.mu.Unlock()
		if wanted(now) || ctx.Err() != nil {
			return now
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (s *server) settled(ctx context.Context) state {
	return s.until(ctx, func(now state) bool { return now.status != api.MCPStarting })
}

func (s *server) connected(ctx context.Context) (*link, error) {
	switch now := s.settled(ctx); now.status {
	case api.MCPConnected:
		return now.link, nil
	case api.MCPStarting:
		return nil, context.Cause(ctx)
	case api.MCPDisabled:
		return nil, fmt.Errorf("the MCP server %s is switched off", s.name)
	default:
		return nil, s.unavailable(now.err)
	}
}

func (s *server) unavailable(cause error) error {
	return fmt.Errorf("the MCP server %s is not available: %w", s.name, cause)
}

// supervise keeps the server connected until ctx ends, or until trying again would not help.
func (s *server) supervise(ctx context.Context) {
	if s.watched.partial {
		s.hub.options.Warn(fmt.Sprintf("the watchPaths of the MCP server %s hold more than %d files and folders, and the rest are not watched; name fewer", s.name, maxWatched))
	}
	worked := false
	for restarts := 0; ; restarts++ {
		began := time.Now()
		l, err := s.connect(ctx)
		if l != nil {
			worked, err = true, s.serve(ctx, l)
			if time.Since(began) > steadyAfter {
				restarts = 0
			}
		}
		if ctx.Err() != nil {
			break
		}
		unauthorized := needsSignIn(err)
		// A program that never started will not on a second try; a network may come back.
		last := unauthorized || restarts == maxRestarts || !worked && s.settings.Local()
		if last || l == nil && restarts == 0 {
			s.hub.options.Warn(s.unavailable(err).Error())
		}
		s.update(func(now *state) {
			if now.err = err; unauthorized {
				now.status = api.MCPNeedsAuth
			} else if last || !worked {
				now.status = api.MCPFailed
			}
			if last {
				now.gaveUp = time.Now()
			}
		})
		if last {
			return
		}
		select {
		case <-time.After(firstPause << restarts):
		case <-ctx.Done():
		}
	}
	s.update(func(now *state) { *now = state{status: api.MCPDisabled} })
}

// serve follows the server's lists until the connection ends, and returns why it did.
func (s *server) serve(ctx context.Context, l *link) error {
	s.update(func(now *state) { now.status, now.err, now.link, now.catalog = api.MCPConnected, nil, l, l.catalog })
	go func() { l.lose(cmp.Or(l.session.Wait(), errors.New("it closed the connection"))) }()
	stopWatching := context.AfterFunc(ctx, func() { l.lose(errors.New("it was stopped")) })
	defer stopWatching()
	for {
		select {
		case <-l.life.Done():
			s.update(func(now *state) { now.status, now.link = api.MCPStarting, nil })
			s.hub.fault(l.close())
			return context.Cause(l.life)
		case <-s.stale:
			listing, cancel := context.WithTimeout(l.life, s.timeout(defaultStartTimeout))
			if fresh, err := s.list(listing, l.session); err == nil {
				s.update(func(now *state) { now.catalog = fresh })
			} else if l.life.Err() == nil {
				s.hub.options.Warn(fmt.Sprintf("the MCP server %s has changed its tools, and did not list them: %v", s.name, err))
			}
			cancel()
		}
	}
}

func (s *server) markStale() {
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

func (s *server) noteLack(grant Grant) {
	const most = 20
	s.update(func(now *state) {
		if len(now.lacks) < most && !slices.Contains(now.lacks, grant) {
			now.lacks = append(slices.Clip(now.lacks), grant)
		}
	})
}
