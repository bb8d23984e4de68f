// Package hub hosts folders and their sessions for many clients. It opens each when it is needed,
// lets go of those that nobody uses, and gathers all their events in one journal.
package hub

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/server/journal"
	"kilogo/internal/server/protocol"
)

const (
	idleAfter = 10 * time.Minute
	// mostIdle is how many unused sessions stay open, and how many unused folders.
	mostIdle = 8

	keptEventBytes, mostEventBytes = 4 << 20, 64 << 20
)

// ErrClosed is the answer to all that comes after Close.
var ErrClosed = errors.New("the server is shutting down")

// Options say what a Hub hosts.
type Options struct {
	Directory string // the folder that is meant where none is named
	Load      func(dir string) (api.Folder, error)
	// Mask removes the secrets of every folder from a text.
	Mask func(string) string
}

// Hub is safe for concurrent use.
type Hub struct {
	Options
	Events *journal.Journal

	life    context.Context
	end     context.CancelFunc
	chores  sync.WaitGroup
	untidy  chan struct{}
	opening sync.Mutex

	// mu is taken by the folders' listeners, so it is never held during a call to a folder.
	mu          sync.Mutex
	folders     map[string]*Folder
	sessions    map[string]*Session
	active      map[string]*activity // by session, while it is in a turn
	permissions map[string]pending[protocol.PermissionRequest]
	questions   map[string]pending[protocol.QuestionRequest]
}

// New returns a hub that has nothing open yet. It must be closed.
func New(options Options) *Hub {
	h := &Hub{
		Options: options, Events: journal.New(keptEventBytes, mostEventBytes), untidy: make(chan struct{}, 1),
		folders: map[string]*Folder{}, sessions: map[string]*Session{}, active: map[string]*activity{},
		permissions: map[string]pending[protocol.PermissionRequest]{}, questions: map[string]pending[protocol.QuestionRequest]{},
	}
	h.life, h.end = context.WithCancel(context.Background())
	h.chores.Go(h.tidy)
	return h
}

// usage counts those who use a folder or session. Hub.mu guards it.
type usage struct {
	users    int
	lastUsed time.Time
}

// Folder is an open folder. Whoever gets one calls Done.
type Folder struct {
	api.Folder
	Directory string

	hub     *Hub
	pinning sync.Once
	usage
	reviews []review
	signIns map[string]*signIn
}

// Resolve returns the real path of a folder that a client has named.
func (h *Hub) Resolve(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(h.Directory, dir)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil {
		if info, err := os.Stat(resolved); err == nil && info.IsDir() {
			return resolved, nil
		}
	}
	return "", api.Errorf(fs.ErrNotExist, "the server has no folder %s", dir)
}

