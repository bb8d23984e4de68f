// Package codesearch has the tools that find code by what it does, and outline a file.
package codesearch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/index"
	"kilogo/internal/index/words"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

const (
	excerptLines = 14
	maxLineBytes = 200
	// patience is how long a call embeds before it answers by words alone.
	patience = 30 * time.Second
)

type searchArgs struct {
	Query string `json:"query"`
	Path  string `json:"path,omitempty" desc:"File or folder"`
}

// Search returns the tool that ranks the project's code for a question.
func Search(ws *workspace.Dir, finder index.Finder, limits clip.Limits) tool.Tool {
	return tool.New(tool.Spec[searchArgs]{
		Name: "semantic_search",
		Doc:  "Find the project's code by what it does, best match first. Use it when you do not know the names to grep for; include words that its names or comments may have.",
		Needs: func(a searchArgs) ([]policy.Access, error) {
			if strings.TrimSpace(a.Query) == "" {
				return nil, errors.New("query is empty; say what the code does")
			}
			return []policy.Access{policy.Rank(a.Query, ws.Abs(a.Path))}, nil
		},
		Run: func(ctx context.Context, a searchArgs) (tool.Result, error) {
			within, err := Scope(ws, a.Path)
			if err != nil {
				return tool.Result{}, err
			}
			own := finder
			own.Patience, own.Progress = patience, index.Every(time.Second/2, func(stage string) { tool.Report(ctx, tool.Result{Title: stage}) })
			hits, note, err := own.Find(ctx, index.Query{Text: a.Query, Within: within})
			if err != nil {
				return tool.Result{}, err
			}
			text, shown := show(ws, hits, words.Question(a.Query), limits.OrDefault())
			if len(hits) == 0 {
				text = "[No matches. Try other words, or grep]\n"
			}
			if note != "" {
				text += "[" + note + "]\n"
			}
			return tool.Result{Text: text, Title: a.Query, Metadata: map[string]any{"matches": shown, "truncated": shown < len(hits)}}, nil
		},
	})
}

// Scope returns the index's name for the file or folder to search. An empty path is the working folder.
func Scope(ws *workspace.Dir, path string) (string, error) {
	top, err := ws.Open(path)
	if err != nil {
		return "", err
	}
	defer top.Close()
	within, inside := ws.InRoot(top.Path)
	if !inside {
		return "", fmt.Errorf("%s is outside the project, and so not in its index; use grep", ws.Name(path))
	}
	if within == "." {
		within = ""
	}
	return within, nil
}

// show returns as many hits as fit, and at least one.
func show(ws *workspace.Dir, hits []index.Hit, question []words.Concept, limits clip.Limits) (text string, shown int) {
	for _, hit := range hits {
		var out strings.Builder
		fmt.Fprintln(&out, strings.TrimSpace(fmt.Sprintf("%s:%d-%d %s", ws.Name(filepath.Join(ws.Root(), hit.Path)), hit.Start, hit.End, hit.Name)))
		lines := strings.Split(hit.Text, "\n")
		first := excerpt(lines, question)
		for i := first; i < min(len(lines), first+excerptLines); i++ {
			fmt.Fprintf(&out, "%d: %s\n", hit.Start+i, clip.Line(lines[i], 0, maxLineBytes))
		}
		longer := text + out.String()
		if shown > 0 && (len(longer) > limits.Bytes || strings.Count(longer, "\n") > limits.Lines) {
			break
		}
		text, shown = longer, shown+1
	}
	return text, shown
}

// excerpt returns the start of the first run of lines that has most of the question's concepts.
func excerpt(lines []string, question []words.Concept) (first int) {
	var analyzer words.Analyzer
	terms := make([][]words.Term, len(lines))
	for i, line := range lines {
		for identifier := range words.Identifiers(line) {
			terms[i] = append(terms[i], analyzer.Terms(identifier)...)
		}
	}
	most := 0
	for start := 0; start < len(lines)-excerptLines/2; start += excerptLines / 2 {
		run, found := slices.Concat(terms[start:min(len(lines), start+excerptLines)]...), 0
		for _, concept := range question {
			if slices.ContainsFunc(concept, func(s words.Spelling) bool { return slices.Contains(run, s.Term) }) {
				found++
			}
		}
		if found > most {
			first, most = start, found
		}
	}
	return first
}
