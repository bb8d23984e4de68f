package session

import (
	"database/sql"
	"fmt"
	"slices"

	"kilogo/internal/api"
)

// ForkBefore stores a copy of session id under the heading info, without the message messageID, if
// that is not "", and those after it.
// Messages and parts get new ids, so that both sessions can be exported to one place.
func (s *Store) ForkBefore(id, messageID string, info api.Session) error {
	original, err := s.Export(id)
	if err != nil {
		return err
	}
	messages := original.Messages
	if messageID != "" {
		end := slices.IndexFunc(messages, func(m ArchivedMessage) bool { return m.Info.Text("id") == messageID })
		if end < 0 {
			return fmt.Errorf("session %s has no message %q", id, messageID)
		}
		messages = messages[:end]
	}
	if info.Title == "" {
		info.Title = original.Info.Text("title") + " (fork)"
	}
	renamed := make(renaming, len(messages))
	for _, message := range messages {
		renamed[message.Info.Text("id")] = api.NewID("msg")
		renamed.apply(message.Info, "id", "parentID", "clearedBefore")
		message.Info.Set("sessionID", info.ID)
		message.Info.Set(copiedField, true)
		renamed.adopt(message.Parts, message.Info)
	}
	return s.explain(s.transact(func(tx *sql.Tx) error {
		key, err := insertHeading(tx, info, "{}")
		if err != nil {
			return err
		}
		return insertEntries(tx, key, messages, ArchivedMessage.entry)
	}))
}

// copiedField is api.MessageInfo's Copied.
const copiedField = "copied"

// renaming maps the ids of messages to those of their copies.
type renaming map[string]string

func (r renaming) apply(record Record, fields ...string) {
	for _, field := range fields {
		if id, known := r[record.Text(field)]; known {
			record.Set(field, id)
		}
	}
}

func (r renaming) adopt(parts []Record, owner Record) {
	for _, part := range parts {
		if part == nil {
			continue
		}
		part.Set("id", api.NewID("prt"))
		part["messageID"], part["sessionID"] = owner["id"], owner["sessionID"]
		r.apply(part, "tail_start_id")
		state := part.Child("state")
		if attachments := state.Children("attachments"); len(attachments) > 0 {
			r.adopt(attachments, owner)
			state.Set("attachments", attachments)
			part.Set("state", state)
		}
	}
}
