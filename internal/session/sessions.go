package session

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/api"
)

// ErrNotFound means that no session fits.
var ErrNotFound = api.ErrNoSession

// New returns the heading of a session that starts now in directory, within the workspace root.
func New(directory, root, version string) api.Session {
	id, now := api.NewID("ses"), api.Now()
	return api.Session{
		ID: id, Slug: strings.ToLower(id[len(id)-8:]), ProjectID: ProjectID(root),
		Directory: directory, Version: version, Time: api.SessionTime{Created: now, Updated: now},
	}
}

// Title returns the title of a session that begins with request.
func Title(request string) string {
	const length = 50
	words := strings.Join(strings.Fields(request[:min(len(request), 16*length)]), " ")
	if runes := []rune(words); len(runes) > length {
		return string(runes[:length]) + "..."
	}
	return words
}

// ProjectID names the workspace root.
func ProjectID(root string) string {
	sum := sha256.Sum256([]byte(root))
	return hex.EncodeToString(sum[:20])
}

// A heading has columns, not JSON, so that thousands can be listed without parsing any.
const headingColumns = "id, parent_id, slug, project, directory, title, version, created, updated"

func headingFields(s *api.Session) []any {
	return []any{&s.ID, &s.ParentID, &s.Slug, &s.ProjectID, &s.Directory, &s.Title, &s.Version, &s.Time.Created, &s.Time.Updated}
}

// Create stores a session with the messages that it starts from, all or nothing.
func (s *Store) Create(info api.Session, messages []api.Message) error {
	return s.explain(s.transact(func(tx *sql.Tx) error {
		key, err := insertHeading(tx, info, "{}")
		if err != nil {
			return err
		}
		return insertEntries(tx, key, messages, func(m api.Message) (string, error) { return encode(m) })
	}))
}

func insertHeading(tx *sql.Tx, info api.Session, imported string) (key int64, err error) {
	err = tx.QueryRow("INSERT INTO session ("+headingColumns+", imported) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key",
		append(headingFields(&info), imported)...).Scan(&key)
	if err != nil {
		return 0, err
	}
	return key, queueTitle(tx, key)
}

func insertEntries[M any](tx *sql.Tx, key int64, messages []M, row func(M) (string, error)) error {
	for _, message := range messages {
		data, err := row(message)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(insertEntry, key, data); err != nil {
			return err
		}
	}
	return nil
}

// Get returns a session's heading.
func (s *Store) Get(id string) (api.Session, error) {
	_, info, err := s.find(id)
	return info, err
}

// Read returns a session and its messages, also while another process drives it.
func (s *Store) Read(id string) (api.Session, []api.Message, error) {
	key, info, err := s.find(id)
	if err != nil {
		return info, nil, err
	}
	messages, err := s.messages(key)
	return info, messages, err
}

func (s *Store) find(id string) (key int64, info api.Session, err error) {
	err = s.db.QueryRow("SELECT "+headingColumns+", key FROM session WHERE id = ?", id).Scan(append(headingFields(&info), &key)...)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, info, fmt.Errorf("%w: %q; `kilogo session list --all` shows those that exist", ErrNotFound, id)
	}
	return key, info, s.explain(err)
}

// Rename gives a session another title, also while a process drives it.
func (s *Store) Rename(id, title string) error {
	key, _, err := s.find(id)
	if err != nil {
		return err
	}
	return s.retitle(key, title)
}

func (s *Store) retitle(key int64, title string) error {
	return s.explain(s.transact(func(tx *sql.Tx) error {
		if _, err := tx.Exec("UPDATE session SET title = ? WHERE key = ?", title, key); err != nil {
			return err
		}
		return queueTitle(tx, key)
	}))
}
