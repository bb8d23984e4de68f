package files

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strings"

	"kilogo/internal/edit"
	"kilogo/internal/policy"
	"kilogo/internal/secret"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

// maxDiff bounds what one call stores for front ends.
const maxDiff = 256 << 10

var (
	//go:embed write.md
	writeDoc string
	//go:embed edit.md
	editDoc string
	//go:embed apply_patch.md
	patchDoc string
)

type writeArgs struct {
	Path    string `json:"filePath"`
	Content string `json:"content"`
}

// Write returns the tool that creates or replaces a file.
func Write(ws *workspace.Dir) tool.Tool {
	return tool.New(tool.Spec[writeArgs]{
		Name:  "write",
		Doc:   writeDoc,
		Needs: func(a writeArgs) ([]policy.Access, error) { return needFile(ws, a.Path, policy.Write) },
		Run: func(ctx context.Context, a writeArgs) (tool.Result, error) {
			return commit(ctx, ws, ws.Name(a.Path), "Wrote "+ws.Name(a.Path), func(c *workspace.Change) error {
				return c.Write(a.Path, a.Content)
			})
		},
	})
}

type editArgs struct {
	Path string `json:"filePath"`
	Old  string `json:"oldString"`
	New  string `json:"newString"`
	All  bool   `json:"replaceAll,omitempty"`
}

// Edit returns the tool that replaces a passage of a file.
func Edit(ws *workspace.Dir) tool.Tool {
	return tool.New(tool.Spec[editArgs]{
		Name: "edit",
		Doc:  editDoc,
		// Its errors quote the file, and a match alone reveals content.
		Needs: func(a editArgs) ([]policy.Access, error) { return needFile(ws, a.Path, policy.Write, policy.Read) },
		Run: func(ctx context.Context, a editArgs) (tool.Result, error) {
			result, err := commit(ctx, ws, ws.Name(a.Path), "Edited "+ws.Name(a.Path), func(c *workspace.Change) error {
				return c.Update(a.Path, a.Old == "", func(src string) (string, error) {
					return edit.Replace(src, a.Old, a.New, a.All)
				})
			})
			return result, explainMask(err, a.Old)
		},
	})
}

type patchArgs struct {
	Text string `json:"patchText"`
}

// ApplyPatch returns the tool that changes several files at once. It is offered instead of Edit.
func ApplyPatch(ws *workspace.Dir) tool.Tool {
	return tool.New(tool.Spec[patchArgs]{
		Name: "apply_patch",
		Doc:  patchDoc,
		Needs: func(a patchArgs) ([]policy.Access, error) {
			patches, err := edit.ParsePatch(a.Text)
			var needs []policy.Access
			for _, p := range patches {
				if needs = append(needs, policy.Write(ws.Abs(p.Path))); p.Action == edit.Update {
					needs = append(needs, policy.Read(ws.Abs(p.Path)))
				}
				if p.MoveTo != "" {
					needs = append(needs, policy.Write(ws.Abs(p.MoveTo)))
				}
			}
			return needs, err
		},
		Run: func(ctx context.Context, a patchArgs) (tool.Result, error) {
			patches, err := edit.ParsePatch(a.Text)
			if err != nil {
				return tool.Result{}, err
			}
			var names, summary []string
			for _, p := range patches {
				names, summary = append(names, ws.Name(p.Path)), append(summary, describe(ws, p))
			}
			result, err := commit(ctx, ws, strings.Join(names, ", "), strings.Join(summary, "\n"), func(c *workspace.Change) error {
				for _, p := range patches {
					if err := stage(c, p); err != nil {
						return fmt.Errorf("no file was changed. %w", err)
					}
				}
				return nil
			})
			return result, explainMask(err, a.Text)
		},
	})
}

func stage(c *workspace.Change, p edit.FilePatch) error {
	switch {
	case p.Action == edit.Add:
		return c.Write(p.Path, p.Content)
	case p.Action == edit.Delete:
		return c.Delete(p.Path)
	case p.Edits():
		if err := c.Update(p.Path, false, p.Apply); err != nil || p.MoveTo == "" {
			return err
		}
	}
	return c.Move(p.Path, p.MoveTo)
}

func describe(ws *workspace.Dir, p edit.FilePatch) string {
	if p.MoveTo != "" {
		return "Moved " + ws.Name(p.Path) + " to " + ws.Name(p.MoveTo)
	}
	return [...]string{edit.Add: "Added ", edit.Update: "Updated ", edit.Delete: "Deleted "}[p.Action] + ws.Name(p.Path)
}

// commit makes the change that prepare describes.
func commit(ctx context.Context, ws *workspace.Dir, title, summary string, prepare func(*workspace.Change) error) (tool.Result, error) {
	change, err := ws.Change()
	if err == nil {
		err = prepare(change)
	}
	if review, ok := ctx.Value(reviewKey{}).(Review); ok && err == nil {
		var instead string
		change, instead, err = review(change)
		summary = cmp.Or(instead, summary)
	}
	if err != nil {
		return tool.Result{}, err
	}
	notes, err := change.Commit()
	if err != nil {
		return tool.Result{}, err
	}
	diff := change.Diff()
	metadata := map[string]any{"diff": diff, "truncated": len(diff) > maxDiff}
	if len(diff) > maxDiff {
		metadata["diff"] = strings.Clone(diff[:strings.LastIndexByte(diff[:maxDiff], '\n')+1])
	}
	return tool.Result{Text: strings.Join(append([]string{summary}, notes...), "\n"), Title: title, Metadata: metadata}, nil
}

// explainMask adds to the error for text with a masked credential, whose closest lines would look
// just like it.
func explainMask(err error, given string) error {
	if err == nil || !strings.Contains(given, secret.Placeholder) {
		return err
	}
	return fmt.Errorf("%w\nThe file has a credential where you see %s; match only text beside it", err, secret.Placeholder)
}
