package engine

import (
	"cmp"
	"context"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/provider"
)

// Providers implements api.Setup.
func (e *Engine) Providers(ctx context.Context) ([]api.Provider, error) {
	registry := e.view.Load().providers
	connections, err := connected(ctx, registry)
	var ready, others []api.Provider
	for _, id := range registry.Providers() {
		vendor, _ := catalog.BuiltIn(id)
		entry := api.Provider{ID: id, Name: cmp.Or(vendor.Name, id)}
		for _, method := range provider.Methods(id) {
			entry.Methods = append(entry.Methods, string(method))
		}
		if i := slices.IndexFunc(connections, func(each provider.Connection) bool { return each.Provider == id }); i >= 0 {
			entry.Through = connections[i].Through
			ready = append(ready, entry)
		} else {
			others = append(others, entry)
		}
	}
	return append(ready, others...), err
}

// SignIn implements api.Setup.
func (e *Engine) SignIn(ctx context.Context, id, method string, dialog api.SignInDialog) (model string, err error) {
	if _, err := e.view.Load().providers.SignIn(ctx, provider.SignIn{Provider: id, Method: provider.Method(method)}, dialog); err != nil {
		return "", err
	}
	current := e.renewProviders()
	if id == provider.Kilo {
		if _, err := current.providers.SelectOrganization(ctx, ""); err != nil {
			return "", err
		}
	}
	if model, err = current.providers.DefaultModel(ctx, id); err == nil && current.cfg.Model == "" {
		err = e.Set([]string{"model"}, model)
	}
	return model, err
}

// SignOut implements api.Setup.
func (e *Engine) SignOut(ctx context.Context, id string) error {
	_, err := e.view.Load().providers.SignOut(ctx, id)
	e.renewProviders()
	return err
}

// renewProviders forgets the credentials that were read.
func (e *Engine) renewProviders() *view {
	current := e.newView(e.view.Load().cfg, nil)
	e.view.Store(current)
	return current
}

// Set implements api.Setup.
func (e *Engine) Set(keys []string, value any) (err error) {
	if dirs := e.view.Load().cfg.Dirs; value == nil {
		err = config.Remove(dirs, keys)
	} else {
		_, err = config.Set(dirs, keys, value)
	}
	if err == nil {
		_, err = e.refresh()
	}
	return err
}

// Untrusted implements api.Setup.
func (e *Engine) Untrusted() (*api.TrustReview, error) {
	review, err := e.view.Load().cfg.Review()
	if err != nil || review.Trusted || len(review.Settings)+len(review.Reads) == 0 {
		return nil, err
	}
	shown := &api.TrustReview{Files: review.Files, Approve: review.Approve}
	for _, entry := range slices.Concat(review.Settings, review.Reads) {
		shown.Lines = append(shown.Lines, entry.String())
	}
	return shown, nil
}
