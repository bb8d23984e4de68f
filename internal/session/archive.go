package session

import (
	"maps"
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
