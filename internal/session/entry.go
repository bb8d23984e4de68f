package session

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/api"
)

const insertEntry = "INSERT INTO entry (session, data) VALUES (?, ?)"

// entry is one row of a session's log, which only grows. Replayed in order, the entries make a
// tree of messages and select one branch of it.
type entry struct {
	// Info adds a message after the head, or replaces the info of the message with its id.
	Info *api.MessageInfo `json:"info,omitempty"`
	// Parts are added to their messages, or replace the parts with their ids.
	Parts []api.Part `json:"parts,omitempty"`
	// Head moves the head to a message, or with "" to before the first.
	Head *string `json:"head,omitempty"`
}

// encode leaves "<" and "&" as they are. Escaped, a call's raw arguments would come back from the
// database with other bytes, and a resumed session would miss the provider's cache.
func encode(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

type node struct {
	api.Message
	parent *node
}

type tree struct {
	nodes map[string]*node
	head  *node
}

func (s *Store) replay(key int64) (*tree, error) {
	rows, err := s.db.Query("SELECT seq, data FROM entry WHERE session = ? ORDER BY seq", key)
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	history := &tree{nodes: map[string]*node{}}
	for rows.Next() {
		var seq int64
		var data []byte
		if err := rows.Scan(&seq, &data); err != nil {
			return nil, s.explain(err)
		}
		if err := history.apply(data); err != nil {
			return nil, s.explain(fmt.Errorf("entry %d is damaged (%w); other sessions are not affected", seq, err))
		}
	}
	return history, s.explain(rows.Err())
}

func (t *tree) apply(data []byte) error {
	var change entry
	if err := json.Unmarshal(data, &change); err != nil {
		return err
	}
	if change.Head != nil {
		t.head = t.nodes[*change.Head]
	}
	if info := change.Info; info != nil {
		if t.nodes[info.ID] == nil {
			t.head = &node{parent: t.head}
			t.nodes[info.ID] = t.head
		}
		t.nodes[info.ID].Info = *info
	}
	for _, part := range change.Parts {
		owner := t.nodes[part.MessageID]
		if owner == nil {
			return fmt.Errorf("part %s has no message", part.ID)
		}
		if i := slices.IndexFunc(owner.Parts, func(p api.Part) bool { return p.ID == part.ID }); i >= 0 {
			owner.Parts[i] = part
		} else {
			owner.Parts = append(owner.Parts, part)
		}
	}
	return nil
}

// branch returns the messages from the first to the head.
func (t *tree) branch() []api.Message {
	var messages []api.Message
	for at := t.head; at != nil; at = at.parent {
		messages = append(messages, at.Message)
	}
	slices.Reverse(messages)
	return messages
}
