package hub

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

const maxQueuedTurns = 100

// Session is a session that the hub keeps open. Whoever gets one calls Done.
type Session struct {
	ID     string
	Folder *Folder

	gate sync.Mutex // held while it is opened or released

	// Hub.mu guards the rest.
	usage
	open  bool
	turns []*Turn // the running one first
}

// Open opens the session that target selects in a folder.
func (h *Hub) Open(dir string, target api.Target) (*Session, error) {
	var f *Folder
	var err error
	if target.SessionID == "" {
		f, err = h.Folder(dir)
	} else {
		f, _, err = h.Home(dir, target.SessionID)
	}
	if err != nil {
		return nil, err
	}
	defer f.Done()
	if target.Continue && target.SessionID == "" {
		if target.SessionID, err = f.latest(); err != nil {
			return nil, err
		}
	}
	if target.Continue = false; target.SessionID == "" || target.Fork {
		info, err := f.Open(target)
		if err != nil {
			return nil, err
		}
		if target.SessionID != "" {
			f.Publish(protocol.SessionCreated, protocol.SessionEvent{Origin: protocol.Origin{SessionID: info.ID}, Info: info})
		}
		target = api.Target{SessionID: info.ID}
	}
	return f.use(target)
}

func (f *Folder) latest() (id string, err error) {
	sessions, err := f.Sessions(api.SessionQuery{})
	if i := slices.IndexFunc(sessions, func(s api.Session) bool { return s.Directory == f.Directory }); i >= 0 {
		return sessions[i].ID, nil
	}
	return "", err
}

func (f *Folder) use(target api.Target) (*Session, error) {
	h := f.hub
	h.mu.Lock()
	s := h.sessions[target.SessionID]
	if s == nil {
		s = &Session{ID: target.SessionID, Folder: f}
		h.sessions[s.ID] = s
		f.users++
	}
	s.users++
	h.mu.Unlock()
	s.gate.Lock()
	_, err := s.Folder.Open(target)
	s.setOpen(err == nil)
	s.gate.Unlock()
	if err != nil {
		s.Done()
		return nil, err
	}
	return s, nil
}

func (s *Session) setOpen(open bool) {
	s.Folder.hub.mu.Lock()
	defer s.Folder.hub.mu.Unlock()
	s.open = open
	s.forgetIfClosed()
}

// Done ends one use of the session.
func (s *Session) Done() {
	h := s.Folder.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	s.users, s.lastUsed = s.users-1, time.Now()
	s.forgetIfClosed()
	h.remind()
}

func (s *Session) forgetIfClosed() {
	if h := s.Folder.hub; s.users == 0 && !s.open && h.sessions[s.ID] == s {
		delete(h.sessions, s.ID)
		s.Folder.users--
		s.Folder.lastUsed = time.Now()
	}
}

// retire releases the session, unless it is in use or something runs in it. With keep, one that
// has no message yet is stored first, as its client may come back.
func (s *Session) retire(keep bool) (err error) {
	h, bench := s.Folder.hub, s.Folder.Folder
	s.gate.Lock()
	defer s.gate.Unlock()
	h.mu.Lock()
	unused := s.open && s.users == 0
	h.mu.Unlock()
	if !unused || !bench.Idle(s.ID) {
		return nil
	}
	defer s.setOpen(false)
	if keep {
		if err = bench.Keep(s.ID); errors.Is(err, api.ErrNoSession) {
			err = nil // another process has deleted it
		}
	}
	return errors.Join(err, bench.Release(s.ID))
}

func (h *Hub) held(sessionID string) *Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sessions[sessionID]
}

// Leave lets other processes drive a session at once, unless something runs in it.
func (h *Hub) Leave(sessionID string) error {
	if s := h.held(sessionID); s != nil {
		return s.retire(false)
	}
	return nil
}

// end stops a session's turns, and calls release.
func (f *Folder) end(sessionID string, release func(sessionID string) error) error {
	f.Abort(sessionID, "")
	if s := f.hub.held(sessionID); s != nil {
		s.gate.Lock()
		defer s.gate.Unlock()
		defer s.setOpen(false)
	}
	return release(sessionID)
}

// Delete stops and erases a session.
func (f *Folder) Delete(info api.Session) error {
	err := f.end(info.ID, f.Folder.Delete)
	if err == nil {
		f.Publish(protocol.SessionDeleted, protocol.SessionEvent{Origin: protocol.Origin{SessionID: info.ID, ParentID: info.ParentID}, Info: info})
	}
	return err
}

