package session

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/api"
)

// ErrNotFound means that no session fits.
var ErrNotFound = errors.New("no such session")

// Create stores a session with the messages that it starts from, all or nothing.
func (s *Store) Create(info api.Session, messages []api.Message) error {
	return s.explain(s.transact(func(tx *sql.Tx) error {
		heading, err := encode(info)
		if err != nil {
			return err
		}
		var key int64
		err = tx.QueryRow(
			"INSERT INTO session (id, parent_id, directory, updated, info) VALUES (?, ?, ?, ?, ?) RETURNING key",
			info.ID, info.ParentID, info.Directory, info.Time.Updated, heading).Scan(&key)
		if err != nil {
			return err
		}
		for _, message := range messages {
			data, err := encode(entry{Info: &message.Info, Parts: message.Parts})
			if err != nil {
				return err
			}
			if _, err := tx.Exec(insertEntry, key, data); err != nil {
				return err
			}
		}
		return nil
	}))
}

// Latest returns the id of the top-level session that was last used in directory.
func (s *Store) Latest(directory string) (string, error) {
	var id string
	err := s.db.QueryRow(
		"SELECT id FROM session WHERE directory = ? AND parent_id = '' ORDER BY updated DESC, key DESC LIMIT 1",
		directory).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return "", ErrNotFound
	}
	return id, s.explain(err)
}

// Read returns a session and its messages, also while another process drives it.
func (s *Store) Read(id string) (api.Session, []api.Message, error) {
	key, info, err := s.find(id)
	if err != nil {
		return info, nil, err
	}
	history, err := s.replay(key)
	if err != nil {
		return info, nil, err
	}
	return info, history.branch(), nil
}

func (s *Store) find(id string) (key int64, info api.Session, err error) {
	var heading []byte
	err = s.db.QueryRow("SELECT key, info FROM session WHERE id = ?", id).Scan(&key, &heading)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, info, fmt.Errorf("%w: %q; `kilogo session list` shows those that exist", ErrNotFound, id)
	}
	if err == nil {
		err = json.Unmarshal(heading, &info)
	}
	return key, info, s.explain(err)
}

// Fork stores a copy of session id under the heading info. Messages and parts get new ids, so
// that both sessions can be exported to one place.
func (s *Store) Fork(id string, info api.Session) error {
	original, messages, err := s.Read(id)
	if err != nil {
		return err
	}
	if info.Title == "" {
		info.Title = original.Title + " (fork)"
	}
	renamed := make(map[string]string, len(messages))
	for i := range messages {
		message := &messages[i].Info
		renamed[message.ID] = api.NewID("msg")
		message.ID, message.SessionID = renamed[message.ID], info.ID
		message.ParentID, message.ClearedBefore = renamed[message.ParentID], renamed[message.ClearedBefore]
		adopt(messages[i].Parts, *message, renamed)
	}
	return s.Create(info, messages)
}

func adopt(parts []api.Part, owner api.MessageInfo, renamed map[string]string) {
	for i := range parts {
		part := &parts[i]
		part.ID, part.MessageID, part.SessionID = api.NewID("prt"), owner.ID, owner.SessionID
		part.TailStartID = renamed[part.TailStartID]
		if part.State != nil {
			adopt(part.State.Attachments, owner, renamed)
		}
	}
}

// New returns the heading of a session that starts now in directory, within the workspace root.
func New(directory, root, version string) api.Session {
	id, now := api.NewID("ses"), api.Now()
	project := sha256.Sum256([]byte(root))
	return api.Session{
		ID: id, Slug: strings.ToLower(id[len(id)-8:]), ProjectID: hex.EncodeToString(project[:20]),
		Directory: directory, Version: version, Time: api.SessionTime{Created: now, Updated: now},
	}
}
