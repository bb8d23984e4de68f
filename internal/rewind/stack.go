package rewind

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"kilogo/internal/atomicfile"
)

const (
	stackVersion = 1
	maxStack     = 200
)

// undone is what one undo took back.
type undone struct {
	Session     string   `json:"session"`
	Message     string   `json:"message"`
	Number      int      `json:"number,omitempty"`
	Checkpoints []string `json:"checkpoints,omitempty"`
	Head        *move    `json:"head,omitempty"`
}

// move is a step of a conversation's head.
type move struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Exchanges int    `json:"exchanges"`
}

// stack holds a workspace's undos for redo, oldest first. It is locked until close.
type stack struct {
	Version int      `json:"version"`
	Undone  []undone `json:"undone"`

	path string
	lock *flock.Flock
}

func (h History) openStack() (*stack, error) {
	dir := h.Checkpoints.Dir()
	s := &stack{path: filepath.Join(dir, "undone.json"), lock: flock.New(filepath.Join(dir, "undone.lock"))}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := s.lock.Lock(); err != nil {
		return nil, err
	}
	format := atomicfile.Format{Version: stackVersion, Loss: "earlier undos cannot be redone and all else works"}
	if err := format.Read(s.path, s); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stack) save(list []undone) error {
	s.Version, s.Undone = stackVersion, list[max(len(list)-maxStack, 0):]
	data, err := json.Marshal(s)
	if err == nil {
		err = atomicfile.Write(s.path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot note the undo: %w", err)
	}
	return nil
}

func (s *stack) close() { s.lock.Close() }
