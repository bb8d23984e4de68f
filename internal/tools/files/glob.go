package files

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/search"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

const maxGlobResults = 200

//go:embed glob.md
var globDoc string

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty" desc:"Folder to search"`
}

// split returns the folder to walk and the pattern for it. The pattern may name folders too.
func (a globArgs) split(ws *workspace.Dir) (dir, pattern string) {
	dir, pattern = search.SplitGlob(a.Pattern)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(a.Path, dir)
	}
	return ws.Abs(dir), pattern
}

// Glob returns the tool that finds files by name.
func Glob(ws *workspace.Dir, limits clip.Limits) tool.Tool {
	return tool.New(tool.Spec[globArgs]{
		Name: "glob",
		Doc:  globDoc,
		Needs: func(a globArgs) ([]policy.Access, error) {
			if a.Pattern == "" {
				return nil, errors.New("pattern is empty; use * for all files")
			}
			dir, _ := a.split(ws)
			return []policy.Access{policy.Glob(a.Pattern, dir)}, nil
		},
		Run: func(ctx context.Context, a globArgs) (tool.Result, error) {
			dir, pattern := a.split(ws)
			glob, err := search.ParseGlob(pattern)
			if err != nil {
				return tool.Result{}, err
			}
			folder, err := ws.Open(dir)
			if err != nil {
				return tool.Result{}, err
			}
			defer folder.Close()
			if !folder.IsDir {
				return tool.Result{}, fmt.Errorf("%s is a file; give a folder to search", ws.Name(dir))
			}
			paths, unreadable, err := folder.Tree().Files(ctx, glob, maxGlobResults+1)
			out := &page{limits: limits.OrDefault()}
			for _, path := range paths[:min(len(paths), maxGlobResults)] {
				if !out.add(ws.Name(path)) {
					break
				}
			}
			count := out.lines
			if count < len(paths) {
				out.note("More files match; narrow the pattern or path")
			}
			out.endSearch(unreadable)
			metadata := map[string]any{"count": count, "truncated": count < len(paths)}
			return tool.Result{Text: out.String(), Title: a.Pattern, Metadata: metadata}, err
		},
	})
}

// endSearch adds what keeps a search's result from being taken for more than it is.
func (p *page) endSearch(unreadable int) {
	if p.lines == 0 {
		p.note("No matches. What git ignores is searched only if path names it")
	}
	if unreadable > 0 {
		p.note("Files or folders that could not be read: %d", unreadable)
	}
}
