package session

import (
	"fmt"
	"slices"

	"kilogo/internal/api"
)

const insertEntry = "INSERT INTO entry (session, data) VALUES (?, ?)"

// entry is one row of a session's log, which only grows. Replayed in order, the entries make a
// tree of messages and select one branch of it. I and P are api's types, or both Record.
type entry[I, P any] struct {
	// Info adds a message after the head, or replaces the info of the message with its id.
	Info *I `json:"info,omitempty"`
	// Parts are added to their messages, or replace the parts with their ids.
	Parts []P `json:"parts,omitempty"`
	// Head moves the head to a message, or with "" to before the first.
	Head *string `json:"head,omitempty"`
}

type typedEntry = entry[api.MessageInfo, api.Part]

type node[I, P any] struct {
	info   *I
	parts  []P
	parent *node[I, P]
}

type place struct{ message, part string }

type tree[I, P any] struct {
	idOf    func(*I) string
	placeOf func(*P) place

	nodes map[string]*node[I, P]
	slots map[place]int // where each part is among its message's
	head  *node[I, P]
}

func (s *Store) history(key int64) (*tree[api.MessageInfo, api.Part], error) {
	history := &tree[api.MessageInfo, api.Part]{
		idOf:    func(info *api.MessageInfo) string { return info.ID },
		placeOf: func(part *api.Part) place { return place{part.MessageID, part.ID} },
	}
	return history, history.replay(s, key)
}

// messages returns a session's selected branch.
func (s *Store) messages(key int64) ([]api.Message, error) {
	history, err := s.history(key)
	if err != nil {
		return nil, err
	}
	branch := history.branch()
	messages := slices.Grow([]api.Message(nil), len(branch))
	for _, at := range branch {
		messages = append(messages, api.Message{Info: *at.info, Parts: at.parts})
	}
	return messages, nil
}

// Visit calls visit, in no order, for each message of a session, also those that were undone.
func (s *Store) Visit(id string, visit func(api.Message)) error {
	key, _, err := s.find(id)
	if err != nil {
		return err
	}
	history, err := s.history(key)
	if err != nil {
		return err
	}
	for _, at := range history.nodes {
		visit(api.Message{Info: *at.info, Parts: at.parts})
	}
	return nil
}

// records returns a session's whole tree, with every field.
func (s *Store) records(key int64) (*tree[Record, Record], error) {
	history := &tree[Record, Record]{
		idOf:    func(info *Record) string { return info.Text("id") },
		placeOf: func(part *Record) place { return place{part.Text("messageID"), part.Text("id")} },
	}
	err := history.replay(s, key)
	for _, at := range history.nodes {
		at.info.unfit()
		for _, part := range at.parts {
			part.unfit()
		}
	}
	return history, err
}

func (t *tree[I, P]) replay(s *Store, key int64) error {
	t.nodes, t.slots = map[string]*node[I, P]{}, map[place]int{}
	return s.explain(each(s.db, "SELECT seq, data FROM entry WHERE session = ? ORDER BY seq", []any{key}, func(scan scanner) error {
		var seq int64
		var data []byte
		if err := scan(&seq, &data); err != nil {
			return err
		}
		if err := t.apply(data); err != nil {
			return fmt.Errorf("entry %d is damaged (%w); other sessions are not affected", seq, err)
		}
		return nil
	}))
}

func (t *tree[I, P]) apply(data []byte) error {
	var change entry[I, P]
	if err := decode(data, &change); err != nil {
		return err
	}
	if change.Head != nil {
		t.head = t.nodes[*change.Head]
	}
	if change.Info != nil {
		id := t.idOf(change.Info)
		if t.nodes[id] == nil {
			t.head = &node[I, P]{parent: t.head, parts: make([]P, 0, len(change.Parts)+1)}
			t.nodes[id] = t.head
		}
		t.nodes[id].info = change.Info
	}
	for i := range change.Parts {
		at := t.placeOf(&change.Parts[i])
		owner := t.nodes[at.message]
		if owner == nil {
			return fmt.Errorf("part %s has no message", at.part)
		}
		if slot, known := t.slots[at]; known {
			owner.parts[slot] = change.Parts[i]
		} else {
			t.slots[at], owner.parts = len(owner.parts), append(owner.parts, change.Parts[i])
		}
	}
	return nil
}

// branch returns the messages from the first to the head.
func (t *tree[I, P]) branch() []*node[I, P] {
	var nodes []*node[I, P]
	for at := t.head; at != nil; at = at.parent {
		nodes = append(nodes, at)
	}
	slices.Reverse(nodes)
	return nodes
}
