package session

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"kilogo/internal/api"
)

// ErrBusy means that another process drives the session.
var ErrBusy = api.ErrInUse

// Log is the exclusive right to add to one session. The system takes it back from a process that dies.
type Log struct {
	Session api.Session

	store  *Store
	key    int64
	lock   *flock.Flock
	insert *sql.Stmt
	title  string // as last stored through this Log
}

// Acquire takes a session's Log, and returns the messages so far.
func (s *Store) Acquire(id string) (*Log, []api.Message, error) {
	key, info, lock, err := s.lock(id)
	// The lock of a killed process lives on for a moment in a child that it was just starting.
	for end := time.Now().Add(time.Second); errors.Is(err, ErrBusy) && time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
		key, info, lock, err = s.lock(id)
	}
	if errors.Is(err, ErrBusy) {
		return nil, nil, fmt.Errorf("%w; wait for it, or go on in a copy with --fork", err)
	} else if err != nil {
		return nil, nil, err
	}
	log := &Log{Session: info, store: s, key: key, lock: lock, title: info.Title}
	messages, err := s.messages(key)
	if err == nil {
		log.insert, err = s.db.Prepare("INSERT INTO entry (session, data, output) VALUES (?, ?, ?)")
		err = s.explain(err)
	}
	if err != nil {
		lock.Close()
		return nil, nil, err
	}
	return log, messages, nil
}

func (s *Store) lock(id string) (int64, api.Session, *flock.Flock, error) {
	key, info, err := s.find(id)
	if err != nil {
		return 0, info, nil, err
	}
	lock := flock.New(s.lockPath(key))
	if locked, err := lock.TryLock(); err != nil {
		return 0, info, nil, fmt.Errorf("cannot lock session %s: %w", id, err)
	} else if !locked {
		return 0, info, nil, fmt.Errorf("session %s is %w", id, ErrBusy)
	}
	// Whoever held the lock a moment ago may have changed or deleted the session.
	lockedKey, info, err := s.find(id)
	if err != nil || lockedKey != key {
		lock.Close()
		return s.lock(id)
	}
	return key, info, lock, nil
}

// lockPath is named by key, because a deleted session's id can return with an import.
func (s *Store) lockPath(key int64) string {
	return filepath.Join(s.dir, "locks", strconv.FormatInt(key, 10))
}

// Save stores a message's info, if not nil, and parts, whether new or changed. Once it has
// returned they survive the process's death.
func (l *Log) Save(info *api.MessageInfo, parts ...api.Part) error {
	return l.append(typedEntry{Info: info, Parts: parts})
}

// MoveHead makes messageID the last message, or with "" empties the conversation. Nothing is
// deleted, so moving the head back restores what followed.
func (l *Log) MoveHead(messageID string) error { return l.append(typedEntry{Head: &messageID}) }

func (l *Log) append(change typedEntry) error {
	output := ""
	if i := slices.IndexFunc(change.Parts, func(p api.Part) bool { return p.State != nil && p.State.Output != "" }); i >= 0 {
		state := *change.Parts[i].State
		output, state.Output = state.Output, ""
		change.Parts, change.OutputOf = slices.Clone(change.Parts), &i
		change.Parts[i].State = &state
	}
	data, err := encode(change)
	if err == nil {
		err = l.store.beginJournal()
	}
	if err == nil {
		_, err = l.insert.Exec(l.key, data, output)
		l.store.saved()
	}
	return l.store.explain(err)
}

// Touch stores l.Session's directory and title, as used just now. Unless the title was changed
// there, one that Rename gave meanwhile stays.
func (l *Log) Touch() error {
	if l.Session.Title != l.title {
		if err := l.store.retitle(l.key, l.Session.Title); err != nil {
			return err
		}
	}
	l.Session.Time.Updated = api.Now()
	err := l.store.transact(func(tx *sql.Tx) error {
		return tx.QueryRow("UPDATE session SET updated = ?, directory = ? WHERE key = ? RETURNING title",
			l.Session.Time.Updated, l.Session.Directory, l.key).Scan(&l.Session.Title)
	})
	l.title = l.Session.Title
	return l.store.explain(err)
}

// Close gives the session up.
func (l *Log) Close() error { return errors.Join(l.insert.Close(), l.lock.Close()) }
