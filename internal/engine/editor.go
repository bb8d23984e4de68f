package engine

import (
	"kilogo/internal/api"
	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/conversation"
	"kilogo/internal/mentions"
	"kilogo/internal/workspace"
)

// screen judges files as the default agent's rules do, outside any session and sandbox.
func (e *Engine) screen(current *view) (*workspace.Screen, error) {
	cfg := current.cfg
	rules := (&turn{live: &live{engine: e}, view: current}).policy(cfg.DefaultAgent, nil, nil)
	return workspace.New(workspace.Options{
		Root: cfg.Root, Dir: cfg.Dir, Home: cfg.Dirs.Home, Readable: rules.Readable,
		Excludes: func() []byte { return gitrepo.Excludes(cfg.Root, cfg.Dirs.Home, cfg.Getenv) },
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
