package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"kilogo/internal/api"
	"kilogo/internal/conversation"
	"kilogo/internal/session"
)

// live is an open session.
type live struct {
	engine       *Engine
	id, parentID string
	opened       api.Session               // the heading as it was then
	site         atomic.Pointer[site]      // nil before the first turn
	boxes        atomic.Pointer[sandboxes] // nil for a subagent
	warned       sync.Map                  // so that each turn does not repeat a warning
	// sandboxSwitch, if set, stands in for the setting sandbox.enabled.
	sandboxSwitch atomic.Pointer[bool]
	// unseen is what was read on opening, until a front end asks for it or a turn outdates it.
	unseen atomic.Pointer[[]api.Message]

	// floor is held for a turn, and guards the fields below it. Waiters get it in order.
	floor chan struct{}
	info  api.Session
	// A new session is stored with its first message, so that a run that fails to start leaves no
	// empty session for --continue to find. Until then, log and conversation are nil.
	log          *session.Log
	conversation *conversation.Conversation
	closed       bool
	unreadable   error // why the log could not be taken again after a pause

	mu       sync.Mutex
	abort    context.CancelFunc // of the running turn
	leaving  chan struct{}      // open from the end of a turn until the floor is free, or another begins
	closing  bool               // no further turn may start
	steering []string
	steered  bool // a running turn will still take what is added to steering
}

func (e *Engine) newLive(info api.Session) *live {
	return &live{engine: e, id: info.ID, parentID: info.ParentID, opened: info, info: info, floor: make(chan struct{}, 1)}
}

// take waits for the floor, and returns the function that gives it up.
func (l *live) take(ctx context.Context) (release func(), err error) {
	select {
	case l.floor <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Canceled
	}
	if l.unseen.Store(nil); l.closed {
		l.release()
		return nil, fmt.Errorf("session %s was closed", l.id)
	}
	return l.release, nil
}

// takeUnlessInTurn waits for a turn only if that has announced its end, which a client may act on at once.
func (l *live) takeUnlessInTurn() error {
	for {
		l.mu.Lock()
		leaving := l.leaving
		select {
		case l.floor <- struct{}{}:
			l.mu.Unlock()
			return nil
		default:
			l.mu.Unlock()
		}
		if leaving == nil {
			return api.ErrInTurn
		}
		<-leaving
	}
}

func (l *live) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	<-l.floor
	l.endLeaving()
}

func (l *live) endLeaving() {
	if l.leaving != nil {
		close(l.leaving)
		l.leaving = nil
	}
}

// announce publishes that a turn begins or has ended.
func (l *live) announce(status api.Status) {
	l.mu.Lock()
	if l.endLeaving(); !status.Busy {
		l.leaving = make(chan struct{})
	}
	l.mu.Unlock()
	l.publish(api.Event{Status: &status})
}

func (l *live) load() error {
	_, err := l.read()
	return err
}

// read takes the session's log, and returns its messages.
func (l *live) read() ([]api.Message, error) {
	log, messages, err := l.engine.store.Acquire(l.id)
	if err != nil {
		return nil, err
	}
	l.log, l.info = log, log.Session
	l.conversation = conversation.New(log, messages, l.publish)
	return messages, nil
}

// store makes sure that the session is stored, as the latest of the folder dir.
func (l *live) store(dir, request string) error {
	if l.info.Title == "" {
		l.info.Title = session.Title(request)
	}
	if l.log == nil {
		if err := l.engine.store.Create(l.info, nil); err != nil {
			return err
		}
		err := l.load()
		l.publish(api.Event{Session: new(l.info), Created: true})
		return err
	}
	if l.info.Directory != dir {
		l.warn(fmt.Sprintf("this session was last used in %s, and now works in %s", l.info.Directory, dir))
		l.info.Directory = dir
	}
	return l.touch()
}

// touch stores the session's heading, as used just now.
func (l *live) touch() error {
	l.log.Session = l.info
	err := l.log.Touch()
	l.info = l.log.Session
	l.publish(api.Event{Session: new(l.info)})
	return err
}

// lastRequest returns the heading of the user's latest request, which is zero in a new session.
func (l *live) lastRequest() api.MessageInfo {
	if l.conversation == nil {
		return api.MessageInfo{}
	}
	return l.conversation.LastRequest()
}

func (l *live) publish(event api.Event) {
	event.SessionID, event.ParentID = l.id, l.parentID
	l.engine.publish(event)
}

func (l *live) notify(text string) {
	l.publish(api.Event{Notice: &api.Notice{Text: l.engine.masker.Mask(text)}})
}

func (l *live) warn(text string) {
	if _, repeated := l.warned.LoadOrStore(text, nil); !repeated {
		l.publish(api.Event{Notice: &api.Notice{Warning: true, Text: l.engine.masker.Mask(text)}})
	}
}

// close stops the running turn, and ends the session's processes.
func (l *live) close() error {
	l.mu.Lock()
	l.closing = true
	l.mu.Unlock()
	l.interrupt()
	release, err := l.take(context.Background())
	if err != nil {
		return err
	}
	defer release()
	l.closed = true
	err = errors.Join(l.site.Load().closeBrowser(), l.boxes.Load().close())
	if l.log != nil && l.unreadable == nil {
		err = errors.Join(err, l.log.Close())
	}
	return err
}
