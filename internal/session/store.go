// Package session keeps conversations in one SQLite database, written as they happen.
package session

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Store is the database. Many processes may have it open at once.
type Store struct {
	db      *sql.DB
	dir     string
	journal journal
}

const fileName = "kilogo.db"

// migrations[n] takes a database from format n to n+1. A released one never changes.
var migrations = []string{`
	CREATE TABLE session (
		key       INTEGER PRIMARY KEY AUTOINCREMENT,
		id        TEXT NOT NULL UNIQUE,
		parent_id TEXT NOT NULL,
		slug      TEXT NOT NULL,
		project   TEXT NOT NULL,
		directory TEXT NOT NULL,
		title     TEXT NOT NULL,
		version   TEXT NOT NULL,
		created   INTEGER NOT NULL,
		updated   INTEGER NOT NULL,
		imported  TEXT NOT NULL DEFAULT '{}'
	);
	CREATE INDEX session_by_use ON session (parent_id, updated);
	CREATE INDEX session_by_directory ON session (directory, parent_id, updated);
	CREATE TABLE entry (
		seq     INTEGER PRIMARY KEY,
		session INTEGER NOT NULL REFERENCES session ON DELETE CASCADE,
		data    TEXT NOT NULL,
		output  TEXT NOT NULL DEFAULT ''
	);
	CREATE INDEX entry_by_session ON entry (session);
	CREATE VIRTUAL TABLE search USING fts5 (words, tokenize = 'unicode61 remove_diacritics 2', columnsize = 0);
	INSERT INTO search (search, rank) VALUES ('secure-delete', 1);
	CREATE TABLE indexed (seq INTEGER NOT NULL);
	INSERT INTO indexed VALUES (0);
`}

// Open opens the store in the data folder dir, and creates both if need be.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(filepath.Join(dir, "locks"), 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder (KILOGO_DATA_DIR moves it): %w", err)
	}
	store := &Store{dir: dir}
	// SQLite would create the file readable by all, and gives its journal the same mode. An existing
	// file is left unopened: closing any descriptor of it drops this process's locks on it.
	if file, err := os.OpenFile(store.path(), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	db, err := store.connect()
	if err != nil {
		return nil, store.explain(err)
	}
	store.db = db
	if err := store.migrate(); err != nil {
		db.Close()
		return nil, store.explain(err)
	}
	return store, nil
}

func (s *Store) connect() (*sql.DB, error) {
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(30000)", "synchronous(NORMAL)", "foreign_keys(ON)", "secure_delete(ON)", "wal_autocheckpoint(8000)"},
	}
	db, err := sql.Open("sqlite", Address(s.path(), options.Encode()))
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// Address returns the name by which the SQLite driver opens the file at an absolute path.
func Address(path, query string) string {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query}
	return address.String()
}

// Close closes the database.
func (s *Store) Close() error {
	s.journal.copier.Wait()
	return s.explain(s.db.Close())
}

func (s *Store) path() string { return filepath.Join(s.dir, fileName) }

func (s *Store) format() (int, error) {
	var format int
	err := s.db.QueryRow("PRAGMA user_version").Scan(&format)
	if format < 0 || format > len(migrations) {
		err = fmt.Errorf("it has format %d and this kilogo knows up to %d; upgrade kilogo", format, len(migrations))
	}
	return format, err
}

func (s *Store) migrate() error {
	if format, err := s.format(); err != nil || format == len(migrations) {
		return err
	}
	// A change of journal mode fails instead of waiting when processes start together.
	lock := flock.New(filepath.Join(s.dir, "locks", "migration"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	format, err := s.format()
	if err != nil {
		return err
	}
	if _, err := s.db.Exec("PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return transact(s.db, func(tx *sql.Tx) error {
		steps := strings.Join(migrations[format:], ";")
		_, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", steps, len(migrations)))
		return err
	})
}

func (s *Store) transact(work func(*sql.Tx) error) error {
	if err := s.beginJournal(); err != nil {
		return err
	}
	return transact(s.db, work)
}

func transact(db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // err is the cause; SQLite may have rolled back already
		return err
	}
	return tx.Commit()
}

// explain adds the database's path and the next step to a failure.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	advice := ""
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
			advice = "; the disk may be full. What was stored before is intact: free some space and use --continue"
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			advice = "; the file is damaged and was left as it is. Move it aside, with any -wal file beside it, to start afresh; `sqlite3 FILE .recover` can salvage it"
		case sqlite3.SQLITE_BUSY:
			advice = "; another program keeps it locked. Close that program and try again"
		case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM:
			advice = "; make it writable, or set KILOGO_DATA_DIR to another folder"
		}
	}
	return fmt.Errorf("session database %s: %w%s", s.path(), err, advice)
}
