package rewind

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/clip"
	"kilogo/internal/session"
)

// Request says what to undo or redo.
type Request struct {
	Target
	Files, Conversation bool
	checkpoint.RestoreOptions
}

// Outcome tells what an undo or redo did, or in a dry run would do.
type Outcome struct {
	Turn Turn // the earliest that it concerns
	checkpoint.Result
	// Unrecorded names the turns whose changes to files stay, because they have no checkpoint.
	Unrecorded []checkpoint.Note
	// Exchanges counts the turns that left the conversation, or came back.
	Exchanges int
	// MovedOn says that the conversation was not redone, since it has been continued.
	MovedOn bool
}

// Undo goes back to before a turn, which takes back the later turns of its session too. If only files
// are asked for, it takes back that turn alone. With [checkpoint.ErrConflict], nothing has changed.
func (h History) Undo(request Request) (out Outcome, err error) {
	if out.Turn, err = h.choose(request); err != nil {
		return out, err
	}
	done := undone{Session: out.Turn.Session, Message: out.Turn.Message, Number: out.Turn.Number}
	var log *session.Log
	if request.Conversation && out.Turn.Number > 0 {
		var messages []api.Message
		if log, messages, err = h.acquire(out.Turn.Session); err != nil {
			return out, err
		}
		defer log.Close()
		if i := slices.IndexFunc(messages, func(m api.Message) bool { return m.Info.ID == out.Turn.Message }); i >= 0 {
			out.Exchanges = len(slices.DeleteFunc(slices.Clone(messages[i:]), func(m api.Message) bool { return !m.StartsTurn() }))
			done.Head = &move{From: lastID(messages), To: lastID(messages[:i]), Exchanges: out.Exchanges}
			if request.Files {
				if out.Unrecorded, err = h.unrecorded(out.Turn, messages[i:]); err != nil {
					return out, err
				}
			}
		}
	}
	if request.Files {
		if done.Checkpoints, err = h.since(out.Turn, request.Conversation); err != nil {
			return out, err
		}
	}
	if done.Head == nil && len(done.Checkpoints) == 0 {
		return out, errors.New("that turn has nothing to undo: it has no checkpoint, or has left the conversation already")
	}
	if request.DryRun {
		out.Result, err = h.Checkpoints.Undo(done.Checkpoints, request.RestoreOptions)
		return out, err
	}

	stack, err := h.openStack()
	if err != nil {
		return out, err
	}
	defer stack.close()
	// Noted first, so that redo also finds an undo that was killed.
	earlier := stack.Undone
	if err := stack.save(append(earlier, done)); err != nil {
		return out, err
	}
	if len(done.Checkpoints) > 0 {
		out.Result, err = h.Checkpoints.Undo(done.Checkpoints, request.RestoreOptions)
	}
	if errors.Is(err, checkpoint.ErrConflict) || errors.Is(err, checkpoint.ErrBusy) || errors.Is(err, api.ErrUnsaved) {
		return out, errors.Join(err, stack.save(earlier))
	}
	if err == nil && done.Head != nil {
		err = log.MoveHead(done.Head.To)
	}
	return out, err
}

func (h History) choose(request Request) (Turn, error) {
	if request.Files || request.Turn != "" {
		return h.Find(request.Target)
	}
	id, err := h.SessionOrLatest(request.Session)
	if err != nil {
		return Turn{}, err
	}
	turns, err := h.conversation(id)
	if err != nil || len(turns) == 0 {
		return Turn{}, cmp.Or(err, fmt.Errorf("the conversation of session %s is empty already", id))
	}
	return turns[len(turns)-1], nil
}

func (h History) acquire(sessionID string) (*session.Log, []api.Message, error) {
	log, messages, err := h.Sessions.Acquire(sessionID)
	if errors.Is(err, session.ErrBusy) {
		err = fmt.Errorf("session %s is %w; let it finish or stop it, then try again", sessionID, session.ErrBusy)
	}
	return log, messages, err
}

// unrecorded finds the turns in messages, which begin with first, that may have changed files and have no
// checkpoint. A command that changed nothing leaves none either, so commands count only before the
// session's oldest checkpoint: those turns may have been collected, forked or imported.
func (h History) unrecorded(first Turn, messages []api.Message) (notes []checkpoint.Note, err error) {
	saved, err := h.Checkpoints.Turns()
	recorded, oldest := map[string]bool{}, int64(math.MaxInt64)
	for _, info := range saved {
		if info.Session == first.Session {
			recorded[info.Message], oldest = true, min(oldest, info.Started.UnixMilli())
		}
	}
	number, settled := first.Number-1, false
	for _, message := range messages {
		if message.StartsTurn() {
			number, settled = number+1, recorded[message.Info.ID]
		}
		acts := func(part api.Part) bool {
			return part.State != nil && part.State.Status == api.Completed && (slices.Contains([]string{"write", "edit", "apply_patch"}, part.Tool) ||
				(part.Tool == "bash" || part.Tool == "task") && message.Info.Time.Created < oldest)
		}
		if !settled && slices.ContainsFunc(message.Parts, acts) {
			settled = true
			notes = append(notes, checkpoint.Note{Path: fmt.Sprint("turn ", number), Reason: "it has no checkpoint, so any change that it made to files stays"})
		}
	}
	return notes, err
}

