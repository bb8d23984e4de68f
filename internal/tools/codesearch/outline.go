package codesearch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/index/outline"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

type outlineArgs struct {
	Path string `json:"filePath"`
}

// Outline returns the tool that lists a file's definitions. It needs no index.
func Outline(ws *workspace.Dir, limits clip.Limits) tool.Tool {
	return tool.New(tool.Spec[outlineArgs]{
		Name: "outline",
		Doc:  "List a source file's definitions with their lines, to read only part of a long file.",
		Needs: func(a outlineArgs) ([]policy.Access, error) {
			if strings.TrimSpace(a.Path) == "" {
				return nil, errors.New("filePath is empty; name a file")
			}
			return []policy.Access{policy.Read(ws.Abs(a.Path))}, nil
		},
		Run: func(ctx context.Context, a outlineArgs) (tool.Result, error) {
			file, err := ws.Open(a.Path)
			if err != nil {
				return tool.Result{}, err
			}
			defer file.Close()
			text, err := describe(ctx, file, limits.OrDefault())
			if err != nil {
				return tool.Result{}, fmt.Errorf("%s has no outline: %w; use read or grep", ws.Name(a.Path), err)
			}
			return tool.Result{Text: text, Title: ws.Name(a.Path)}, nil
		},
	})
}

func describe(ctx context.Context, file *workspace.File, limits clip.Limits) (string, error) {
	if file.IsDir {
		return "", errors.New("it is a folder")
	}
	content, err := io.ReadAll(io.LimitReader(file, outline.MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(content) > outline.MaxSize { // as text, UTF-16 would seem to fit
		return "", outline.ErrTooLarge
	}
	text, isText := clip.Text(content)
	if !isText {
		return "", errors.New("it is binary")
	}
	var parser outline.Parser
	defer parser.Close()
	definitions, err := parser.Definitions(ctx, file.Path, text)
	if err != nil {
		return "", err
	}
	if len(definitions) == 0 {
		return "[No definitions]\n", nil
	}
	var out strings.Builder
	lines := strings.Split(text, "\n")
	for i, d := range definitions {
		if i > 0 && d.Line == definitions[i-1].Line && d.End <= definitions[i-1].End { // its line is shown already
			continue
		}
		heading := strings.TrimSuffix(strings.Join(strings.Fields(lines[d.Line-1]), " "), " {")
		line := fmt.Sprintf("%s%d-%d %s\n", strings.Repeat("  ", d.Depth), d.Start, d.End, clip.Line(heading, 0, maxLineBytes))
		if i >= limits.Lines || out.Len()+len(line) > limits.Bytes {
			fmt.Fprintf(&out, "[%d more from line %d on; use grep]\n", len(definitions)-i, d.Start)
			break
		}
		out.WriteString(line)
	}
	return out.String(), nil
}
