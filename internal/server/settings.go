package server

import (
	"context"
	"encoding/json"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type warning struct {
	Path    string `json:"path" desc:"Always empty: the message names the file"`
	Message string `json:"message"`
}

func fromSettings[Out any](shape func(api.Settings) Out) func(context.Context, *hub.Folder, inFolder) (Out, error) {
	return func(_ context.Context, f *hub.Folder, _ inFolder) (Out, error) {
		settings, err := f.Settings()
		return shape(settings), err
	}
}

func (s *Server) settingsRoutes() {
	for _, each := range []struct {
		path, id, what string
		pick           func(api.Settings) json.RawMessage
	}{
		{"/config", "config", "the settings in force", func(all api.Settings) json.RawMessage { return all.Effective }},
		{"/global/config", "global.config", "the user's settings", func(all api.Settings) json.RawMessage { return all.Global }},
	} {
		show := fromSettings(each.pick)
		onFolder(s, "GET "+each.path, each.id+".get", "Get "+each.what+", secrets masked", show)
		onFolder(s, "PATCH "+each.path, each.id+".update", "Merge an object into the user's own file, and get "+each.what,
			func(ctx context.Context, f *hub.Folder, in folderBody[json.RawMessage]) (json.RawMessage, error) {
				if err := f.Merge(in.Body); err != nil {
					return nil, err
				}
				s.Hub.Reconfigured()
				return show(ctx, f, in.inFolder)
			})
	}
	onFolder(s, "GET /config/warnings", "config.warnings", "List what is amiss in the configuration", fromSettings(func(all api.Settings) []warning {
		return convert(all.Warnings, func(text string) warning { return warning{Message: text} })
	}))

	everything := fromSettings(func(all api.Settings) api.Settings { return all })
	onFolder(s, "GET /kilogo/settings", "kilogo.settings", "Get the settings with their sources, secrets masked", everything)
	onFolder(s, "PUT /kilogo/settings", "kilogo.set", "Set or remove one value in the user's own file",
		func(ctx context.Context, f *hub.Folder, in folderBody[protocol.Change]) (api.Settings, error) {
			if len(in.Body.Keys) == 0 || slices.Contains(in.Body.Keys, "") {
				return api.Settings{}, route.Invalid(`keys names a setting by its parts, such as ["sandbox", "network"]`)
			}
			var value any
			if in.Body.Value != nil {
				value = in.Body.Value
			}
			if err := f.Set(in.Body.Keys, value); err != nil {
				return api.Settings{}, err
			}
			s.Hub.Reconfigured()
			return everything(ctx, f, in.inFolder)
		})
	route.Add(s.routes, "GET /kilogo/settings/schema", "kilogo.settingsSchema", "Get the JSON Schema of the settings, with their descriptions",
		func(context.Context, route.None) (json.RawMessage, error) { return s.SettingsSchema() })
	onFolder(s, "GET /kilogo/trust", "kilogo.review", "Get what the project's configuration would do if it were trusted",
		func(_ context.Context, f *hub.Folder, _ inFolder) (protocol.Trust, error) { return f.Review() })
	type reviewed struct {
		inFolder
		ID string `path:"reviewID"`
	}
	onFolder(s, "POST /kilogo/trust/{reviewID}", "kilogo.trust", "Trust exactly what that review showed",
		func(_ context.Context, f *hub.Folder, in reviewed) (bool, error) { return done(f.Trust(in.ID)) })
}
