package rewind

import (
	"errors"
	"path/filepath"

	"kilogo/internal/checkpoint"
	"kilogo/internal/config"
	"kilogo/internal/session"
)

// Open returns the History of the workspace where a session ran, or else the last session in cfg's
// folder. That need not be cfg's workspace: a turn can move it by making or deleting a repository.
func Open(cfg *config.Config, sessions *session.Store, sessionID string) (History, error) {
	h := History{Sessions: sessions, Checkpoints: checkpoint.ForProject(cfg, nil), Directory: cfg.Dir, off: !cfg.Snapshot}
	var err error
	if sessionID != "" {
		info, _, err := sessions.Read(sessionID)
		if err != nil {
			return h, err
		}
		h.Directory = info.Directory
	} else if sessionID, err = sessions.Latest(cfg.Dir); errors.Is(err, session.ErrNotFound) {
		return h, nil
	} else if err != nil {
		return h, err
	}
	var newest string
	for root := h.Directory; ; root = filepath.Dir(root) {
		there := config.Config{Dirs: cfg.Dirs, Root: root}
		there.Checkpoints = cfg.Checkpoints
		store := checkpoint.ForProject(&there, nil)
		turns, err := store.Turns()
		if err != nil {
			return h, err
		}
		for _, turn := range turns {
			if turn.Session == sessionID && turn.ID > newest {
				h.Checkpoints, newest = store, turn.ID
			}
		}
		if root == filepath.Dir(root) {
			return h, nil
		}
	}
}
