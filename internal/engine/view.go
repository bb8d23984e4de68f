package engine

import (
	"reflect"
	"slices"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/provider"
	"kilogo/internal/skills"
)

// view is the configuration as it was last read. A turn keeps the one that it began with.
type view struct {
	cfg       *config.Config
	providers *provider.Registry
	skills    func() (found []skills.Skill, warnings []string)
}

// newView reuses the registry of the view before, and so its connections, if it would be the same.
func (e *Engine) newView(cfg *config.Config, before *view) *view {
	e.masker.Add(cfg.Secrets()...)
	found := sync.OnceValues(func() ([]skills.Skill, []string) { return skills.Find(cfg) })
	if before != nil && reflect.DeepEqual(before.cfg.Settings, cfg.Settings) {
		return &view{cfg: cfg, providers: before.providers, skills: found}
	}
	providers := provider.NewRegistry(cfg, provider.Hooks{
		Secret: e.masker.Add,
		Notice: func(text string) { e.publish(api.Event{Notice: &api.Notice{Text: text}}) },
	})
	e.masker.Add(providers.Secrets()...)
	return &view{cfg: cfg, providers: providers, skills: found}
}

// refresh reads the configuration again, so that edits apply from the next turn on.
func (e *Engine) refresh() (*view, error) {
	before := e.view.Load()
	if e.reload == nil {
		return before, nil
	}
	cfg, err := e.reload()
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		if !slices.Contains(before.cfg.Warnings, warning) {
			e.publish(api.Event{Notice: &api.Notice{Warning: true, Text: warning}})
		}
	}
	current := e.newView(cfg, before)
	e.view.Store(current)
	return current, nil
}
