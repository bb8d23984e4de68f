package engine

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/autocomplete"
	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/index"
	"kilogo/internal/workspace"
)

// relatedCode searches the code index for autocomplete, if one has been built.
func (e *Engine) relatedCode(current *view) autocomplete.Search {
	return func(file string, names []string) (found []api.Excerpt) {
		screen, err := e.screen(current)
		if err != nil {
			return nil
		}
		cfg := current.cfg
		own, _ := filepath.Rel(cfg.Root, filepath.Join(cfg.Dir, file)) // the caller leaves that file out in any case
		// A suggestion does without an index that cannot be read; `kilogo index` says what is wrong.
		hits, _ := e.codeIndex.Search(screened{cfg.Root, screen}, index.Query{Text: strings.Join(names, " "), Limit: 2, Except: filepath.ToSlash(own)})
		for _, hit := range hits {
			found = append(found, api.Excerpt{Path: filepath.Join(cfg.Root, hit.Path), Text: hit.Text})
		}
		return found
	}
}

// screened is an index.Source that needs no sandbox, and follows no link.
type screened struct {
	root   string
	screen *workspace.Screen
}

func (s screened) Root() string { return s.root }

func (screened) Visible(context.Context, int) ([]string, error) { return nil, errors.ErrUnsupported }

func (s screened) ReadVisible(path string, limit int64) ([]byte, error) {
	cursor := tree.Cursor{Roots: tree.Roots{Workspace: s.root}}
	defer cursor.Close()
	if _, shown := s.screen.ShowsUnasked(filepath.Join(s.root, path)); shown {
		if data, err := cursor.ReadFile(path, limit); err == nil {
			return data, nil
		}
	}
	return nil, workspace.ErrNotVisible
}
