package files

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/search"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

const (
	defaultMatches = 100
	maxContext     = 100
)

//go:embed grep.md
var grepDoc string

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitempty" desc:"File or folder"`
	Include    string `json:"include,omitempty" desc:"Glob, e.g. *.{ts,tsx}"`
	Context    int    `json:"context,omitempty" desc:"Lines around each match"`
	Limit      int    `json:"limit,omitempty" desc:"Default 100"`
	Literal    bool   `json:"literal,omitempty"`
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
}

// Grep returns the tool that finds lines in files.
func Grep(ws *workspace.Dir, limits clip.Limits) tool.Tool {
	return tool.New(tool.Spec[grepArgs]{
		Name: "grep",
		Doc:  grepDoc,
		Needs: func(a grepArgs) ([]policy.Access, error) {
			if a.Pattern == "" || a.Context < 0 || a.Limit < 0 {
				return nil, errors.New("pattern cannot be empty, and context and limit cannot be negative")
			}
			return []policy.Access{policy.Grep(a.Pattern, ws.Abs(a.Path))}, nil
		},
		Run: func(ctx context.Context, a grepArgs) (tool.Result, error) {
			r := &report{ws: ws, page: page{limits: limits.OrDefault()}, context: min(a.Context, maxContext)}
			r.limit = min(cmp.Or(a.Limit, defaultMatches), r.limits.Lines)
			if err := r.search(ctx, a); err != nil {
				return tool.Result{}, err
			}
			metadata := map[string]any{"matches": r.matches, "truncated": r.truncated}
			return tool.Result{Text: r.String(), Title: a.Pattern, Metadata: metadata}, nil
		},
	})
}

// report is the result of a grep, as it grows.
type report struct {
	page
	ws             *workspace.Dir
	context, limit int
	matches        int
	truncated      bool
}

func (r *report) search(ctx context.Context, a grepArgs) error {
	query := search.Query{Limit: r.limit + 1}
	var err error
	if query.Pattern, err = search.Compile(a.Pattern, a.Literal, a.IgnoreCase); err == nil && a.Include != "" {
		query.Include, err = search.ParseGlob(a.Include)
	}
	if err != nil {
		return err
	}
	top, err := r.ws.Open(a.Path)
	if err != nil {
		return err
	}
	defer top.Close()
	unreadable := 0
	if top.IsDir {
		unreadable, err = top.Tree().Grep(ctx, query, func(path string, matches []search.Match) bool {
			if file, ok := top.OpenFound(path); ok {
				r.addFile(file, matches)
				file.Close()
			}
			return !r.truncated
		})
	} else if err = r.searchFile(ctx, top, query); err != nil {
		err = fmt.Errorf("%s: %w", r.ws.Name(a.Path), err)
	}
	if r.truncated {
		r.note("Stopped after %d matches; narrow the search, or raise limit", r.matches)
	}
	r.endSearch(unreadable)
	if r.matches == 0 && top.IsDir && query.Include != nil && r.selectsNothing(ctx, a.Path, query.Include) {
		r.note("No file fits include. It is one glob, such as *.{ts,tsx}, for the paths below the searched folder")
	}
	return err
}

// selectsNothing tells a mistaken glob from a pattern that is not there.
func (r *report) selectsNothing(ctx context.Context, path string, include *search.Glob) bool {
	top, err := r.ws.Open(path) // a folder is listed only once
	if err != nil {
		return false
	}
	defer top.Close()
	paths, _, err := top.Tree().Files(ctx, include, 1)
	return len(paths) == 0 && err == nil
}

func (r *report) searchFile(ctx context.Context, top *workspace.File, query search.Query) error {
	file, ok := top.OpenFound(top.Path)
	if !ok {
		return errors.New("the user's rules do not let it be searched; try read")
	}
	defer file.Close()
	matches, err := query.Scan(ctx, top)
	if len(matches) > 0 {
		r.addFile(file, matches)
	}
	return err
}

// addFile adds a file's name and matches. Their context is read from file.
func (r *report) addFile(file *workspace.File, matches []search.Match) {
	if r.truncated = r.matches == r.limit || !r.add(r.ws.Name(file.Path)); r.truncated {
		return
	}
	around := surroundings{file: file}
	for i, match := range matches {
		end := match.Line + r.context + 1
		if i+1 < len(matches) {
			end = min(end, matches[i+1].Line)
		}
		r.truncated = r.matches == r.limit || !around.add(&r.page, match.Line-r.context, match.Line) ||
			!r.add(fmt.Sprintf("%d: %s", match.Line, match.Text))
		if r.truncated {
			return
		}
		r.matches++
		if r.truncated = !around.add(&r.page, match.Line+1, end); r.truncated {
			return
		}
		around.shown = end - 1
	}
}

// surroundings reads the lines around a file's matches, in one pass.
type surroundings struct {
	file        io.Reader
	lines       *clip.LineReader
	read, shown int // line numbers
}

// add adds to out the lines from first up to end that are not shown yet, and reports if they fit.
func (s *surroundings) add(out *page, first, end int) bool {
	if first = max(first, s.shown+1); first >= end {
		return true
	}
	if s.lines == nil {
		s.lines = clip.NewLineReader(clip.Decode(s.file), search.MaxLineShown)
	}
	for s.read+1 < end {
		var line string
		var err error
		if s.read++; s.read < first {
			_, err = s.lines.Skip()
		} else if line, err = s.lines.Next(); err == nil && !out.add(fmt.Sprintf("%d- %s", s.read, line)) {
			return false
		}
		if err != nil {
			break
		}
	}
	return true
}
