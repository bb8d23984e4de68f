package session

import (
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/api"
)

// Query selects sessions. The zero value selects all at the top level, from every folder.
type Query struct {
	Directory string // last used in exactly this folder
	Within    string // last used in this folder or below it
	Parent    string // this session's children, instead of the top level
	Nested    bool   // sessions of every level
	// Search holds words that must all occur, each at the start of a word in the title, in what
	// the user or the model said, or in a command or path. No character is an operator.
	Search string
	Since  int64 // last used at this time or later
	Before int64 // last used before this time
	Limit  int
}

// List returns the sessions that query selects, the last used first.
func (s *Store) List(query Query) ([]api.Session, error) {
	conditions, args := []string{"true"}, []any(nil)
	where := func(applies bool, condition string, values ...any) {
		if applies {
			conditions, args = append(conditions, condition), append(args, values...)
		}
	}
	where(!query.Nested, "parent_id = ?", query.Parent)
	where(query.Directory != "", "directory = ?", query.Directory)
	below := strings.TrimSuffix(query.Within, string(filepath.Separator)) + string(filepath.Separator)
	where(query.Within != "", "(directory = ? OR instr(directory, ?) = 1)", query.Within, below)
	where(query.Since != 0, "updated >= ?", query.Since)
	where(query.Before != 0, "updated < ?", query.Before)
	if query.Search != "" {
		condition, values, err := s.searchCondition(query.Search)
		if err != nil {
			return nil, err
		}
		where(true, condition, values...)
	}
	limit := query.Limit
	if limit <= 0 {
		limit = -1
	}
	var sessions []api.Session
	var info api.Session
	fields := headingFields(&info)
	statement := "SELECT " + headingColumns + " FROM session WHERE " + strings.Join(conditions, " AND ") + " ORDER BY updated DESC, key DESC LIMIT ?"
	err := each(s.db, statement, append(args, limit), func(scan scanner) error {
		err := scan(fields...)
		if len(sessions) == cap(sessions) {
			sessions = slices.Grow(sessions, 3*len(sessions)) // append would copy a long list five times over
		}
		sessions = append(sessions, info)
		return err
	})
	return sessions, s.explain(err)
}

// Latest returns the id of the top-level session that was last used in directory.
func (s *Store) Latest(directory string) (string, error) {
	sessions, err := s.List(Query{Directory: directory, Limit: 1})
	if err != nil {
		return "", err
	}
	if len(sessions) == 0 {
		return "", ErrNotFound
	}
	return sessions[0].ID, nil
}

// Family returns a session's heading, and then its descendants', parents before children.
func (s *Store) Family(id string) ([]api.Session, error) {
	first, err := s.Get(id)
	if err != nil {
		return nil, err
	}
	family := []api.Session{first}
	for i := 0; i < len(family); i++ {
		children, err := s.List(Query{Parent: family[i].ID})
		if err != nil {
			return nil, err
		}
		family = append(family, children...)
	}
	return family, nil
}
