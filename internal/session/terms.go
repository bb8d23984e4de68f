package session

import (
	"database/sql"
	"encoding/json"

	"kilogo/internal/api"
)

// Terms returns a session's terms. They are fields of Kilo's session record, and so lie with the
// others that have no column, and travel in an export.
func (s *Store) Terms(id string) (terms api.Terms, err error) {
	key, _, err := s.find(id)
	if err != nil {
		return terms, err
	}
	var fields []byte
	if err := s.db.QueryRow("SELECT imported FROM session WHERE key = ?", key).Scan(&fields); err != nil {
		return terms, s.explain(err)
	}
	return terms, json.Unmarshal(fields, &terms)
}

// SetTerms replaces a session's terms.
func (s *Store) SetTerms(id string, terms api.Terms) error {
	key, _, err := s.find(id)
	if err != nil {
		return err
	}
	fields, err := encode(terms)
	if err != nil {
		return err
	}
	return s.explain(s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE session SET imported = json_patch(json_remove(imported, '$.agent', '$.model', '$.permission'), ?) WHERE key = ?", fields, key)
		return err
	}))
}
