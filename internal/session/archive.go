package session

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kilogo/internal/api"
)

// Export returns a session's selected branch with every field that was stored.
func (s *Store) Export(id string) (Archive, error) {
	key, info, err := s.find(id)
	if err != nil {
		return Archive{}, err
	}
	archive := Archive{Messages: []ArchivedMessage{}}
	var imported []byte
	if err = s.db.QueryRow("SELECT imported FROM session WHERE key = ?", key).Scan(&imported); err == nil {
		err = decode(imported, &archive.Info)
	}
	if err != nil {
		return Archive{}, s.explain(err)
	}
	times := Record{}
	maps.Copy(times, archive.Info.Child("time"))
	maps.Copy(times, RecordOf(info.Time))
	maps.Copy(archive.Info, RecordOf(info))
	archive.Info.Set("time", times)

	history, err := s.records(key)
	for _, at := range history.branch() {
		archive.Messages = append(archive.Messages, ArchivedMessage{Info: *at.info, Parts: at.parts})
	}
	return archive, err
}

// Outcome is what an import did.
type Outcome string

// The outcomes.
const (
	Added     Outcome = "added"
	Extended  Outcome = "extended" // by what has happened to it since an earlier import
	Unchanged Outcome = "unchanged"
)

// ErrDiverged means that an import was refused, because it would hide stored messages.
var ErrDiverged = errors.New("took another course here than in its source")

// Import stores an archive that package transcript has checked, all or nothing. With dryRun it only
// says what it would do. A session whose parent is not stored is listed at the top level.
func (s *Store) Import(archive Archive, dryRun bool) (Outcome, error) {
	id := archive.Info.Text("id")
	key, stored, err := s.find(id)
	if errors.Is(err, ErrNotFound) {
		if dryRun {
			return Added, nil
		}
		return Added, s.explain(s.transact(archive.insert))
	} else if err != nil {
		return "", err
	}
	news, err := s.news(key, archive)
	if err != nil || len(news) == 0 {
		return Unchanged, err
	} else if dryRun {
		return Extended, nil
	}
	key, stored, lock, err := s.lock(stored.ID)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if news, err = s.news(key, archive); err != nil { // again, now that nobody can add to it
		return "", err
	}
	return Extended, s.explain(s.transact(func(tx *sql.Tx) error {
		info, _, err := archive.heading()
		if err != nil {
			return err
		}
		if _, err := tx.Exec("UPDATE session SET updated = ? WHERE key = ?", max(stored.Time.Updated, info.Time.Updated), key); err != nil {
			return err
		}
		return archive.insertMessages(tx, key, news)
	}))
}

// heading returns the archive's heading, and the same with every field.
func (a Archive) heading() (info api.Session, imported string, err error) {
	fields := maps.Clone(a.Info)
	delete(fields, "revert") // it becomes a move of the head
	if imported, err = encode(fields); err == nil {
		err = decode([]byte(imported), &info)
	}
	// With a later time it would be the latest session for good, and never grow old.
	info.Time.Updated = min(info.Time.Updated, api.Now())
	return info, imported, err
}

func (a Archive) insert(tx *sql.Tx) error {
	info, imported, err := a.heading()
	if err != nil {
		return err
	}
	if err := tx.QueryRow("SELECT ifnull((SELECT id FROM session WHERE id = ?), '')", info.ParentID).Scan(&info.ParentID); err != nil {
		return err
	}
	key, err := insertHeading(tx, info, imported)
	if err != nil {
		return err
	}
	return a.insertMessages(tx, key, a.Messages)
}

// insertMessages leaves what was undone in Kilo off the selected branch, as an undo here would.
func (a Archive) insertMessages(tx *sql.Tx, key int64, messages []ArchivedMessage) error {
	if err := insertEntries(tx, key, messages, ArchivedMessage.entry); err != nil {
		return err
	}
	undone := a.Info.Child("revert").Text("messageID")
	first := slices.IndexFunc(a.Messages, func(m ArchivedMessage) bool { return m.Info.Text("id") == undone })
	if first < 0 {
		return nil
	}
	head := ""
	if first > 0 {
		head = a.Messages[first-1].Info.Text("id")
	}
	return insertEntries(tx, key, []typedEntry{{Head: &head}}, func(e typedEntry) (string, error) { return encode(e) })
}

// news returns the archive's messages that session key lacks, or holds from before they were finished.
func (s *Store) news(key int64, archive Archive) ([]ArchivedMessage, error) {
	history, err := s.records(key)
	if err != nil {
		return nil, err
	}
	var news []ArchivedMessage
	var last *node[Record, Record]
	grown := false
	for _, message := range archive.Messages {
		known := history.nodes[message.Info.Text("id")]
		switch {
		case known == nil && last == history.head:
			news, grown = append(news, message), true
		case known == nil || grown:
			return nil, fmt.Errorf("session %s %w; to take the other version, run `kilogo session delete %[1]s` first (--fork keeps a copy)",
				archive.Info.Text("id"), ErrDiverged)
		default:
			if last = known; !finished(*known.info) && finished(message.Info) {
				news = append(news, message)
			}
		}
	}
	return news, nil
}

func finished(info Record) bool { return info.Child("time")["completed"] != nil }
