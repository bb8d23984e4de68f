package session

import "fmt"

// Check reads the whole database, and returns the first damage that it finds.
func (s *Store) Check() error {
	var verdict string
	if err := s.db.QueryRow("PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return s.explain(err)
	}
	if verdict != "ok" {
		return fmt.Errorf("%s is damaged (%s); export the sessions that still open, then move it aside", s.path(), verdict)
	}
	return nil
}
