package engine

import (
	"context"
	"encoding/json"

	"kilogo/internal/api"
	"kilogo/internal/prompt"
	"kilogo/internal/roles"
	"kilogo/internal/skills"
)

// Settings implements api.Configurer.
func (e *Engine) Settings() (api.Settings, error) {
	current, err := e.refresh()
	if err != nil {
		return api.Settings{}, err
	}
	cfg := current.cfg
	own, global := cfg.PersonalJSON()
	settings := api.Settings{
		File: cfg.Dirs.OwnFile(), Own: []byte(own), Global: []byte(global), Effective: []byte(cfg.JSON()),
		Sources: cfg.Sources(), Warnings: cfg.Warnings, Home: cfg.Dirs.Home, DataDir: cfg.Dirs.Data,
	}
	for _, entry := range cfg.Entries() {
		settings.Entries = append(settings.Entries, api.Setting(entry))
	}
	note := func(key string, locked bool) {
		if locked {
			settings.Locked = append(settings.Locked, key)
		}
	}
	locked := cfg.Sandbox.Locked
	note("enabled", locked.Enabled)
	note("network", locked.Network)
	note("allowed_hosts", locked.AllowedHosts)
	note("writable_paths", locked.WritablePaths)
	note("readable_paths", locked.ReadablePaths)
	note("env", locked.Env)
	return settings, nil
}

// Merge implements api.Configurer.
func (e *Engine) Merge(patch json.RawMessage) error {
	err := e.view.Load().cfg.Merge(patch)
	if err == nil {
		_, err = e.refresh()
	}
	return err
}

// Reload implements api.Configurer.
func (e *Engine) Reload() error {
	_, err := e.refresh()
	e.renewProviders()
	return err
}

// Instructions implements api.Configurer.
func (e *Engine) Instructions(ctx context.Context) (found api.Instructions, err error) {
	current, err := e.refresh()
	if err != nil {
		return found, err
	}
	agents := []string{""}
	for _, role := range roles.All(current.cfg) {
		agents = append(agents, role.Name)
	}
	for _, agent := range agents {
		names, warnings, err := prompt.Sources(ctx, current.cfg, agent)
		if err != nil {
			return found, err
		}
		for _, name := range names {
			found.Files = append(found.Files, api.InstructionFile{Path: name, Agent: agent})
		}
		found.Warnings = append(found.Warnings, warnings...)
	}
	return found, nil
}

// Skills implements api.Configurer.
func (e *Engine) Skills() (listed []api.Skill, err error) {
	current, err := e.refresh()
	if err != nil {
		return nil, err
	}
	found, _ := skills.Find(current.cfg) // a turn shows the warnings
	for _, skill := range found {
		listed = append(listed, api.Skill{Name: skill.Name, Description: skill.Description, File: skill.File, Agent: skill.Agent})
	}
	return listed, nil
}
