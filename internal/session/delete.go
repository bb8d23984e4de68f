package session

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Delete erases a session and its descendants, or with ErrBusy none of them. First it calls forget
// for each, with the workspaces it has worked in, to delete what is kept outside the database; if
// that fails, the sessions stay, so that deleting can be tried again. Scrub must follow.
func (s *Store) Delete(id string, forget func(id string, roots []string) error) error {
	family, err := s.Family(id)
	if err != nil {
		return err
	}
	var keys []int64
	for _, member := range family {
		key, _, lock, err := s.lock(member.ID)
		if errors.Is(err, ErrBusy) {
			return fmt.Errorf("%w; close it there, then delete it", err)
		} else if err != nil {
			return err
		}
		defer lock.Close()
		keys = append(keys, key)
	}
	for i, member := range family {
		roots, err := column[string](s.db, `SELECT DISTINCT root FROM (
			SELECT iif(json_valid(data), data ->> '$.info.path.root', NULL) AS root FROM entry WHERE session = ?) WHERE root != ''`, keys[i])
		if err != nil {
			return s.explain(err)
		}
		if err := errors.Join(forget(member.ID, roots), os.RemoveAll(OutputDir(s.dir, member.ID))); err != nil {
			return fmt.Errorf("session %s was not deleted: %w", id, err)
		}
	}
	if err := s.transact(func(tx *sql.Tx) error { return deleteRows(tx, keys) }); err != nil {
		return s.explain(err)
	}
	for _, key := range keys {
		_ = os.Remove(s.lockPath(key)) // it is empty, and a key is never used again
	}
	return nil
}

func deleteRows(tx *sql.Tx, keys []int64) error {
	for _, key := range keys {
		first, last := rowRange(key)
		if _, err := tx.Exec("DELETE FROM search WHERE rowid BETWEEN ? AND ?", first, last); err != nil {
			return err
		}
		if _, err := tx.Exec("DELETE FROM session WHERE key = ?", key); err != nil {
			return err
		}
	}
	// SQLite gives out the numbers of the last entries again.
	_, err := tx.Exec("UPDATE indexed SET seq = min(seq, ifnull((SELECT max(seq) FROM entry), 0))")
	return err
}

// maxRebuild is the size up to which a rebuild keeps other processes waiting for only a few seconds.
const maxRebuild = 256 << 20

// Rebuild writes the database afresh, unless it is large. Deleting overwrites a session's rows, but
// not the fragments that SQLite left when it moved them earlier. Scrub must follow.
func (s *Store) Rebuild() error {
	var size int64
	err := s.db.QueryRow("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size").Scan(&size)
	if err == nil && size <= maxRebuild {
		_, err = s.db.Exec("VACUUM")
	}
	return s.explain(err)
}

// Scrub removes the copies of deleted sessions that the database's journal still holds.
func (s *Store) Scrub() error {
	// SQLite waits for readers and writers, but not for another process that is copying the journal.
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(5 * time.Millisecond) {
		var blocked bool
		if err := s.db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, new(int), new(int)); err != nil || !blocked {
			return s.explain(err)
		}
	}
	return s.explain(errors.New("what was deleted stays in its journal until the program that is reading it ends"))
}

const outputFolder = "tool-output"

// OutputDir returns the folder for a session's long command output, within the data folder. It is
// the session's for as long as its Log is held.
func OutputDir(data, id string) string { return filepath.Join(data, outputFolder, id) }

// SweepOutput deletes the command output that killed processes left behind.
func (s *Store) SweepOutput() error {
	folders, err := os.ReadDir(filepath.Join(s.dir, outputFolder))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		err = errors.Join(err, s.sweep(folder.Name()))
	}
	return err
}

func (s *Store) sweep(id string) error {
	_, _, lock, err := s.lock(id)
	switch {
	case err == nil:
		defer lock.Close()
	case errors.Is(err, ErrBusy):
		return nil
	case !errors.Is(err, ErrNotFound):
		return err
	}
	return os.RemoveAll(OutputDir(s.dir, id))
}
