// Package toolbox is the fixed pair of tools through which the model finds and calls all those
// that are not described in every request. However they come and go, the cached prefix holds.
package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

const (
	described   = 5   // matches that come with their schema
	named       = 400 // further ones that come as names
	maxDocRunes = 2000
)

type findArgs struct {
	Query string `json:"query" desc:"A tool's name, or keywords"`
}

type callArgs struct {
	Name      string         `json:"name"`
	Arguments tool.RawObject `json:"arguments,omitempty"`
}

// Tools returns the pair. stock returns what they reach at the moment, and overview tells the
// model what kinds of thing that is. A model that looks in vain is reminded of the tools in offered.
func Tools(stock func() []tool.Tool, overview string, offered []tool.Tool) []tool.Tool {
	direct := "These you call directly, without call_tool: " + names(offered)
	find := tool.New(tool.Spec[findArgs]{
		Name:  "find_tools",
		Doc:   "Look up further tools and their parameters, for call_tool: " + overview + ".",
		Needs: func(findArgs) ([]policy.Access, error) { return nil, nil },
		Run: func(_ context.Context, a findArgs) (tool.Result, error) {
			return tool.Result{Text: describe(stock(), a.Query, direct), Title: a.Query}, nil
		},
	})
	// What a call needs is declared by the tool that it reaches, so the same rules bind it.
	call := tool.Forward("call_tool", "Call a tool that find_tools described.", func(a callArgs) (tool.Invocation, error) {
		tools := stock()
		i := slices.IndexFunc(tools, func(each tool.Tool) bool { return each.Name == a.Name })
		if i < 0 {
			return tool.Invocation{}, fmt.Errorf("call_tool reaches no tool %q; look it up with find_tools. %s", a.Name, direct)
		}
		return tools[i].Prepare(json.RawMessage(cmp.Or(string(a.Arguments), "{}")))
	})
	return []tool.Tool{find, call}
}

func describe(tools []tool.Tool, query, direct string) string {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	scores := make(map[string]int, len(tools))
	for _, each := range tools {
		scores[each.Name] = score(each, query, words)
	}
	matches := slices.DeleteFunc(slices.Clone(tools), func(each tool.Tool) bool { return scores[each.Name] == 0 })
	if len(matches) == 0 {
		return "Nothing matches. The tools for call_tool are: " + names(tools) + "\n" + direct
	}
	slices.SortStableFunc(matches, func(a, b tool.Tool) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	count := min(len(matches), described)
	if matches[0].Name == query {
		count, matches = 1, matches[:1]
	}
	var text strings.Builder
	for _, each := range matches[:count] {
		fmt.Fprintf(&text, "%s: %.*s\nParameters: %s\n\n", each.Name, maxDocRunes, strings.TrimSpace(each.Doc), each.Schema)
	}
	if rest := matches[count:]; len(rest) > 0 {
		text.WriteString("Also matching: " + names(rest))
	}
	return strings.TrimSpace(text.String())
}

func score(candidate tool.Tool, query string, words []string) int {
	const exact, inName, inDoc = 1 << 20, 3, 1
	if candidate.Name == query {
		return exact
	}
	name, doc, total := strings.ToLower(candidate.Name), strings.ToLower(candidate.Doc), 0
	for _, word := range words {
		if strings.Contains(name, word) {
			total += inName
		}
		if strings.Contains(doc, word) {
			total += inDoc
		}
	}
	return total
}

func names(tools []tool.Tool) string {
	var list []string
	for _, each := range tools {
		list = append(list, each.Name)
	}
	return clip.Names(list, named)
}
