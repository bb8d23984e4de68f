package engine

import (
	"fmt"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/conversation"
	"kilogo/internal/mentions"
	"kilogo/internal/unsaved"
	"kilogo/internal/workspace"
)

// screen judges files as the default agent's rules do, outside any session and sandbox.
func (e *Engine) screen(current *view) (*workspace.Screen, error) {
	cfg := current.cfg
	rules := (&turn{live: &live{engine: e}, view: current}).policy(cfg.DefaultAgent, nil, nil)
	return workspace.New(workspace.Options{
		Root: cfg.Root, Dir: cfg.Dir, Home: cfg.Dirs.Home, Readable: rules.Readable,
		Excludes: func() ([]byte, error) { return gitrepo.Excludes(cfg.Root, cfg.Dirs.Home, cfg.Getenv) },
	}).Screen()
}

// editor returns what the user's editor sent with the request.
func (t *turn) editor() mentions.Editor {
	return mentions.Editor{Context: t.request.Editor, Workspace: t.here.workspace, Mask: t.engine.masker.Mask, Warn: t.warn}
}

// editorParts go with the user's message, since in the system prompt they would cost the cache.
func (t *turn) editorParts() ([]api.Part, error) {
	text, err := t.editor().Describe()
	if text == "" {
		return nil, err
	}
	return []api.Part{conversation.Note(text)}, nil
}

// watchUnsaved returns a function that warns of the files which have changed on disk under an unsaved
// buffer, and returns a note for the model. The sandbox cannot keep a command from them.
func (t *turn) watchUnsaved() (report func() string) {
	changed := unsaved.In(t.cfg.Dirs.Data).Watch()
	return func() string {
		names := changed()
		if names == nil {
			return ""
		}
		for i, path := range names {
			names[i] = t.here.workspace.Name(path)
		}
		list := strings.Join(names, ", ")
		// Not t.warn, which would keep quiet the next time.
		t.publish(api.Event{Notice: &api.Notice{Warning: true, Text: fmt.Sprintf(
			"%s changed on disk while you have unsaved changes there; they are still in the editor, so compare the two before you save", list)}})
		return fmt.Sprintf("%s changed on disk while the user has unsaved changes there, so saving may replace what is on disk. "+
			"If you did that, do not write there again, and tell the user what you meant to change.", list)
	}
}
