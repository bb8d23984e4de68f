package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/autocomplete"
	"kilogo/internal/compose"
	"kilogo/internal/llm"
	"kilogo/internal/provider"
	"kilogo/internal/provider/fim"
	"kilogo/internal/subtree"
)

// settingsLifetime is how long autocomplete goes by the settings that it has read, since reading
// them at every key would show.
const settingsLifetime = 2 * time.Second

// completing is what autocomplete keeps between requests.
type completing struct {
	autocomplete.Completer

	mu       sync.Mutex
	readAt   time.Time
	ref      string
	registry *provider.Registry
	keys     []string   // the user's, as they were at readAt
	model    *fim.Model // of ref, from registry; it holds its key
}

// CompletionModels implements api.Aide.
func (e *Engine) CompletionModels() (api.CompletionModels, error) {
	current, err := e.refresh()
	if err != nil {
		return api.CompletionModels{}, err
	}
	fillers, err := current.providers.Fillers()
	return api.CompletionModels{Model: current.cfg.Autocomplete.Model, Fillers: fillers}, err
}

// Complete implements api.Aide.
func (e *Engine) Complete(ctx context.Context, cursor api.Cursor) (api.Completion, error) {
	current, err := e.recentView()
	if err != nil {
		return api.Completion{}, err
	}
	ref := current.cfg.Autocomplete.Model
	if ref == "" {
		return api.Completion{Skipped: "off"}, nil
	}
	if own, _, _ := strings.Cut(ref, "/"); cursor.Model != "" {
		ref = cmp.Or(cursor.Provider, own) + "/" + cursor.Model
	}
	screen, err := e.screen(current)
	if err != nil {
		return api.Completion{}, err
	}
	// Opened before anything is masked, since a key from the keychain is unknown until then.
	model, err := e.completing.open(ctx, current.providers, ref)
	if err != nil {
		return api.Completion{}, e.report(err)
	}
	completion, err := e.completing.Complete(ctx, autocomplete.Setup{Model: model, Shows: screen.ShowsUnasked, Mask: e.masker.Mask, Search: e.relatedCode(current)}, cursor)
	if refusal, ok := errors.AsType[*llm.Error](err); ok && refusal.Failure == llm.Auth {
		e.completing.forget() // a new key in the keychain is not among the keys
	}
	if err != nil {
		return completion, e.report(err)
	}
	return completion, nil
}

func (e *Engine) recentView() (*view, error) {
	c := &e.completing
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) > settingsLifetime {
		current, err := e.refresh()
		if err != nil {
			return nil, err
		}
		if keys := slices.Sorted(slices.Values(current.providers.Secrets())); !slices.Equal(keys, c.keys) {
			e.masker.Add(keys...)
			c.keys, c.model = keys, nil
		}
		c.readAt = time.Now()
	}
	return e.view.Load(), nil
}

func (c *completing) open(ctx context.Context, registry *provider.Registry, ref string) (*fim.Model, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.model == nil || c.registry != registry || c.ref != ref {
		model, err := registry.OpenFiller(ctx, ref)
		if err != nil {
			return nil, err
		}
		c.registry, c.ref, c.model = registry, ref, model
	}
	return c.model, nil
}

func (c *completing) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.model = nil
}

func (e *Engine) writer(current *view) compose.Writer {
	return compose.Writer{Mask: e.masker.Mask, Open: func(ctx context.Context) (llm.Model, llm.Info, error) {
		return current.providers.Open(ctx, provider.Choice{Model: current.cfg.SmallModel})
	}}
}

// EnhancePrompt implements api.Aide.
func (e *Engine) EnhancePrompt(ctx context.Context, draft string) (string, error) {
	current, err := e.refresh()
	if err != nil {
		return "", err
	}
	return e.written(e.writer(current).Enhance(ctx, draft))
}

// CommitMessage implements api.Aide.
func (e *Engine) CommitMessage(ctx context.Context, request api.CommitRequest) (string, error) {
	current, err := e.refresh()
	if err != nil {
		return "", err
	}
	screen, err := e.screen(current)
	if err != nil {
		return "", err
	}
	root := current.cfg.Root
	for _, file := range request.SelectedFiles {
		if file == "" || filepath.IsAbs(file) && !subtree.Has(root, filepath.Join(subtree.Real(filepath.Dir(file)), filepath.Base(file))) {
			return "", api.Errorf(fs.ErrInvalid, "%.200q is not in %s; name files of that repository", file, root)
		}
	}
	var changes *compose.Changes
	err = e.inRepository(func(l lookout) error {
		git, err := l.git()
		if err != nil {
			return err
		}
		found, err := compose.Repository{
			Git:       git,
			Untouched: l.untouchedInLFS(git),
			Read:      func(name string) ([]byte, error) { return l.read(filepath.Join(root, name)) },
			Shows: func(name string, untracked bool) bool {
				shows := screen.Shows
				if untracked {
					shows = screen.ShowsUnasked
				}
				_, shown := shows(filepath.Join(root, name))
				return shown
			},
		}.Changes(request.SelectedFiles)
		changes = &found
		return err
	})
	if err != nil {
		return "", err
	} else if changes == nil {
		return "", fmt.Errorf("%s is in no git repository; run `git init` there first", root)
	}
	return e.written(e.writer(current).CommitMessage(ctx, *changes, request, current.cfg.CommitMessage.Prompt))
}

// written keeps secrets out of a model's answer and of its provider's complaint.
func (e *Engine) written(text string, err error) (string, error) {
	if errors.As(err, new(*llm.Error)) {
		return "", e.report(err)
	}
	return e.masker.Mask(text), err
}
