package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/rewind"
)

func (e *Engine) history() rewind.History {
	cfg := e.view.Load().cfg
	return rewind.History{Sessions: e.store, Checkpoints: checkpoint.ForProject(cfg, nil), Directory: cfg.Dir}
}

// Turns implements api.Rewinder.
func (e *Engine) Turns(sessionID string) ([]api.Turn, error) {
	_, messages, err := e.Messages(sessionID)
	if err != nil {
		return nil, err
	}
	recorded, err := e.history().List(sessionID, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	records := map[string]*checkpoint.Record{}
	for _, each := range recorded {
		records[each.Message] = each.Record
	}
	var turns []api.Turn
	for _, message := range messages {
		if !message.StartsTurn() {
			continue
		}
		next := api.Turn{MessageID: message.Info.ID, Prompt: message.Text(), Time: message.Info.Time.Created}
		if record := records[next.MessageID]; record != nil {
			next.Files, next.Undone = pathsOf(record.Files()), record.Undone()
		}
		turns = append(turns, next)
	}
	return turns, nil
}

func pathsOf(edits []checkpoint.Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}

// Diff implements api.Rewinder.
func (e *Engine) Diff(sessionID, messageID string) ([]api.FileDiff, error) {
	history := e.history()
	found, err := history.Find(rewind.Target{Session: sessionID, Turn: messageID})
	if err != nil || found.Record == nil {
		return nil, err
	}
	contents, err := history.Checkpoints.Contents()
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	var diffs []api.FileDiff
	for _, edit := range found.Record.Files() {
		diffs = append(diffs, api.NewFileDiff(edit.Path, e.masker.Mask(contents.Patch(edit))))
	}
	return diffs, nil
}

// Rewind implements api.Rewinder.
func (e *Engine) Rewind(request api.Rewind) (result api.Rewound, err error) {
	if l, closed := e.session(request.SessionID); closed == nil {
		resume, pauseErr := l.pause()
		if pauseErr != nil {
			return result, pauseErr
		}
		defer func() { err = errors.Join(err, resume()) }()
	}
	step := e.history().Redo
	if !request.Redo {
		if step = e.history().Undo; request.MessageID == "" {
			if request.MessageID, err = e.lastTurn(request.SessionID); err != nil {
				return result, err
			}
		}
	}
	outcome, err := step(rewind.Request{
		Target: rewind.Target{Session: request.SessionID, Turn: request.MessageID},
		Files:  request.Files, Conversation: request.Conversation, RestoreOptions: checkpoint.RestoreOptions{Force: request.Force},
	})
	result = api.Rewound{
		Prompt: outcome.Turn.Prompt, Conflicts: describeNotes(outcome.Conflicts),
		Left: describeNotes(slices.Concat(outcome.Failed, outcome.Skipped, outcome.Spared, outcome.Unrecorded, outcome.Uncovered)),
	}
	if errors.Is(err, checkpoint.ErrConflict) {
		return result, nil
	}
	if caveat := outcome.Caveat(); caveat != "" && err == nil {
		e.publish(api.Event{SessionID: request.SessionID, Notice: &api.Notice{Text: caveat + " Redo brings it back."}})
	}
	result.Files = pathsOf(outcome.Files)
	return result, err
}

func (e *Engine) lastTurn(sessionID string) (messageID string, err error) {
	_, messages, err := e.Messages(sessionID)
	for _, message := range slices.Backward(messages) {
		if message.StartsTurn() {
			return message.Info.ID, nil
		}
	}
	if err == nil {
		err = errors.New("this conversation has no turn to undo")
	}
	return "", err
}

// pause lets go of the session's log, so that its conversation can be rewound. resume reads it again.
func (l *live) pause() (resume func() error, err error) {
	if err := l.takeUnlessInTurn(); err != nil {
		return nil, err
	}
	if l.unseen.Store(nil); l.log == nil || l.closed {
		return func() error { l.release(); return nil }, nil
	}
	err = l.log.Close()
	return func() error {
		defer l.release()
		failure := l.load()
		l.unreadable = failure
		return errors.Join(err, failure)
	}, nil
}

func describeNotes(notes []checkpoint.Note) []string {
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = fmt.Sprintf("%s (%s)", note.Path, note.Reason)
	}
	return lines
}
