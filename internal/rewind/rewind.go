// Package rewind takes back turns: their changes to files, their part of the conversation, or both.
package rewind

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/session"
)

// History is the past of one workspace.
type History struct {
	Sessions    *session.Store
	Checkpoints *checkpoint.Store
	Directory   string // where the user is; a session that is needed and not named is the last one there

	off bool // no checkpoints are being taken
}

// Target names a turn. The zero Target is the last one in the workspace that changed something and is
// not undone.
type Target struct {
	Session string
	Turn    string // its number in the session, from 1, or the id of the message that started it
}

// Turn is a request and all that followed from it.
type Turn struct {
	Session string
	Message string // the id of the user's message
	Number  int    // 0 if it is no longer in the conversation
	Prompt  string
	Record  *checkpoint.Record // nil if it has no checkpoint

	started int64
}

// Find returns the turn that target names.
func (h History) Find(target Target) (Turn, error) {
	saved, err := h.Checkpoints.Turns()
	if err != nil {
		return Turn{}, err
	}
	if target.Session != "" {
		if _, _, err := h.Sessions.Read(target.Session); err != nil {
			return Turn{}, err
		}
		saved = slices.DeleteFunc(saved, func(info checkpoint.Info) bool { return info.Session != target.Session })
	}
	if target.Turn == "" {
		record, err := h.Checkpoints.NextUndo(saved)
		if err == nil && record == nil {
			err = h.whyNoChanges()
		}
		if err != nil {
			return Turn{}, err
		}
		return h.describe(record)
	}
	if i := slices.IndexFunc(saved, func(info checkpoint.Info) bool { return info.Message == target.Turn }); i >= 0 {
		record, err := h.Checkpoints.Read(saved[i].ID)
		if err != nil {
			return Turn{}, err
		}
		return h.describe(record)
	}
	if target.Session, err = h.SessionOrLatest(target.Session); err != nil {
		return Turn{}, err
	}
	turns, err := h.conversation(target.Session)
	if err != nil {
		return Turn{}, err
	}
	for _, turn := range turns {
		if turn.Message != target.Turn && strconv.Itoa(turn.Number) != target.Turn {
			continue
		}
		if i := slices.IndexFunc(saved, func(info checkpoint.Info) bool { return info.Message == turn.Message }); i >= 0 {
			turn.Record, err = h.Checkpoints.Read(saved[i].ID)
		}
		return turn, err
	}
	return Turn{}, fmt.Errorf("session %s has no turn %q; it has %d, numbered from 1", target.Session, target.Turn, len(turns))
}

// ErrNoChanges says that the zero Target names no turn.
var ErrNoChanges = errors.New("no turn in this folder has changes left to undo; `kilogo undo --list` shows those that were recorded")

func (h History) whyNoChanges() error {
	if h.off {
		return errors.New(`no changes were recorded, as the setting "snapshot" is false; set it to true for later turns`)
	}
	return ErrNoChanges
}

// SessionOrLatest returns id, or if that is empty the id of the folder's last session.
func (h History) SessionOrLatest(id string) (string, error) {
	if id != "" {
		return id, nil
	}
	id, err := h.Sessions.Latest(h.Directory)
	if errors.Is(err, session.ErrNotFound) {
		err = errors.New("there is no session in this folder; name one with --session")
	}
	return id, err
}

// List returns the newest turns that have a checkpoint, oldest first, of one session or of all.
func (h History) List(sessionID string, limit int) ([]Turn, error) {
	saved, err := h.Checkpoints.Turns()
	if err != nil {
		return nil, err
	}
	saved = slices.DeleteFunc(saved, func(info checkpoint.Info) bool { return sessionID != "" && info.Session != sessionID })
	var list []Turn
	conversations := map[string][]Turn{}
	for _, info := range saved[max(len(saved)-limit, 0):] {
		record, err := h.Checkpoints.Read(info.ID)
		if err != nil {
			return nil, err
		}
		if _, known := conversations[record.Session]; !known {
			if conversations[record.Session], err = h.conversation(record.Session); err != nil && !errors.Is(err, session.ErrNotFound) {
				return nil, err
			}
		}
		list = append(list, turnOf(record, conversations[record.Session]))
	}
	return list, nil
}

// describe adds what the conversation knows of a turn. Its files can be restored without that.
func (h History) describe(record *checkpoint.Record) (Turn, error) {
	turns, err := h.conversation(record.Session)
	if errors.Is(err, session.ErrNotFound) {
		err = nil
	}
	return turnOf(record, turns), err
}

func turnOf(record *checkpoint.Record, turns []Turn) Turn {
	turn := Turn{Session: record.Session, Message: record.Message}
	if i := slices.IndexFunc(turns, func(t Turn) bool { return t.Message == record.Message }); i >= 0 {
		turn = turns[i]
	}
	turn.Record, turn.started = record, record.Started.UnixMilli()
	return turn
}

func (h History) conversation(sessionID string) (turns []Turn, err error) {
	_, messages, err := h.Sessions.Read(sessionID)
	for _, m := range messages {
		if m.StartsTurn() {
			turns = append(turns, Turn{Session: sessionID, Message: m.Info.ID, Number: len(turns) + 1, Prompt: m.Text(), started: m.Info.Time.Created})
		}
	}
	return turns, err
}

// lastID returns the head of a conversation.
func lastID(messages []api.Message) string {
	if len(messages) == 0 {
		return ""
	}
	return messages[len(messages)-1].Info.ID
}