// since returns the checkpoints to undo, newest first.
func (h History) since(turn Turn, withLater bool) (ids []string, err error) {
	saved, err := h.Checkpoints.Turns()
	if err != nil {
		return nil, err
	}
	for _, info := range slices.Backward(saved) {
		if info.Session != turn.Session || info.Message == turn.Message || info.Started.UnixMilli() < turn.started || !withLater && !info.Review {
			continue
		}
		record, err := h.Checkpoints.Read(info.ID)
		if err != nil {
			return nil, err
		}
		if !record.Undone() && (withLater || revises(record, turn.Record)) {
			ids = append(ids, info.ID)
		}
	}
	if turn.Record != nil {
		ids = append(ids, turn.Record.ID)
	}
	return ids, nil
}

// revises reports whether a rejection of the user's changed only files that turn had changed. Left in
// place, it would be in conflict with the undo of that turn.
func revises(rejection, turn *checkpoint.Record) bool {
	changed := map[string]bool{}
	for _, edit := range cmp.Or(turn, &checkpoint.Record{}).Edits {
		changed[edit.Path] = true
	}
	return !slices.ContainsFunc(rejection.Files(), func(edit checkpoint.Edit) bool { return !changed[edit.Path] })
}

// Redo takes back the last undo that fits the request.
func (h History) Redo(request Request) (out Outcome, err error) {
	stack, err := h.openStack()
	if err != nil {
		return out, err
	}
	defer stack.close()
	for i, done := range slices.Backward(stack.Undone) {
		if request.Session != "" && request.Session != done.Session || !slices.Contains([]string{"", done.Message, strconv.Itoa(done.Number)}, request.Turn) {
			continue
		}
		var ids []string
		rest := done
		if request.Files {
			if ids, err = h.redoable(done.Checkpoints); err != nil {
				return out, err
			}
			rest.Checkpoints = nil
		}
		if request.Conversation {
			rest.Head = nil
		} else {
			done.Head = nil
		}
		if out, err = h.redo(done, ids, request); err != nil {
			return out, err
		}
		if len(ids) == 0 && out.Exchanges == 0 {
			continue // that undo came to nothing, or has been overtaken
		}
		if request.DryRun || out.Unfinished {
			return out, nil
		}
		if stack.Undone[i] = rest; rest.Head == nil && rest.Checkpoints == nil {
			stack.Undone = slices.Delete(stack.Undone, i, i+1)
		}
		return out, stack.save(stack.Undone)
	}
	return Outcome{}, fmt.Errorf("there is no undo to take back; the latest %d are kept, and a conversation that was continued after its undo stays as it is", maxStack)
}

func (h History) redo(done undone, ids []string, request Request) (out Outcome, err error) {
	out.Turn = Turn{Session: done.Session, Message: done.Message, Number: done.Number}
	var log *session.Log
	if done.Head != nil {
		var messages []api.Message
		if log, messages, err = h.acquire(done.Session); err == nil {
			defer log.Close()
			if lastID(messages) == done.Head.To {
				out.Exchanges = done.Head.Exchanges
			}
			out.MovedOn = out.Exchanges == 0 && !slices.ContainsFunc(messages, func(m api.Message) bool { return m.Info.ID == done.Head.From })
		} else if !errors.Is(err, session.ErrNotFound) {
			return out, err
		}
	}
	if len(ids) > 0 {
		if out.Result, err = h.Checkpoints.Redo(ids, request.RestoreOptions); err != nil {
			return out, err
		}
	}
	if out.Exchanges > 0 && !request.DryRun {
		return out, log.MoveHead(done.Head.From)
	}
	return out, nil
}

// redoable returns those of the checkpoints that still exist and are undone, oldest first.
func (h History) redoable(checkpoints []string) (ids []string, err error) {
	saved, err := h.Checkpoints.Turns()
	for _, info := range saved {
		if !slices.Contains(checkpoints, info.ID) {
			continue
		}
		record, err := h.Checkpoints.Read(info.ID)
		if err != nil {
			return nil, err
		}
		if record.Undone() || record.Interrupted() {
			ids = append(ids, info.ID)
		}
	}
	return ids, err
}

// Caveat owns up to what undo cannot know, or returns "" if there is nothing of the kind.
func (o Outcome) Caveat() string {
	const shown = 5
	if len(o.InCommand) == 0 {
		return ""
	}
	return "Changed while a command ran, so any edit of yours at that time goes too: " + clip.Names(o.InCommand, shown) + "."
}
