package web

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/websearch"
)

const (
	defaultResults = 8
	maxResults     = 20
	maxQueryBytes  = 2000
)

type searchArgs struct {
	Query   string `json:"query"`
	Results int    `json:"numResults,omitempty"`
}

// Search returns the tool that searches the web.
func Search(service *websearch.Service, output Output) tool.Tool {
	return tool.New(tool.Spec[searchArgs]{
		Name: "websearch",
		Doc:  "Search the web. The query goes to an outside service: put no private code in it.",
		Needs: func(a searchArgs) ([]policy.Access, error) {
			if strings.TrimSpace(a.Query) == "" || len(a.Query) > maxQueryBytes {
				return nil, fmt.Errorf("give a query of a few words, and at most %d bytes", maxQueryBytes)
			}
			return []policy.Access{policy.Search(a.Query)}, nil
		},
		Run: func(ctx context.Context, a searchArgs) (tool.Result, error) {
			results, err := service.Search(ctx, a.Query, min(cmp.Or(max(a.Results, 0), defaultResults), maxResults))
			if err != nil {
				return tool.Result{}, fmt.Errorf("the search failed: %w", err)
			}
			var entries []string
			for i, each := range results {
				entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d. %s\n%s\n%s", i+1, each.Title, strings.TrimSpace(each.URL+" "+each.Date), each.Excerpt)))
			}
			text, truncated := output.clip(cmp.Or(strings.Join(entries, "\n\n"), "Nothing was found."))
			return tool.Result{Text: text, Title: a.Query, Metadata: map[string]any{"matches": len(results), "truncated": truncated}}, nil
		},
	})
}