// Dispose stops and releases all of the folder's sessions.
func (f *Folder) Dispose() (err error) {
	f.hub.mu.Lock()
	sessions := slices.Collect(maps.Values(f.hub.sessions))
	f.hub.mu.Unlock()
	for _, s := range sessions {
		if s.Folder == f {
			err = errors.Join(err, f.end(s.ID, f.Release))
		}
	}
	defer f.Publish(protocol.Disposed, protocol.FolderEvent{Directory: f.Directory})
	return errors.Join(err, f.Reload())
}

// Abort stops the turn with token, or with none the session's running and waiting turns.
func (f *Folder) Abort(sessionID, token string) {
	f.hub.mu.Lock()
	if s := f.hub.sessions[sessionID]; s != nil {
		for _, turn := range s.turns {
			if token == "" || token == turn.token {
				turn.cancel()
			}
		}
	}
	f.hub.mu.Unlock()
	if token == "" {
		f.Folder.Abort(sessionID)
	}
}

// Turn is a prompt that runs or waits. It goes on whether or not its client stays.
type Turn struct {
	token  string
	cancel context.CancelFunc
	done   chan struct{}

	// Hub.mu guards these until done is closed.
	began bool
	last  *api.Message
	err   *api.Error
}

// Prompt queues a turn, and returns at once.
func (s *Session) Prompt(prompt api.Prompt, token string) (*Turn, error) {
	if err := s.checkMessageID(prompt.MessageID); err != nil {
		return nil, err
	}
	h := s.Folder.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return nil, ErrClosed
	}
	if len(s.turns) > maxQueuedTurns {
		return nil, api.Errorf(api.ErrInTurn, "%d prompts wait already", maxQueuedTurns)
	}
	ctx, cancel := context.WithCancel(h.life)
	turn, earlier := &Turn{token: token, cancel: cancel, done: make(chan struct{})}, slices.Clone(s.turns)
	s.turns, s.users = append(s.turns, turn), s.users+1
	h.chores.Go(func() {
		defer cancel()
		err := await(ctx, earlier)
		if err == nil {
			s.report(protocol.TokenEvent{Token: token})
			// An earlier turn may have taken the id meanwhile.
			if err = s.checkMessageID(prompt.MessageID); err == nil {
				err = s.Folder.Prompt(ctx, s.ID, prompt)
			}
		}
		s.finish(turn, err)
	})
	return turn, nil
}

var messageIDForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^msg[\w-]{1,64}$`) })

func (s *Session) checkMessageID(id string) error {
	if id == "" {
		return nil
	}
	if !messageIDForm().MatchString(id) {
		return api.Errorf(fs.ErrInvalid, `a messageID is "msg" and up to 64 letters or digits`)
	}
	_, messages, err := s.Folder.Messages(s.ID)
	if slices.ContainsFunc(messages, func(m api.Message) bool { return m.Info.ID == id }) {
		return api.Errorf(fs.ErrExist, "the session has a message %s already", id)
	}
	return err
}

func await(ctx context.Context, turns []*Turn) error {
	for _, turn := range turns {
		select {
		case <-turn.done:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (s *Session) finish(turn *Turn, err error) {
	h := s.Folder.hub
	h.mu.Lock()
	if err != nil {
		turn.err = api.AsError(err)
	}
	if err != nil && !turn.began && turn.err.Name != api.AbortedError {
		// The engine has said nothing of this turn, and a client may be waiting for its end.
		s.Folder.publish(protocol.Ending(protocol.Origin{SessionID: s.ID}, turn.err))
	}
	s.turns = slices.DeleteFunc(s.turns, func(each *Turn) bool { return each == turn })
	h.mu.Unlock()
	s.Done()
	s.report(protocol.TokenEvent{Token: turn.token, Done: true, Error: turn.err})
	close(turn.done)
}

func (s *Session) report(event protocol.TokenEvent) {
	if event.SessionID = s.ID; event.Token != "" {
		s.Folder.Publish(protocol.TurnProgressed, event)
	}
}

// Wait returns the turn's last message, if it made one, and why the turn did not finish.
func (t *Turn) Wait(ctx context.Context) (*api.Message, error) {
	if err := await(ctx, []*Turn{t}); err != nil {
		return nil, err
	}
	if t.err != nil {
		return t.last, t.err
	}
	return t.last, nil
}

// Drain waits for the turns that a session has now, and then marks that place among the events.
func (f *Folder) Drain(ctx context.Context, sessionID, token string) error {
	var turns []*Turn
	f.hub.mu.Lock()
	if s := f.hub.sessions[sessionID]; s != nil {
		turns = slices.Clone(s.turns)
	}
	f.hub.mu.Unlock()
	err := await(ctx, turns)
	if err == nil {
		f.Publish(protocol.SessionDrained, protocol.TokenEvent{Origin: protocol.Origin{SessionID: sessionID}, Token: token, Done: true})
	}
	return err
}
