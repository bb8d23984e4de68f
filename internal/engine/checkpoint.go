package engine

import (
	"fmt"
	"strings"
	"sync"

	"kilogo/internal/checkpoint"
	"kilogo/internal/confine"
)

// beginCheckpoint starts to record the turn's changes while the model thinks, and returns the
// function that ends the record.
func (t *turn) beginCheckpoint(requestID string) (end func()) {
	cfg, site := t.cfg, t.here
	if t.parent != nil {
		if t.recording = t.parent.recording; t.recording() != nil {
			site.workspace.Record(t.recording())
		}
		return func() {}
	}
	box := site.files.Load()
	t.recording = sync.OnceValue(func() *checkpoint.Turn {
		if !cfg.Snapshot || t.rules.filesReadOnly && confine.Enforced(cfg) || box.Ready() != nil {
			return nil
		}
		store := checkpoint.ForProject(cfg, box.GitDirs())
		label := checkpoint.Label{Session: t.id, Message: requestID, Model: t.setup.Info.Ref()}
		record := store.Begin(label, func() bool { return !box.Idle() || t.engine.serversWrite.Load() })
		site.workspace.Record(record)
		box.OnHeld(record.Disown)
		return record
	})
	go t.recording()
	return func() {
		record := t.recording()
		if record == nil {
			return
		}
		site.workspace.Record(nil)
		box.OnHeld(nil)
		summary, err := record.End()
		if err != nil {
			t.warn(fmt.Sprintf("this turn may not be fully undoable: %v", err))
		}
		t.warnUncovered(summary.Uncovered)
	}
}

func (t *turn) warnUncovered(notes []checkpoint.Note) {
	const shown = 5
	lines := describeNotes(notes[:min(len(notes), shown)])
	if len(notes) > shown {
		lines = append(lines, fmt.Sprintf("and %d more, which `kilogo undo --dry-run` lists", len(notes)-shown))
	}
	if len(lines) > 0 {
		t.warn("undo does not cover " + strings.Join(lines, ", "))
	}
}
