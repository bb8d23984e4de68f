package session

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"kilogo/internal/api"
)

// ErrBusy means that another process drives the session.
var ErrBusy = errors.New("in use by another kilogo process")

// Log is the exclusive right to add to one session. The system takes it back from a process that dies.
type Log struct {
	Session api.Session

	store  *Store
	key    int64
	lock   *flock.Flock
	insert *sql.Stmt
}

// Acquire takes a session's Log, and returns the messages so far.
func (s *Store) Acquire(id string) (*Log, []api.Message, error) {
	key, info, err := s.find(id)
	if err != nil {
		return nil, nil, err
	}
	log := &Log{Session: info, store: s, key: key, lock: flock.New(s.lockPath(key))}
	if locked, err := log.lock.TryLock(); err != nil {
		return nil, nil, fmt.Errorf("cannot lock session %s: %w", id, err)
	} else if !locked {
		return nil, nil, fmt.Errorf("session %s is %w; wait for it, or go on in a copy with --fork", id, ErrBusy)
	}
	history, err := s.replay(key)
	if err == nil {
		log.insert, err = s.db.Prepare(insertEntry)
		err = s.explain(err)
	}
	if err != nil {
		log.lock.Close()
		return nil, nil, err
	}
	return log, history.branch(), nil
}

// lockPath is named by key, because an imported id could be any text.
func (s *Store) lockPath(key int64) string {
	return filepath.Join(s.dir, "locks", strconv.FormatInt(key, 10))
}

// Save stores a message's info, if not nil, and parts, whether new or changed. Once it has
// returned they survive the process's death.
func (l *Log) Save(info *api.MessageInfo, parts ...api.Part) error {
	return l.append(entry{Info: info, Parts: parts})
}

// MoveHead makes messageID the last message, or with "" empties the conversation. Nothing is
// deleted, so moving the head back restores what followed.
func (l *Log) MoveHead(messageID string) error { return l.append(entry{Head: &messageID}) }

func (l *Log) append(change entry) error {
	data, err := encode(change)
	if err == nil {
		_, err = l.insert.Exec(l.key, data)
	}
	return l.store.explain(err)
}

// Touch stores l.Session, as used just now.
func (l *Log) Touch() error {
	l.Session.Time.Updated = api.Now()
	heading, err := encode(l.Session)
	if err == nil {
		_, err = l.store.db.Exec("UPDATE session SET updated = ?, info = ? WHERE key = ?", l.Session.Time.Updated, heading, l.key)
	}
	return l.store.explain(err)
}

// Close gives the session up.
func (l *Log) Close() error { return errors.Join(l.insert.Close(), l.lock.Close()) }
