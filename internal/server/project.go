package server

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/route"
)

type health struct {
	Healthy bool   `json:"healthy"`
	Version string `json:"version"`
}

type paths struct {
	Home      string `json:"home"`
	State     string `json:"state"`
	Config    string `json:"config"`
	Worktree  string `json:"worktree"`
	Directory string `json:"directory"`
}

type kiloProject struct {
	ID        string          `json:"id"`
	Worktree  string          `json:"worktree"`
	Time      api.SessionTime `json:"time"`
	Sandboxes []string        `json:"sandboxes"`
}

type kiloAgent struct {
	api.Agent
	Model      *api.ModelRef  `json:"model,omitempty"`
	Permission []api.Rule     `json:"permission" desc:"Always empty"`
	Options    map[string]any `json:"options"`
}

type kiloCommand struct {
	api.Command
	Template string   `json:"template" desc:"Always empty"`
	Hints    []string `json:"hints"`
}

// fromProject makes a route of a function of the folder's settings.
func fromProject[Out any](shape func(api.Project) Out) func(context.Context, *hub.Folder, inFolder) (Out, error) {
	return func(_ context.Context, f *hub.Folder, _ inFolder) (Out, error) {
		project, err := f.Project()
		return shape(project), err
	}
}

func (s *Server) projectRoutes() {
	route.Add(s.routes, "GET /global/health", "global.health", "Check that the server answers",
		func(context.Context, route.None) (health, error) { return health{true, s.Version}, nil })
	route.Add(s.routes, "POST /global/dispose", "global.dispose", "Stop and release every session",
		func(context.Context, route.None) (bool, error) { return done(s.Hub.Each((*hub.Folder).Dispose)) })
	onFolder(s, "POST /instance/dispose", "instance.dispose", "Stop and release a folder's sessions",
		func(_ context.Context, f *hub.Folder, _ inFolder) (bool, error) { return done(f.Dispose()) })
	onFolder(s, "POST /instance/reload", "instance.reload", "Read the configuration and credentials again",
		func(_ context.Context, f *hub.Folder, _ inFolder) (bool, error) { return done(f.Reload()) })
	onFolder(s, "GET /path", "path.get", "Get the folders in use", folderPaths)
	onFolder(s, "GET /lsp", "lsp.status", "List the language servers of the open sessions",
		func(_ context.Context, f *hub.Folder, _ inFolder) ([]api.LanguageServer, error) {
			return f.LanguageServers(), nil
		})

	current := func(project api.Project) kiloProject { return kiloProject{ID: project.ID, Worktree: project.Root} }
	onFolder(s, "GET /project/current", "project.current", "Get the project", fromProject(current))
	onFolder(s, "GET /project", "project.list", "List the projects that are open",
		func(context.Context, *hub.Folder, inFolder) (projects []kiloProject, err error) {
			err = s.Hub.Each(func(f *hub.Folder) error {
				// One that cannot be read, such as a worktree that was removed, is left out.
				project, err := f.Project()
				if err == nil && !slices.ContainsFunc(projects, func(known kiloProject) bool { return known.ID == project.ID }) {
					projects = append(projects, current(project))
				}
				return nil
			})
			return projects, err
		})
	onFolder(s, "GET /agent", "app.agents", "List agents", fromProject(func(project api.Project) []kiloAgent {
		return convert(project.Agents, func(agent api.Agent) kiloAgent {
			if provider, model, ok := strings.Cut(agent.Model, "/"); ok {
				return kiloAgent{Agent: agent, Model: &api.ModelRef{ProviderID: provider, ModelID: model}}
			}
			return kiloAgent{Agent: agent}
		})
	}))
	onFolder(s, "GET /command", "command.list", "List commands", fromProject(func(project api.Project) []kiloCommand {
		return convert(project.Commands, func(command api.Command) kiloCommand {
			return kiloCommand{Command: command, Hints: strings.Fields(command.Hint)}
		})
	}))
	onFolder(s, "GET /skill", "app.skills", "List skills",
		func(_ context.Context, f *hub.Folder, _ inFolder) ([]api.Skill, error) { return f.Skills() })

	onFolder(s, "GET /kilogo/instructions", "kilogo.instructions", "List the files of rules that are in force",
		func(ctx context.Context, f *hub.Folder, _ inFolder) (api.Instructions, error) {
			return f.Instructions(ctx)
		})
	onFolder(s, "GET /kilogo/project", "kilogo.project", "Get the folder's defaults, agents and commands",
		fromProject(func(project api.Project) api.Project { return project }))
}

func folderPaths(_ context.Context, f *hub.Folder, _ inFolder) (paths, error) {
	project, err := f.Project()
	if err != nil {
		return paths{}, err
	}
	settings, err := f.Settings()
	return paths{settings.Home, settings.DataDir, filepath.Dir(settings.File), project.Root, project.Directory}, err
}