// Folder opens a folder, unless it is open.
func (h *Hub) Folder(dir string) (*Folder, error) {
	dir, err := h.Resolve(dir)
	if err != nil {
		return nil, err
	}
	if f := h.opened(dir); f != nil {
		return f, nil
	}
	h.opening.Lock()
	defer h.opening.Unlock()
	if h.life.Err() != nil {
		return nil, ErrClosed
	}
	if f := h.opened(dir); f != nil {
		return f, nil
	}
	bench, err := h.Load(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{Folder: bench, Directory: dir, hub: h, usage: usage{users: 1}, signIns: map[string]*signIn{}}
	bench.Subscribe(f.relay)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.folders[dir] = f
	return f, nil
}

func (h *Hub) opened(dir string) *Folder {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.folders[dir]
	if f != nil {
		f.users++
	}
	return f
}

// Done ends one use of the folder.
func (f *Folder) Done() {
	f.hub.mu.Lock()
	defer f.hub.mu.Unlock()
	f.users, f.lastUsed = f.users-1, time.Now()
	f.hub.remind()
}

// Pin keeps the folder open from now on, as it holds a choice of the user's that is not stored.
func (f *Folder) Pin() {
	f.pinning.Do(func() { f.hub.opened(f.Directory) })
}

// Publish adds an event that concerns the folder.
func (f *Folder) Publish(name string, properties any) { f.hub.Publish(f.Directory, name, properties) }

// Publish adds an event. With no directory, it concerns every folder.
func (h *Hub) Publish(directory, name string, properties any) {
	h.Events.Append(directory, func(id string) []byte {
		data, err := protocol.Encode(protocol.Event{ID: id, Type: name, Properties: properties})
		if err != nil {
			data, _ = protocol.Encode(protocol.Event{ID: id, Type: protocol.Gap, Properties: struct{}{}}) // this one always encodes
		}
		return []byte(h.Mask(string(data)))
	})
}

func (h *Hub) warn(err error) {
	if err != nil {
		h.Publish("", protocol.Noticed, protocol.NoticeEvent{Warning: true, Text: err.Error()})
	}
}

// Each calls visit for every open folder.
func (h *Hub) Each(visit func(*Folder) error) (err error) {
	h.mu.Lock()
	dirs := slices.Collect(maps.Keys(h.folders))
	h.mu.Unlock()
	for _, dir := range dirs {
		if f := h.opened(dir); f != nil {
			err = errors.Join(err, visit(f))
			f.Done()
		}
	}
	return err
}

// Reconfigured makes every folder see a change to the user's settings or credentials.
func (h *Hub) Reconfigured() {
	_ = h.Each((*Folder).Reload) // a folder that cannot be read says so when it is next used
	h.Publish("", protocol.ConfigUpdated, struct{}{})
}

// Close stops every turn, ends every sandbox and closes every folder.
func (h *Hub) Close() (err error) {
	h.opening.Lock()
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.opening.Unlock()
	h.chores.Wait()
	return h.Each(func(f *Folder) error { return f.Close() })
}

// start runs work in the background. Close waits for it.
func (h *Hub) start(work func()) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return ErrClosed
	}
	h.chores.Go(work)
	return nil
}

func (h *Hub) remind() {
	select {
	case h.untidy <- struct{}{}:
	default:
	}
}

// tidy lets go of what has been idle for long, and of what is idle beyond the latest few.
func (h *Hub) tidy() {
	clock := time.NewTicker(idleAfter / 10)
	defer clock.Stop()
	for {
		select {
		case <-h.life.Done():
			return
		case <-h.untidy:
		case <-clock.C:
		}
		h.mu.Lock()
		sessions := overdue(h.sessions, func(s *Session) usage { return s.usage })
		h.mu.Unlock()
		for _, s := range sessions {
			h.warn(s.retire(true))
		}
		h.mu.Lock()
		folders := overdue(h.folders, func(f *Folder) usage { return f.usage })
		for _, f := range folders {
			delete(h.folders, f.Directory)
		}
		h.mu.Unlock()
		for _, f := range folders {
			h.warn(f.Close())
		}
	}
}

func overdue[T any](all map[string]T, usageOf func(T) usage) []T {
	unused := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(each T) bool { return usageOf(each).users > 0 })
	slices.SortFunc(unused, func(a, b T) int { return usageOf(b).lastUsed.Compare(usageOf(a).lastUsed) })
	spared := slices.IndexFunc(unused, func(each T) bool { return time.Since(usageOf(each).lastUsed) > idleAfter })
	if spared < 0 {
		spared = len(unused)
	}
	return unused[min(spared, mostIdle):]
}

// Home returns the folder in which a session is open, else the one named, else the one in which
// the session was last used.
func (h *Hub) Home(dir, sessionID string) (*Folder, api.Session, error) {
	h.mu.Lock()
	if s := h.sessions[sessionID]; s != nil {
		dir = s.Folder.Directory
	} else if running := h.active[sessionID]; running != nil {
		dir = running.directory
	}
	h.mu.Unlock()
	f, err := h.Folder(dir)
	if err != nil {
		return nil, api.Session{}, err
	}
	info, err := f.Session(sessionID)
	if err != nil {
		f.Done()
		return nil, info, err
	}
	if own, gone := h.Resolve(info.Directory); dir == "" && gone == nil && own != f.Directory {
		f.Done()
		f, err = h.Folder(own)
	}
	return f, info, err
}
