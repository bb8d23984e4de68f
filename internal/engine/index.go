package engine

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"

	"kilogo/internal/api"
	"kilogo/internal/egress"
	"kilogo/internal/index"
	"kilogo/internal/provider"
	"kilogo/internal/tool"
	"kilogo/internal/tools/codesearch"
	"kilogo/internal/workspace"
)

func (e *Engine) finder(current *view, ws *workspace.Dir) index.Finder {
	return index.Finder{
		Index: e.codeIndex, Source: ws, Settings: current.cfg.Indexing, Model: provider.EmbeddingModel(current.cfg.Indexing),
		Embedder: func(ctx context.Context) (index.Embedder, error) { return current.providers.Embedder(ctx) },
		Client:   current.providers.Client(), Mask: e.masker.Mask, Progress: func(string, int, int) {},
	}
}

// finder holds the model's searches to the host list. A service on this machine needs no entry, which
// would open it to commands too.
func (t *turn) finder() index.Finder {
	check := func(service string) error {
		if address, err := url.Parse(service); err == nil && address.Host != "" && !egress.IsLoopback(address.Hostname()) {
			return t.cfg.Sandbox.CheckService(address)
		}
		return nil // its client reports a malformed one
	}
	finder := t.engine.finder(t.view, t.here.workspace)
	if settings := finder.Settings; settings.Embeds() && settings.VectorStore == "qdrant" {
		if err := check(settings.Qdrant.URL); err != nil {
			t.warn("the code index ranks by words alone: " + err.Error())
			finder.Settings.Provider = ""
		}
	}
	finder.Embedder = func(ctx context.Context) (index.Embedder, error) {
		model, err := t.providers.Embedder(ctx)
		if err != nil {
			return nil, err
		}
		return model, check(model.BaseURL)
	}
	return finder
}

// indexTools returns the tools that parse code. All of them show what is in files.
func (t *turn) indexTools() []tool.Tool {
	ws := t.here.workspace
	tools := []tool.Tool{codesearch.Outline(ws, t.limits())}
	if t.cfg.IndexOff() == "" && t.rules.offers("semantic_search") {
		tools = append(tools, codesearch.Search(ws, t.finder(), t.limits()))
	}
	return tools
}

// WithIndex calls use with the code index and the workspace, as the default agent sees them.
func (e *Engine) WithIndex(use func(index.Finder, *workspace.Dir) error) error {
	current, err := e.refresh()
	if err != nil {
		return err
	}
	if why := current.cfg.IndexOff(); why != "" {
		return api.Errorf(fs.ErrInvalid, "the code index is off, because %s", why)
	}
	return e.look(func(l lookout) error { return use(e.finder(current, l.Dir), l.Dir) })
}

// Symbols implements api.Viewer.
func (e *Engine) Symbols(ctx context.Context, query string, limit int) (found []api.Symbol, err error) {
	err = e.WithIndex(func(finder index.Finder, ws *workspace.Dir) error {
		if err := finder.Sync(ctx); err != nil {
			return err
		}
		symbols, err := finder.Index.Symbols(query, limit)
		for _, s := range symbols {
			found = append(found, api.Symbol{Name: s.Name, Kind: int(s.Kind), File: filepath.Join(ws.Root(), s.Path), Start: s.Line, End: s.End})
		}
		return err
	})
	return found, err
}

// IndexStatus implements api.Viewer.
func (e *Engine) IndexStatus() (api.IndexStatus, error) {
	if why := e.view.Load().cfg.IndexOff(); why != "" {
		return api.IndexStatus{State: "Disabled", Message: "The code index is off, because " + why + "."}, nil
	}
	status, err := e.codeIndex.Status()
	switch {
	case err != nil || !status.Built && !status.Building:
		return api.IndexStatus{State: "Standby", Message: "The first search builds the index."}, err
	case status.Building:
		return api.IndexStatus{State: "In Progress", Message: "The index is being built.", Processed: status.Files}, nil
	}
	message := fmt.Sprintf("%d files are indexed, and each search takes in what has changed.", status.Files)
	return api.IndexStatus{State: "Complete", Message: message, Processed: status.Files, Total: status.Files, Percent: 100}, nil
}
