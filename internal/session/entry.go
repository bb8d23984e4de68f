package session

import (
	"errors"
	"fmt"
	"slices"
	"sync"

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
	// OutputOf is the index of the part whose output has the row's own column. Most of a session's
	// bytes are such output, which there needs no escaping and no parsing.
	OutputOf *int `json:"outputOf,omitempty"`
}

type typedEntry = entry[api.MessageInfo, api.Part]

type node[I, P any] struct {
	info   *I
	parts  []P
	parent *node[I, P]
}

type place struct{ message, part string }

type tree[I, P any] struct {
	idOf      func(*I) string
	placeOf   func(*P) place
	setOutput func(*P, string) (hasState bool)

	nodes map[string]*node[I, P]
	slots map[place]int // where each part is among its message's
	head  *node[I, P]
}

func (s *Store) history(key int64) (*tree[api.MessageInfo, api.Part], error) {
	history := &tree[api.MessageInfo, api.Part]{
		idOf:    func(info *api.MessageInfo) string { return info.ID },
		placeOf: func(part *api.Part) place { return place{part.MessageID, part.ID} },
		setOutput: func(part *api.Part, output string) bool {
			if part.State != nil {
				part.State.Output = output
			}
			return part.State != nil
		},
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
		setOutput: func(part *Record, output string) bool {
			state := part.Child("state")
			if state != nil {
				state.Set("output", output)
				part.Set("state", state)
			}
			return state != nil
		},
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

// row is an entry on its way from the database into a tree.
type row[I, P any] struct {
	seq    int64
	data   []byte
	output string
	change entry[I, P]
	err    error
}

// replay decodes batches of rows on other cores while it reads the next.
func (t *tree[I, P]) replay(s *Store, key int64) error {
	const batchSize = 256
	var batches [][]row[I, P]
	var batch []row[I, P]
	var decoders sync.WaitGroup
	err := each(s.db, "SELECT seq, data, output FROM entry WHERE session = ? ORDER BY seq", []any{key}, func(scan scanner) error {
		if len(batch) == batchSize {
			full := batch
			batches, batch = append(batches, full), make([]row[I, P], 0, batchSize)
			decoders.Go(func() { t.decode(full) })
		}
		batch = append(batch, row[I, P]{})
		next := &batch[len(batch)-1]
		return scan(&next.seq, &next.data, &next.output)
	})
	t.decode(batch)
	decoders.Wait()
	t.nodes, t.slots = make(map[string]*node[I, P], len(batches)*batchSize/2), make(map[place]int, len(batches)*batchSize*2)
	for _, rows := range append(batches, batch) {
		for i := 0; i < len(rows) && err == nil; i++ {
			if err = rows[i].err; err == nil {
				err = t.apply(rows[i].change)
			}
			if err != nil {
				err = fmt.Errorf("entry %d is damaged (%w); other sessions are not affected", rows[i].seq, err)
			}
		}
	}
	return s.explain(err)
}

func (t *tree[I, P]) decode(rows []row[I, P]) {
	for i := range rows {
		r := &rows[i]
		r.change.Parts = make([]P, 0, 3) // as many as most steps have; the decoder would make room for ten
		r.err = decodeInPlace(r.data, &r.change)
		if at := r.change.OutputOf; r.err == nil && at != nil && (*at < 0 || *at >= len(r.change.Parts) || !t.setOutput(&r.change.Parts[*at], r.output)) {
			r.err = errors.New("its output has no call")
		}
	}
}

func (t *tree[I, P]) apply(change entry[I, P]) error {
	if change.Head != nil {
		t.head = t.nodes[*change.Head]
	}
	if change.Info != nil {
		id := t.idOf(change.Info)
		if t.nodes[id] == nil {
			t.head = &node[I, P]{parent: t.head, parts: change.Parts[:0]} // filled in place below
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
