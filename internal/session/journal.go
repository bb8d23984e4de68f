package session

import (
	"database/sql"
	"errors"
	"os"
	"sync"
	"sync/atomic"
)

// A commit only appends to SQLite's journal, and waits for no disk. Two things do wait: beginning
// the journal, and copying it into the database. This file keeps both off a turn's path.
type journal struct {
	begun   sync.Once
	saves   atomic.Int64
	copying atomic.Bool
	copier  sync.WaitGroup
}

const (
	savesPerCopy = 250 // about 4 MB of journal
	// anyWrite changes nothing, but goes into the journal. SQLite would skip an UPDATE to the same value.
	anyWrite = "UPDATE indexed SET seq = ~seq; UPDATE indexed SET seq = ~seq"
)

// beginJournal starts a journal that is still empty without flushing its header. That flush keeps a
// power cut from reviving older frames beneath the header, and an empty file has none.
func (s *Store) beginJournal() error {
	isEmpty := func() bool {
		info, err := os.Stat(s.path() + "-wal")
		return err == nil && info.Size() == 0
	}
	var err error
	s.journal.begun.Do(func() {
		if !isEmpty() {
			return
		}
		_, err = s.db.Exec("PRAGMA synchronous = OFF")
		err = errors.Join(err, transact(s.db, func(tx *sql.Tx) error {
			if !isEmpty() { // another process was first
				return nil
			}
			_, err := tx.Exec(anyWrite)
			return err
		}))
		_, failure := s.db.Exec("PRAGMA synchronous = NORMAL")
		err = errors.Join(err, failure)
	})
	return err
}

// saved copies the journal in the background now and then, while the model is at work.
func (s *Store) saved() {
	if s.journal.saves.Add(1)%savesPerCopy != 0 || !s.journal.copying.CompareAndSwap(false, true) {
		return
	}
	s.journal.copier.Go(func() {
		defer s.journal.copying.Store(false)
		// A failure loses nothing: SQLite copies a long journal by itself, and reports a full disk to the next save.
		db, err := s.connect()
		if err != nil {
			return
		}
		defer db.Close()
		if _, err := db.Exec("PRAGMA wal_checkpoint(PASSIVE)"); err == nil {
			// The next write starts the journal over, with a flush. Let it be this one.
			_ = transact(db, func(tx *sql.Tx) error { _, err := tx.Exec(anyWrite); return err })
		}
	})
}
