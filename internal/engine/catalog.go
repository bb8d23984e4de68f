package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/provider"
	"kilogo/internal/roles"
	"kilogo/internal/search"
	"kilogo/internal/session"
)

const maxListedFiles = 500_000

// Project implements api.Catalog.
func (e *Engine) Project() (api.Project, error) {
	current, err := e.refresh()
	if err != nil {
		return api.Project{}, err
	}
	cfg := current.cfg
	project := api.Project{
		ID: session.ProjectID(cfg.Root), Directory: cfg.Dir, Root: cfg.Root, Model: cfg.Model, Agent: cfg.DefaultAgent, Warnings: cfg.Warnings,
		Dictation: current.providers.Transcribes(),
		Language:  cfg.Language,
	}
	for _, role := range roles.All(cfg) {
		project.Agents = append(project.Agents, api.Agent{
			Name: role.Name, Description: role.Description, Mode: cmp.Or(role.Mode, "all"), Model: role.Model, Hidden: role.Hidden,
		})
	}
	for _, each := range current.commands(cfg.DefaultAgent) {
		command := api.Command{Name: each.Name, Description: each.Description, Hint: each.ArgumentHint, Source: "command"}
		if each.Skill != nil {
			command.Source = "skill"
		}
		project.Commands = append(project.Commands, command)
	}
	project.Commands = append(project.Commands, e.servers.Commands()...)
	return project, nil
}

func connected(ctx context.Context, registry *provider.Registry) ([]provider.Connection, error) {
	connections, err := registry.Connections()
	for _, running := range registry.Running(ctx) {
		if !slices.ContainsFunc(connections, func(known provider.Connection) bool { return known.Provider == running.Provider }) {
			connections = append(connections, running)
		}
	}
	return connections, err
}

// Models implements api.Catalog. A provider that cannot list its models does not hide the others'.
func (e *Engine) Models(ctx context.Context) ([]api.Model, error) {
	registry := e.view.Load().providers
	connections, err := connected(ctx, registry)
	var models []api.Model
	for _, connection := range connections {
		listings, failure := registry.Models(ctx, connection.Provider)
		if failure != nil {
			e.publish(api.Event{Notice: &api.Notice{Warning: true, Text: e.masker.Mask(failure.Error())}})
		}
		for _, each := range listings {
			models = append(models, api.Model{
				Ref: each.Ref, Name: cmp.Or(each.Name, each.Ref), Context: each.Limit.Context, Variants: each.Variants,
				Output: each.Limit.Output, Tools: each.ToolCall, Reasons: each.Reasoning, Images: slices.Contains(each.Modalities.Input, "image"),
				Price: api.Price(each.Cost.Price),
			})
		}
	}
	return models, err
}

// Files implements api.Catalog.
func (e *Engine) Files(ctx context.Context) (names []string, err error) {
	everything, err := search.ParseGlob("*")
	if err != nil {
		return nil, err
	}
	err = e.look(func(ws lookout) error {
		folder, err := ws.Open(".")
		if err != nil {
			return err
		}
		defer folder.Close()
		names, _, err = folder.Tree().Files(ctx, everything, maxListedFiles+1)
		if len(names) > maxListedFiles {
			names = names[:maxListedFiles]
			e.tooManyFiles.Do(func() {
				e.publish(api.Event{Notice: &api.Notice{Warning: true, Text: fmt.Sprintf(
					"only the first %d files can be picked from; type the path of any other, or list folders in .gitignore", maxListedFiles)}})
			})
		}
		for i, path := range names {
			names[i] = ws.Name(path)
		}
		return err
	})
	return names, err
}
