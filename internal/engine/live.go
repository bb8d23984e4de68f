package engine

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/conversation"
	"kilogo/internal/policy"
	"kilogo/internal/session"
)

// live is an open session.
type live struct {
	engine *Engine
	info   api.Session

	busy sync.Mutex // held for a turn, and guards the rest
	// A new session is stored with its first message, so that a run that fails to start leaves no
	// empty session for --continue to find. Until then, log and conversation are nil.
	log          *session.Log
	conversation *conversation.Conversation
	site         *site
	approved     []policy.Rule // by answers of "always"
	warned       sync.Map      // so that each turn does not repeat a warning
}

func (e *Engine) newLive(info api.Session) *live { return &live{engine: e, info: info} }

func (l *live) load() error {
	log, messages, err := l.engine.store.Acquire(l.info.ID)
	if err != nil {
		return err
	}
	l.log, l.info = log, log.Session
	l.conversation = conversation.New(log, messages, l.publish)
	return nil
}

// store makes sure that the session is stored, as this folder's latest.
func (l *live) store(request string) error {
	if l.log != nil {
		if dir := l.engine.Config.Dir; l.log.Session.Directory != dir {
			l.warn(fmt.Sprintf("this session was last used in %s, and now works in %s", l.log.Session.Directory, dir))
			l.log.Session.Directory = dir
		}
		return l.log.Touch()
	}
	if l.info.Title == "" {
		l.info.Title = title(request)
	}
	if err := l.engine.store.Create(l.info, nil); err != nil {
		return err
	}
	return l.load()
}

func title(request string) string {
	const length = 50
	words := strings.Join(strings.Fields(request[:min(len(request), 16*length)]), " ")
	if runes := []rune(words); len(runes) > length {
		return string(runes[:length]) + "..."
	}
	return words
}

// lastRequest returns the heading of the user's latest request, which is zero in a new session.
func (l *live) lastRequest() api.MessageInfo {
	if l.conversation == nil {
		return api.MessageInfo{}
	}
	return l.conversation.LastRequest()
}

func (l *live) publish(event api.Event) {
	event.SessionID = l.info.ID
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

func (l *live) close() error {
	err := l.site.close()
	if l.log != nil {
		err = errors.Join(err, l.log.Close())
	}
	return err
}
