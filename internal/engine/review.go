package engine

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/llm"
	"kilogo/internal/review"
	"kilogo/internal/tool"
	"kilogo/internal/tools/files"
	"kilogo/internal/unsaved"
	"kilogo/internal/workspace"
)

type callKey struct{ sessionID, callID string }

// waitingCall is a call whose approval is not answered yet.
type waitingCall struct {
	llm.Block
	turn *turn
}

// offerForReview lets the user look into a call until withdraw is called.
func (t *turn) offerForReview(call llm.Block) (withdraw func()) {
	key := callKey{t.id, call.CallID}
	t.engine.waitingCalls.Store(key, waitingCall{call, t})
	return func() { t.engine.waitingCalls.Delete(key) }
}

// reviewed returns the context in which a call does only what the user chose of it.
func (t *turn) reviewed(ctx context.Context) context.Context {
	if choice, ok := t.choices.LoadAndDelete(tool.CallOf(ctx).CallID); ok {
		return files.WithReview(ctx, choice.(review.Choice).Apply)
	}
	return ctx
}

// rehearse runs a waiting call up to its commit.
func (e *Engine) rehearse(key callKey) (t *turn, proposed review.Proposed, err error) {
	if found, waits := e.waitingCalls.Load(key); waits {
		call := found.(waitingCall)
		ws, rehearsed := call.turn.here.workspace, errors.New("only rehearsed")
		for _, each := range []tool.Tool{files.Write(ws), files.Edit(ws), files.ApplyPatch(ws)} {
			if !strings.EqualFold(each.Name, call.Tool) {
				continue
			}
			invocation, err := each.Prepare(call.Args)
			if err == nil {
				_, err = invocation.Run(files.WithReview(context.Background(), func(change *workspace.Change) (*workspace.Change, string, error) {
					proposed = review.Propose(change, ws.Name)
					return nil, "", rehearsed
				}))
			}
			if !errors.Is(err, rehearsed) {
				return nil, proposed, api.Errorf(api.ErrOutdated, "this edit does not fit the files as they are, so answer it without a review: %v", err)
			}
			return call.turn, proposed, nil
		}
	}
	return nil, proposed, api.Errorf(fs.ErrNotExist, "no edit waits for that approval")
}

// Proposed implements api.Reviewer.
func (e *Engine) Proposed(sessionID, callID string) (api.Review, error) {
	_, proposed, err := e.rehearse(callKey{sessionID, callID})
	return proposed.Review(), err
}

// Choose implements api.Reviewer.
func (e *Engine) Choose(sessionID, callID string, accept []string) error {
	t, proposed, err := e.rehearse(callKey{sessionID, callID})
	if err != nil {
		return err
	}
	choice, err := proposed.Choose(accept, e.masker.Mask)
	if err == nil {
		err = unsaved.In(t.cfg.Dirs.Data).Check(choice.Paths()...)
	}
	if err == nil {
		t.choices.Store(callID, choice)
	}
	return err
}

func (e *Engine) reviewOf(sessionID string) review.Session {
	current := e.view.Load()
	return review.Session{ID: sessionID, Checkpoints: checkpoint.ForProject(current.cfg, nil), Mask: e.masker.Mask, Quotable: func(name string) bool {
		screen, err := e.screen(current)
		if err != nil {
			return false
		}
		_, shown := screen.Shows(name)
		return shown
	}}
}

// Undecided implements api.Reviewer.
func (e *Engine) Undecided(sessionID, path string) (api.Review, error) {
	return e.reviewOf(sessionID).Review(path)
}

// Decide implements api.Reviewer.
func (e *Engine) Decide(sessionID string, verdict api.Verdict) error {
	return e.reviewOf(sessionID).Decide(verdict)
}

// Undecide implements api.Reviewer.
func (e *Engine) Undecide(sessionID string) error { return e.reviewOf(sessionID).Undecide() }
